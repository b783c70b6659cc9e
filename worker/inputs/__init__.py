"""Bytes and files in, posts out."""
