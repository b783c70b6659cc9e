"""Kafka outside the stream, through kafka-python: credentials, topics, send, tail and replay."""
