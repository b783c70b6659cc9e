"""Sentence vectors from pretrained encoders, cached in Redis."""
