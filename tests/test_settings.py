import re

import pytest

from tests.support import ROOT
from worker.errors import SettingsError
from worker.settings import PREFIX, Settings


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("DEVICE", "gpu", "POSTSIEVE_DEVICE='gpu' is wrong: .*'cuda'"),
        ("THREADS", "0", "POSTSIEVE_THREADS='0' is wrong"),
        ("BROKER", "http://a:9092", "give host:port"),
        ("BROKER", "ada:hunter2@a:9092", "give host:port"),
        ("REDIS_URL", "http://:hunter2@a", "give redis://"),
        ("DEAD_TOPIC", "posts.raw", "give each its own"),
        ("SECURITY_PROTOCOL", "SASL_SSL", "POSTSIEVE_SASL_USERNAME"),
        ("SASL_PASSWORD", "hunter2", "POSTSIEVE_SECURITY_PROTOCOL"),
        ("WEB_HOST", "example.org", "POSTSIEVE_WEB_HOST='example.org' is wrong: .*IPv4"),
        ("TOKEN", "hunter2 ü", "POSTSIEVE_TOKEN='…' is wrong"),
        ("BROKERS", "a:9092", "did you mean POSTSIEVE_BROKER"),
    ],
)
def test_a_wrong_setting_is_named_and_no_secret_is_echoed(monkeypatch, name, value, said):
    monkeypatch.setenv(PREFIX + name, value)
    with pytest.raises(SettingsError, match=said) as raised:
        Settings.load()
    assert "hunter2" not in str(raised.value)


def test_the_environment_beats_dotenv_and_others_variables_pass(monkeypatch, tmp_path):
    lines = "POSTSIEVE_BROKER=a, kafka://b:1\r\nPOSTSIEVE_GROUP=x\r\nOTHER=1\r\n"
    (tmp_path / ".env").write_text(lines, "utf-8-sig")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("POSTSIEVE_GROUP", "y")
    monkeypatch.setenv("POSTSIEVE_PORT", "tcp://set-by-kubernetes:80")
    settings = Settings.load()
    assert (settings.servers, settings.group) == (["a:9092", "b:1"], "y")


def test_each_setting_is_documented_once():
    rows = re.findall(r"^\| `POSTSIEVE_(\w+)`", (ROOT / "docs/settings.md").read_text(), re.M)
    assert sorted(rows) == sorted(name.upper() for name in Settings.model_fields)
