import random
from collections import defaultdict

import pytest

from benchmarks.shipped.disguises import DISGUISES, disguised
from tests.support import json_lines
from worker import Classifier
from worker.fingerprints import fingerprints

MESSAGE = "Nobody wants your stupid little channel here, so leave before Monday"


def test_the_copies_in_a_raid_share_one_fingerprint():
    chance, copies = random.Random(0), [MESSAGE]
    for n in range(200):
        text = chance.choice([str, str.upper, str.title])(MESSAGE)
        text = text.replace(",", chance.choice([",", "", " 😡", "...", "!!! ", "\n"]))
        link = chance.choice(["", f" https://example.org/{n}", " 🤡🤡", "?!"])
        copies.append(f"@victim_{n} {text}{link}")
    assert len(set(fingerprints(copies))) == 1


@pytest.mark.parametrize("name", DISGUISES)
def test_a_disguise_keeps_the_fingerprint(name):
    assert set(fingerprints(disguised([MESSAGE] * 30, DISGUISES[name]))) == {
        *fingerprints([MESSAGE])
    }


def test_posts_with_no_word_are_told_apart():
    texts = ["🖕", "🐀", "https://example.org/a", "https://example.org/b", "", "कमीना", "傻子"]
    assert len(set(fingerprints(texts))) == len(texts)
    assert fingerprints(["@ann_1 🖕🖕!"]) == fingerprints(["🖕"])


def test_unrelated_real_posts_almost_never_share_one(data_dir):
    rows = json_lines((data_dir / "open/goemotions/en-train.jsonl").read_text("utf-8"))
    texts = [row["text"] for row in rows[:20_000]]
    wordings = defaultdict(set)
    for text, fingerprint in zip(texts, fingerprints(texts), strict=True):
        wordings[fingerprint].add("".join(filter(str.isalnum, text.lower())))
    assert sum(len(each) - 1 for each in wordings.values()) < len(texts) / 1000


def test_only_a_queued_post_with_its_text_has_a_fingerprint(tmp_path):
    def under(rules):
        (tmp_path / "policy.toml").write_text(f"terms.deny = ['turnip']\n{rules}")
        classifier = Classifier.load("fast", policy=tmp_path / "policy.toml")
        return classifier.classify(["The bus leaves at nine.", "Turnip!"])

    passed, denied = under("")
    assert (passed.fingerprint, passed.sample_rate) == (None, None)
    assert ([denied.fingerprint], denied.sample_rate) == (fingerprints(["turnip"]), 1)
    audited, denied = under("verdicts.text = false\nreview.audit = 0.9999")
    assert (audited.sample_rate, audited.fingerprint, denied.fingerprint) == (0.9999, None, None)
