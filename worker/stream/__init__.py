"""The Faust worker, and the only code that imports Faust.

`consumer` fetches a `Chunk` of records and hands it to the agent in `app` as one Faust event.
`sieve` turns it into `outputs`, off the event loop. `publisher` waits until the broker has them
all. Only then is the chunk confirmed in the `ledger`, from which offsets are committed.
"""
