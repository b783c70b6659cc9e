import csv
import io
import json
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner

from tests.support import eventually, json_lines, numbered_posts, postsieve
from worker.cli import main
from worker.local.processes import LOOPBACK, Child, free_port, is_listening

COMMAND = [sys.executable, "-m", "worker"]
HOSTILE = '=1+1 \x1b]0;title\x07 \x9b31m \u202e"; =cmd()\r\n@x'


def classify(*arguments, stdin=None):
    return CliRunner().invoke(main, ["classify", *map(str, arguments)], stdin)


def test_a_bad_row_gives_an_error_in_its_place_and_the_rest_go_on(tmp_path):
    file = tmp_path / "posts.jsonl"
    file.write_text('{"text": "hello"}\n{broken\n{"id": 9, "text": "You stupid idiot."}\n')
    ran = classify(file)
    first, second, third = json_lines(ran.stdout)
    assert (first["id"], first["flagged"], third["id"], third["flagged"]) == ("1", False, "9", True)
    assert (second.keys(), second["line"], ran.exit_code) == ({"line", "error"}, 2, 1)


def test_rows_of_several_files_are_told_apart(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.jsonl").write_text('{"text": "hello"}\n{broken\n')
    lines = json_lines(classify(*sorted(tmp_path.iterdir())).stdout)
    assert [line.get("id") or line["file"] for line in lines] == [
        f"{tmp_path}/{name}" for name in ("a.jsonl:1", "a.jsonl", "b.jsonl:1", "b.jsonl")
    ]


def test_run_is_the_worker_even_beside_a_users_own_worker_py(pipeline, tmp_path):
    p = pipeline().make_topics()
    p.send(numbered_posts(10))
    (tmp_path / "worker.py").write_text("raise SystemExit('not ours')")
    (tmp_path / ".env").write_text("".join(f"POSTSIEVE_{k}={v}\n" for k, v in p.given.items()))
    with Child([Path(sys.executable).with_name("postsieve"), "run"], tmp_path / "log") as worker:
        p.workers.append(worker)
        p.drain()
        assert worker.stop() == 0
    assert "records=10 flagged=1" in worker.last_words()


def test_a_pipe_is_answered_line_by_line():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "classify"], **pipes, bufsize=0) as process:
        for text in "one", "two":
            process.stdin.write(json.dumps({"text": text}).encode() + b"\n")
            assert json.loads(process.stdout.readline())["text"] == text
    assert process.returncode == 0


@pytest.mark.parametrize("output", ["table", "jsonl", "csv"])
def test_no_output_carries_a_terminal_escape(output):
    printed = classify("--text", HOSTILE, "--output", output).stdout
    assert "title" in printed
    assert not set(printed) & set("\x1b\x07\x9b")


def test_json_keeps_the_text_and_csv_defuses_its_formula():
    assert json.loads(classify("--text", HOSTILE).stdout)["text"] == HOSTILE
    printed = classify("--text", HOSTILE, "--text", " -2", "--output", "csv").stdout
    assert [row["text"][:4] for row in csv.DictReader(io.StringIO(printed))] == ["'=1+", "' -2"]


def test_reported_crashes_of_other_classifiers_do_not_happen(data_dir):
    file = data_dir / "suites/reported-cases.jsonl"
    cases, lines = json_lines(file.read_text()), json_lines(classify(file).stdout)
    scorable = [isinstance(case["text"], str) and len(case["text"]) <= 100_000 for case in cases]
    assert ["score" in line for line in lines] == scorable


@pytest.mark.parametrize(
    ("command", "settings", "cause", "fix"),
    [
        ("run", {}, f"cannot reach Kafka at {LOOPBACK}", "postsieve dev"),
        ("run", {"model": "nowhere"}, "no model bundle at 'nowhere'", "POSTSIEVE_MODEL"),
        ("run", {"threads": "many"}, "POSTSIEVE_THREADS='many'", "integer"),
        ("run", {"input": "twitter"}, "POSTSIEVE_INPUT", "x-v2"),
        ("tail", {}, f"cannot reach Kafka at {LOOPBACK}", "POSTSIEVE_BROKER"),
        ("demo", {"model": "nowhere"}, "no model bundle at 'nowhere'", "default"),
    ],
)
def test_a_failure_to_start_is_one_line(command, settings, cause, fix):
    ran = postsieve(command, broker=f"{LOOPBACK}:{free_port()}", **settings)
    [line] = ran.stderr.splitlines()
    assert (ran.returncode, cause in line, fix in line) == (1, True, True), line


def test_send_and_tail_carry_a_spreadsheets_file(pipeline, tmp_path):
    file = tmp_path / "posts.csv"
    file.write_text('ID;Tweet\r\n1;"hello;\nworld"\r\n2;You stupid idiot.\r\n', "utf-8-sig")
    p = pipeline()
    assert "sent 2 records" in p.run("send", file).stderr
    p.start()
    eventually(lambda: "reading partitions" in p.workers[0].output())
    p.drain()
    [flagged] = json_lines(p.run("tail", "--count", 1).stdout)
    assert flagged["id"] == "2"
    assert sorted(v["text"] for v in p.verdicts()) == ["You stupid idiot.", "hello;\nworld"]


def test_send_names_the_row_that_the_broker_refuses_and_sends_the_rest(pipeline):
    p = pipeline(partitions=1).make_topics()
    rows = [{"text": "a"}, {"text": "b", "blob": "x" * 2_000_000}, {"text": "c"}]
    ran = p.run("send", "-", stdin="\n".join(map(json.dumps, rows)))
    assert (ran.returncode, p.written(p.settings.raw_topic)) == (1, 2)
    assert "line 2: too large" in ran.stderr


def test_demo_flags_each_language_whatever_broker_is_set():
    ran = postsieve("demo", broker=f"{LOOPBACK}:{free_port()}", flagged_topic="mine")
    flagged = {line.split()[4] for line in ran.stdout.splitlines() if line.startswith("HOF")}
    assert flagged == {f"{lang}-{n}" for lang in ("en", "de", "hi") for n in (2, 4)}
    assert ran.returncode == 0


def test_demo_loses_nothing_of_a_file_larger_than_its_broker_keeps(tmp_path):
    file = tmp_path / "posts.jsonl"
    file.write_text("\n".join(json.dumps(p | {"pad": "x" * 15_000}) for p in numbered_posts(2000)))
    assert "2000 posts labelled, 200 flagged" in postsieve("demo", file).stdout


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_demo_leaves_no_process(tmp_path, how):
    with Child([*COMMAND, "demo"], tmp_path / "demo.log") as demo:
        children = eventually(psutil.Process(demo.process.pid).children)
        demo.process.send_signal(how)
        assert demo.process.wait(60) != 0
        eventually(lambda: all(map(gone, children)))


def test_dev_makes_the_topics_and_leaves_no_process(needs_java, needs_redis, tmp_path):
    port = free_port()
    with Child([*COMMAND, "dev", "--port", str(port)], tmp_path / "dev.log") as dev:
        eventually(lambda: "Kafka is ready" in dev.output())
        children = psutil.Process(dev.process.pid).children()
        assert sorted(child.name()[:4] for child in children) == ["java", "redi"]
        assert dev.output().count("made topic posts.") == 6
        assert f"port {port} is taken" in postsieve("dev", "--port", port).stderr
        dev.process.send_signal(signal.SIGINT)
        assert dev.process.wait(60) == 0
    assert all(map(gone, children))
    assert not is_listening(port)


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
