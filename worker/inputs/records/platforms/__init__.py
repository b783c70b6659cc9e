"""Each module maps one platform's records to a post's fields, or recognises them as a `Skip`.

A record that is not recognised gives fields with no text, and so becomes a dead letter.
"""
