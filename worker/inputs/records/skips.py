"""The records that need no verdict."""

from enum import StrEnum


class Skip(StrEnum):
    """What a record was recognised as, instead of a post. A post with no text is never one."""

    TOMBSTONE = "tombstone"
    DELETION = "deletion"
    NOT_A_POST = "not_a_post"
