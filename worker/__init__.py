"""postsieve"""
