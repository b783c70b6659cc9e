"""The long fault run: every kind of fault four times, in a seeded order, with the `fast` model."""

import random
import time

from benchmarks.pages import write_table
from benchmarks.rig import apache_kafka
from tests.faults.chaos import FAULTS, Chaos
from tests.support import Pipeline

SEED, ROUNDS, POSTS_A_FAULT = 2, 4, 30_000


def main() -> None:
    faults = random.Random(SEED).sample(FAULTS * ROUNDS, len(FAULTS) * ROUNDS)
    started = time.monotonic()
    settings = {"partitions": 6, "model": "fast"}
    with apache_kafka() as (kafka, folder), Pipeline(kafka.address, folder, **settings) as p:
        audit = Chaos(kafka, p, SEED).run(faults, posts_a_fault=POSTS_A_FAULT)
        print(f"{audit}\n{len(p.workers)} workers started, {time.monotonic() - started:.0f} s")
    counts = {
        "records": audit.sent,
        "faults": audit.faults.total(),
        "lost": audit.lost,
        "flags lost": audit.flags_lost,
        "wrongly dead-lettered": audit.misplaced,
        "duplicates": audit.duplicates,
        "duplicates with another `verdict_id`": audit.unequal_duplicates,
    }
    write_table("guarantees.md", "faults", [*counts], [f"{count:,}" for count in counts.values()])
    raise SystemExit(audit.wrong > 0)


if __name__ == "__main__":
    main()
