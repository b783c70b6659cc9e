"""The streaming batch reader agrees with aiokafka's own, and never holds a whole large batch."""

import tracemalloc

import pytest
from aiokafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder
from hypothesis import given, settings
from hypothesis import strategies as st

from worker.broker.admin import MAX_MESSAGE_BYTES
from worker.stream.batches import _Batches

GZIP, SNAPPY, LZ4, ZSTD = 1, 2, 3, 4
TRUNCATED = [("postsieve.truncated", b"true")]

blobs = st.none() | st.binary(max_size=300)
records = st.tuples(blobs, blobs, st.lists(st.tuples(st.text(max_size=9), blobs), max_size=3))


def batch_of(records, codec):
    builder = DefaultRecordBatchBuilder(2, codec, False, -1, -1, -1, batch_size=1 << 30)
    for offset, (key, value, headers) in enumerate(records):
        builder.append(offset, 10**12 - 999 * offset, key, value, headers)
    return bytes(builder.build())


def contents(batch):
    return [(r.offset, r.timestamp, r.key, r.value, list(r.headers)) for r in batch]


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(records, min_size=1, max_size=5), st.integers(0, ZSTD), st.booleans())
def test_small_and_large_batches_are_read_as_aiokafka_reads_them(records, codec, large):
    raw = batch_of([(None, bytes(3 << 20 if large else 1), []), *records], codec)
    assert contents(_Batches(raw).next_batch()) == contents(DefaultRecordBatch(raw))


@pytest.mark.parametrize("codec", [GZIP, LZ4, ZSTD])
def test_a_large_batch_is_held_one_record_at_a_time(codec):
    raw = batch_of([(None, bytes(1 << 20), [])] * 40, codec)
    tracemalloc.start()
    try:
        assert sum(len(record.value) for record in _Batches(raw).next_batch()) == 40 << 20
        assert tracemalloc.get_traced_memory()[1] < 10 << 20
    finally:
        tracemalloc.stop()


def test_a_part_that_could_never_be_published_is_cut_and_the_other_parts_stay():
    huge, most = bytes(MAX_MESSAGE_BYTES + 1), bytes(MAX_MESSAGE_BYTES)
    written_and_read = [
        ((huge, b"post", []), (most, b"post", TRUNCATED)),
        ((b"key", huge, []), (b"key", most, TRUNCATED)),
        ((b"key", b"post", [("trace", huge)]), (b"key", b"post", TRUNCATED)),
        ((b"key", b"post", [("", None)] * 20_000), (b"key", b"post", TRUNCATED)),
        ((b"key", b"post", [("trace", b"7")]), (b"key", b"post", [("trace", b"7")])),
    ]
    written, expected = zip(*written_and_read, strict=True)
    read = [record[2:] for record in contents(_Batches(batch_of(written, ZSTD)).next_batch())]
    assert [a == b for a, b in zip(read, expected, strict=True)] == [True] * 5
