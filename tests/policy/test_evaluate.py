import re

from tests.models import toy
from tests.policy.samples import mixed_posts


def test_the_reports_give_the_thresholds_that_applied(model, policy_file, tmp_path):
    file, page = toy.write(tmp_path / "posts.jsonl", mixed_posts(80, seed=4)), tmp_path / "a.html"
    policy = policy_file(
        "thresholds = { default = 0.99, languages.de = 0.01 }\nverdicts.text = false"
    )
    text = toy.succeeded(toy.run("evaluate", file, "--report", page, model=model, policy=policy))
    for report in text.stdout, re.sub(r"<[^>]*>", " ", page.read_text()):
        found = re.findall(r"(\w+) +A +\d+ +([\d.]+(?: to [\d.]+)?)", report)
        assert found == [("all", "0.01 to 0.99"), ("de", "0.01"), ("en", "0.99")]
        assert "The policy is policy@" in report
        assert not re.search(r"threshold \d", report)
    assert "The policy withholds the text." in page.read_text()
