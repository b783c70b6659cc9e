"""The Faust worker, and the only code that imports Faust.

A record passes through these modules, in order:

1. `consumer` fetches a `Chunk` of records, through `fetching` and `batches`, and hands it to the
   agent in `app` as one Faust event.
2. `sieve` turns the chunk into `outputs`, on a thread of its own.
3. `publisher` sends them, and waits until the broker has confirmed them all.
4. The chunk is then confirmed in the `ledger`, and `positions` commits its offsets.
"""
