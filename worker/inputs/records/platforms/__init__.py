"""One module a platform. Each maps a record to a post's fields, or recognises it as a `Skip`.

Whatever is not recognised falls through to fields with no text, and so to a dead letter.
"""
