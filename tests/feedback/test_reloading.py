"""The reloader is polled by hand here, so nothing waits for a clock."""

import gc
import shutil
import weakref

import pytest

from worker import metrics
from worker.errors import BrokerError
from worker.reloading import Reloader
from worker.scorers.bundle import SHIPPED
from worker.settings import Settings

POLLS_IN_FIVE_SECONDS = 10


class Watched:
    def __init__(self, **settings):
        self.reloader = Reloader(Settings(**settings))
        self.applied = []

    def poll(self, times=POLLS_IN_FIVE_SECONDS, apply=None):
        for _ in range(times):
            self.reloader.poll(apply or self.applied.append)
        failing = metrics.REGISTRY.get_sample_value("postsieve_reload_failing")
        assert failing == bool(self.reloader.problem)
        return self.reloader.problem

    def denied(self):
        verdicts = self.reloader.classifier.classify(["turnip", "leek"])
        return [each.text for each in verdicts if each.reason == "deny_term"]


@pytest.fixture
def policy(tmp_path):
    (tmp_path / "policy.toml").write_text("terms.deny = ['turnip']")
    return tmp_path / "policy.toml"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("terms.deny = ['le", "not TOML"),
        ("", "is empty"),
        (None, "cannot read"),
        ("harms.flag.nonesuch = 0.5", "nonesuch"),
    ],
)
def test_a_broken_policy_changes_nothing_until_it_is_mended(policy, caplog, text, said):
    watched = Watched(model="fast", policy=policy)
    policy.unlink() if text is None else policy.write_text(text)
    assert said in watched.poll(30)
    assert (watched.applied, watched.denied()) == ([], ["turnip"])
    assert caplog.text.count(said) == 1
    policy.write_text("terms.deny = ['leek']")
    assert watched.poll() is None
    assert (len(watched.applied), watched.denied()) == (1, ["leek"])


def test_a_file_is_not_read_while_it_grows_nor_applied_if_its_rules_are_the_same(policy):
    watched, lines = Watched(model="fast", policy=policy), "format_version = 1\n"
    for _ in range(5):
        policy.write_text(lines := lines + "# still being written\n")
        watched.poll(3)
    policy.write_text(lines + "terms.deny = ['turnip']")
    assert (watched.poll(), watched.applied) == (None, [])


def test_a_config_map_is_followed_through_its_links(tmp_path):
    def publish(version, text):
        """Update the volume as the kubelet does."""
        (tmp_path / version).mkdir()
        (tmp_path / version / "policy.toml").write_text(text)
        (tmp_path / "..data_tmp").symlink_to(version)
        (tmp_path / "..data_tmp").replace(tmp_path / "..data")

    publish("..1", "terms.deny = ['turnip']")
    (tmp_path / "policy.toml").symlink_to("..data/policy.toml")
    watched = Watched(model="fast", policy=tmp_path / "policy.toml")
    publish("..2", "terms.deny = ['leek']  ")
    shutil.rmtree(tmp_path / "..1")
    assert (watched.poll(), watched.denied()) == (None, ["leek"])


def test_a_half_copied_model_waits_for_its_last_file_and_the_old_one_is_freed(
    tmp_path, harms_model
):
    live = shutil.copytree(SHIPPED / "fast", tmp_path / "live")
    watched = Watched(model=str(live))
    old = weakref.ref(watched.reloader.classifier.bundle)
    gc.freeze()
    try:
        shutil.copytree(harms_model, live, dirs_exist_ok=True)
        weights = (live / "weights.safetensors").read_bytes()
        (live / "weights.safetensors").write_bytes(weights[: len(weights) // 2])
        assert "checksum" in watched.poll()
        assert watched.reloader.classifier.bundle is old()
        (live / "weights.safetensors").write_bytes(weights)
        assert watched.poll(30) is None
        assert [each.bundle.manifest.kind for each in watched.applied] == ["linear"]
        assert old() is None
    finally:
        gc.unfreeze()


def test_a_change_that_the_broker_holds_up_is_tried_again(policy):
    def refuse(_):
        raise BrokerError("cannot write to the queue")

    watched = Watched(model="fast", policy=policy)
    policy.write_text("terms.deny = ['leek']")
    assert watched.poll(apply=refuse) == "cannot write to the queue"
    assert watched.denied() == ["turnip"]
    assert (watched.poll(30), watched.denied()) == (None, ["leek"])
