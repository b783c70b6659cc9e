"""Reddit's comments and submissions, bare or in the API's `kind` and `data` wrapper."""

from worker.errors import BadPostError, Reason
from worker.inputs.records.fields import Fields, first_filled, post_fields
from worker.inputs.records.platforms.attachments import join_texts, pop_texts
from worker.inputs.records.skips import Skip

_GONE = ("[deleted]", "[removed]")
_USED = (
    *("body", "body_html", "title", "selftext", "selftext_html"),
    *("replies", "crosspost_parent_list", "name", "created_utc"),
)


def reddit(thing: Fields) -> Fields | Skip:
    """Read a comment or a submission. Reddit's API calls either a "thing"."""
    match thing:
        case {"kind": "Listing"}:
            raise BadPostError(
                Reason.NO_TEXT, "a listing holds several posts; produce one post a record"
            )
        case {"kind": "more" | "t2" | "t5", "data": dict()}:  # a stub, an account, a subreddit
            return Skip.NOT_A_POST
        case {"kind": str(), "data": dict(data)}:
            thing = data
    text = thing.get("body")
    if text in _GONE:
        return Skip.DELETION
    if text is None:
        parts = [thing.get("title"), thing.get("selftext")]
        written = [part for part in parts if isinstance(part, str) and part not in _GONE]
        attached = pop_texts(thing, "poll_data.options.*.text", "gallery_data.items.*.caption")
        text = join_texts("", written + attached) if written else None
    return post_fields(
        thing,
        omit=_USED,
        text=text,
        id=first_filled(thing.get("name"), thing.get("id")),
        created_at=thing.get("created_utc"),
    )
