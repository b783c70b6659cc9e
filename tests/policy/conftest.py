import pytest

from tests.models import toy
from tests.policy.samples import manifest, mixed_posts
from worker import Classifier
from worker.policy import Policy, read_rules
from worker.settings import Settings


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """A linear model of the toy task, so that no test depends on a shipped model's scores."""
    folder = tmp_path_factory.mktemp("policy")
    labelled = toy.write(folder / "toy.jsonl", toy.posts(120) + mixed_posts(480, seed=0))
    toy.succeeded(toy.train(folder / "model", toy.RECIPES["linear"], labelled))
    return folder / "model"


@pytest.fixture
def policy_file(tmp_path):
    def write(text, name="policy.toml"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def under(model, policy_file):
    """The toy model, under a policy that is given as text."""
    return lambda text: Classifier.load(model, policy=policy_file(text or "format_version = 1"))


@pytest.fixture
def policy(policy_file):
    """A policy that is given as text, bound to a manifest with no model behind it."""

    def bound(text, model=None, **settings):
        rules = read_rules(policy_file(text or "# none"))
        return Policy(rules, model or manifest(), Settings(**settings))

    return bound
