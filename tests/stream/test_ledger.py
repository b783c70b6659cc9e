from hypothesis import given, settings
from hypothesis import strategies as st

from worker.stream.ledger import Chunk, Ledger


@settings(derandomize=True, database=None)
@given(st.permutations(range(6)))
def test_offsets_never_pass_a_chunk_that_is_unconfirmed(order):
    ledger, chunks = Ledger(), [Chunk(ends={"p": 10 * (n + 1)}) for n in range(6)]
    for chunk in chunks:
        ledger.add(chunk)
    for count, number in enumerate(order, 1):
        ledger.confirm(chunks[number])
        first_open = min(order[count:], default=6)
        assert ledger.committable.get("p", 0) == 10 * first_open


def test_a_chunk_confirmed_during_a_commit_is_still_to_be_committed():
    ledger, first, second = Ledger(), Chunk(ends={"p": 1, "q": 1}), Chunk(ends={"p": 2})
    ledger.add(first)
    ledger.add(second)
    ledger.confirm(first)
    committing = dict(ledger.committable)
    ledger.confirm(second)
    ledger.forget(committing)
    assert ledger.committable == {"p": 2}
    assert not ledger.is_empty
