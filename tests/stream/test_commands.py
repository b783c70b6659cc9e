"""What `send` and `dev` do when things go wrong."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import jgo

from worker.local.kafka import java_command


def test_a_send_that_fails_says_how_many_rows_arrived(pipeline):
    p = pipeline(partitions=1).make_topics(raw={"cleanup.policy": "compact"})
    # The topic refuses the batch that holds the row with no id, which has no key.
    rows = [*({"id": n, "text": "hello"} for n in range(2000)), {"text": "no id"}]
    ran = p.run("send", "-", stdin="\n".join(map(json.dumps, rows)))
    arrived = p.written(p.settings.raw_topic)
    assert (ran.returncode, 0 < arrived <= 2000) == (1, True)
    [line] = ran.stderr.splitlines()
    assert line.endswith(
        f"{arrived} records reached {p.settings.raw_topic}, "
        f"and the first that did not is line {arrived + 1}"
    )


def test_two_first_runs_fetch_the_jars_one_after_the_other(needs_java, monkeypatch):
    steps = []

    def slow_download(_):
        steps.append("start")
        time.sleep(1)
        steps.append("end")
        return SimpleNamespace(all_jars=[])

    monkeypatch.setattr(jgo, "build", slow_download)
    with ThreadPoolExecutor(2) as pool:
        for run in [pool.submit(java_command.__wrapped__) for _ in range(2)]:
            run.result()
    assert steps == ["start", "end", "start", "end"]
