"""HTTP: scoring, probes, metrics and the live page. It knows no Kafka.

`server` runs `routes` on a thread of its own. A request to score passes the `guard`, is given
memory by `admission`, is read by `classify` or `perspective`, and waits in the `batcher`. Any of
them may raise a `Refusal`. `activity` keeps what the page in `static/` shows.
"""
