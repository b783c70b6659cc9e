"""Work on what the topics already hold: join moderators' decisions, and score a period again.

Both read more than fits in memory, so they keep their tables in a temporary SQLite file.
"""
