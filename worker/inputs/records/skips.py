"""The kinds of record that need no verdict."""

from enum import StrEnum


class Skip(StrEnum):
    """Why a record needs no verdict. A post whose text is missing is an error, not a skip."""

    TOMBSTONE = "tombstone"
    DELETION = "deletion"
    UNCHANGED = "unchanged"  # a database update that left the text as it was
    NOT_A_POST = "not_a_post"

    @property
    def is_deletion(self) -> bool:
        return self in (Skip.TOMBSTONE, Skip.DELETION)
