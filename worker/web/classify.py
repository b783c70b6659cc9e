"""Read the body of `POST /v1/classify`."""

from typing import Any

from worker.errors import BadPostError
from worker.inputs.records.decoding import decode_json
from worker.inputs.records.fields import dig
from worker.records import Post
from worker.web.refusals import Refusal

MAX_POSTS = 1000


def read_posts(body: bytes) -> list[Post]:
    """Return every post or raise a `Refusal`, since a gap in an answer could pass for clean."""
    try:
        given = dig(decode_json(body), "posts")
    except BadPostError as error:
        raise Refusal(400, str(error), {"reason": error.reason}) from None
    if not isinstance(given, list):
        raise Refusal(400, 'the body must be {"posts": [...]}, with strings or objects in the list')
    if len(given) > MAX_POSTS:
        raise Refusal(413, f"the request has {len(given):,} posts; the limit is {MAX_POSTS:,}")
    return [_post(index, each) for index, each in enumerate(given)]


def _post(index: int, given: Any) -> Post:
    try:
        post = Post.from_fields(given if isinstance(given, dict) else {"text": given})
    except BadPostError as error:
        detail = {"reason": error.reason, "index": index}
        raise Refusal(400, f"posts[{index}]: {error}", detail) from None
    if post.id is None:  # The classifier would number it by its place among others' posts.
        post.id = str(index)
    return post
