"""Probes, metrics, logs and ports, of real processes."""

import json
import re
import signal
import socket
import subprocess
import sys

import pytest
import requests

from tests.faults import SABOTEUR
from tests.support import (
    ROOT,
    announce,
    eventually,
    json_lines,
    numbered_posts,
    postsieve,
    scrape,
    served_at,
)
from worker.cli.serve import serve
from worker.errors import SettingsError
from worker.local.processes import LOOPBACK, Child
from worker.settings import Settings
from worker.web import server


def test_metrics_and_json_logs_tell_what_a_worker_did(pipeline, tmp_path):
    (tmp_path / "policy.toml").write_text('terms.deny = ["idiot"]\nthresholds.default = 1')
    p = pipeline(log_format="json", policy=tmp_path / "policy.toml").make_topics()
    p.send([*numbered_posts(200), b"{", b"{", {"no": "text"}, None])
    worker = p.start()
    url = served_at(worker, ready=True)
    p.drain()
    verdicts, seen = p.verdicts(), scrape(url)
    flagged = sum(verdict["flagged"] for verdict in verdicts)
    outcomes = {"flagged": flagged, "passed": 200 - flagged, "dead": 3, "skipped": 1}
    assert {name: seen["postsieve_posts_total", name, "stream"] for name in outcomes} == outcomes
    assert seen["postsieve_dead_letters_total", "invalid_json"] == 2
    assert seen["postsieve_published_total", p.settings.flagged_topic] == flagged > 0
    assert seen["postsieve_batch_posts_sum", "stream"] == 200
    for bound in 0.05, 0.5, 1.0:
        within = sum(verdict["score"] <= bound for verdict in verdicts)
        assert seen["postsieve_score_bucket", str(bound), "stream"] == within
    for stage in "read", "score", "encode", "publish":
        assert seen["postsieve_stage_seconds_sum", stage, "stream"] > 0
    assert requests.get(f"{url}/live").json()["flags"][0]["text"] == "You are a stupid idiot."
    assert requests.get(f"{url}/router/").status_code == 404

    exported = re.findall(r"^# TYPE (postsieve_\w+)", requests.get(f"{url}/metrics").text, re.M)
    documented = re.findall(
        r"^\| `(postsieve_\w+)", (ROOT / "docs/operations.md").read_text(), re.M
    )
    assert sorted(exported) == sorted(documented)

    assert worker.stop() == 0
    assert "records=204" in json_lines(worker.output())[-1]["message"]
    assert "idiot" not in worker.output()


def test_a_stalled_stream_shows_its_lag_and_fails_the_probes(pipeline, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    p = pipeline(stall_timeout=12, batch_size=50).make_topics()
    url = served_at(p.start(app=SABOTEUR), ready=True)
    assert requests.get(f"{url}/healthz").ok
    (p.folder / "model-slow").write_text("600")
    p.send(numbered_posts(1000))
    # The first record may be scored alone, before the model hangs.
    eventually(lambda: 990 <= scrape(url)["postsieve_lag_records",] <= 1000)
    eventually(lambda: "no progress" in requests.get(f"{url}/healthz").text)
    assert requests.get(f"{url}/readyz").status_code == 503


def test_serve_needs_no_broker_and_ends_cleanly(tmp_path):
    (tmp_path / ".env").write_text("POSTSIEVE_LOG_FORMAT=json\nPOSTSIEVE_TOKEN=my-key")
    command = [sys.executable, "-m", "worker", "serve", "--port", "0"]
    with Child(command, tmp_path / "serve.log") as serving:
        url = served_at(serving, ready=True)
        assert url.startswith(f"http://{LOOPBACK}:")
        assert requests.post(f"{url}/v1/classify?key=my-key", json={"posts": ["a"]}).ok
        assert serving.stop() == 0
    assert [line["message"] for line in json_lines(serving.output())] == [f"serving {url}"]


def test_sigterm_answers_the_requests_in_hand_and_a_second_does_not_wait(tmp_path):
    command, body = [sys.executable, "-m", "worker", "serve", "--port", "0"], b'{"posts": ["a"]}'
    with Child(command, tmp_path / "serve.log") as serving:
        url = served_at(serving, ready=True)
        with announce(url, len(body)) as arriving, announce(url, len(body)):
            assert requests.post(f"{url}/v1/classify", body).ok
            serving.process.terminate()
            eventually(lambda: "stopping" in requests.get(f"{url}/readyz").text)
            assert requests.post(f"{url}/v1/classify", body).status_code == 503
            arriving.send(body)
            assert json.load(arriving.getresponse())["verdicts"][0]["text"] == "a"
            serving.process.terminate()
            assert serving.process.wait(60) == -signal.SIGTERM
    assert "Traceback" not in serving.output()


def test_a_taken_default_port_is_left_for_a_free_one(monkeypatch):
    with socket.create_server((LOOPBACK, 0)) as taken:
        monkeypatch.setattr(server, "DEFAULT_WEB_PORT", taken.getsockname()[1])
        with server.listen(Settings()) as listener:
            assert listener.getsockname() != taken.getsockname()


def test_a_taken_port_that_was_asked_for_stops_a_worker():
    with socket.create_server((LOOPBACK, 0)) as taken:
        ran = postsieve("run", "--web-port", taken.getsockname()[1])
    [line] = ran.stderr.splitlines()
    assert (ran.returncode, "already in use" in line, "POSTSIEVE_WEB_PORT" in line) == (1, 1, 1)


@pytest.mark.parametrize(
    ("host", "said"), [(LOOPBACK, "already in use"), ("0.0.0.0", "set POSTSIEVE_TOKEN")]
)
def test_serve_needs_its_port_and_beyond_loopback_a_token(host, said):
    with (
        socket.create_server((LOOPBACK, 0)) as taken,
        pytest.raises(SettingsError, match=said),
    ):
        serve.callback(host, taken.getsockname()[1], None, None)


def test_classify_imports_no_server():
    command = [sys.executable, "-X", "importtime", "-m", "worker", "classify", "--text", "a"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not re.search(r"\| +(aiohttp|faust)$", imported, re.M)
