import re

import pytest

from tests.policy.samples import HATE, SWEARING, manifest, predicted
from tests.support import ROOT
from worker.errors import SettingsError
from worker.policy import Policy, Rules, read_rules
from worker.policy.rules import as_toml
from worker.settings import Settings


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[thresholds]\ndefault = 70", "'thresholds.default' is wrong: .* 1"),
        ("[thresholds]\ndefault = nan", "'thresholds.default' is wrong"),
        ("[thresholds]\ndefault = true", "'thresholds.default' is wrong"),
        ("[thresholds]\nhate = 0.5", "'thresholds.hate' is not a key: did you mean HATE"),
        ("[thresholds]\nde = 0.5", "'thresholds.de' is not a key: .*languages"),
        ("threshold = 0.5", "did you mean thresholds"),
        ("thresholds = 0.5", r"should be a table, as \[thresholds\]"),
        ("[thresholds.languages]\nhi_latn = 0.5", "languages.hi_latn' is wrong: write hi-Latn"),
        ("[thresholds.languages]\ngerman = 0.5", "languages.german' is wrong: give a language"),
        ("[thresholds.languages.de]\nHTE = 0.5", "languages.de.HTE' is not a key: .*HATE"),
        ("[review]\naudit = '1%'", "'review.audit' is wrong"),
        ("[queues.a]\ncategory = ['HATE']", "'queues.a.category' .*did you mean categories"),
        ("[queues.a]\ncategories = []", "'queues.a.categories' is wrong"),
        ("[queues.'a b']", "'queues.a b' is wrong: a topic's name"),
        (f"[queues.{'a' * 249}]", "'queues.a+' .*249"),
        ("[queues.a]\ntopic = 'posts.raw'", "'queues.a' .*POSTSIEVE_RAW_TOPIC"),
        ("[queues.a]\ntopic = 'posts.labelled'", "POSTSIEVE_LABELLED_TOPIC"),
        ("[queues.a]\ntopic = 'posts.dead'", "POSTSIEVE_DEAD_TOPIC"),
        ("[queues.a]\n[queues.b]\ntopic = 'posts.flagged.a'", "'queues.b' .*queues.a"),
        ("[terms]\ndeny = 'word'", "'terms.deny' is wrong: .*list"),
        ("[terms]\ndeny = ['ok', '...']", "'terms.deny.1' is wrong: '...' has no word"),
        ("[terms]\nallow = ['idiot*']", "whole words"),
        ("[terms]\ndeny = ['*idiot']", "may only end"),
        ("[terms]\ndeny = ['you a*']", "3 or more letters"),
        ("[terms]\ndeny = ['fuc**']", "3 or more letters"),
        ("[terms.languages.de]\nallow = ['x']", "'terms.languages.de.allow' is not a key"),
        ("[queues.a]\ntopic = 'posts.decisions'", "POSTSIEVE_DECISIONS_TOPIC"),
        ("[harms]\nflags = { spam = 0.5 }", "'harms.flags' is not a key: did you mean flag"),
        ("[harms]\nflag = { spam = 50 }", "'harms.flag.spam' is wrong: .* 1"),
        ("[harms]\nflag = { spma = 0.5 }", "'harms.flag' names the harm 'spma'.*use spam, slang"),
        ("[harms]\ntolerate = ['HOF']", "'harms.tolerate' names the harm 'HOF'"),
        ("[queues.a]\nharms = { x = 0.5 }", "'queues.a.harms' names the harm 'x'"),
        ("[queues.a]\nharms = {}", "'queues.a.harms' is wrong"),
        ("format_version = 2\nnovelty = 1", "upgrade postsieve"),
        ("\n", "is empty"),
        ("[review\n", "is not TOML: .*line 1"),
    ],
)
def test_a_wrong_policy_is_refused_by_its_key(policy, text, said):
    with pytest.raises(SettingsError, match=said):
        policy(text)


def test_a_rule_on_categories_is_refused_for_a_model_that_has_none(policy):
    with pytest.raises(SettingsError, match=r"'thresholds\.languages\.de\.HATE' needs categories"):
        policy("thresholds.languages.de.HATE = 0.5", manifest(categories=False))


def test_the_review_topic_may_have_another_role_until_a_policy_uses_it(policy):
    assert policy("", flagged_topic="posts.review").topics == ("posts.review",)
    with pytest.raises(SettingsError, match=r"'review' .*POSTSIEVE_RAW_TOPIC"):
        policy("review.band = 0.1", raw_topic="posts.review")


def test_the_nearest_threshold_wins(policy):
    model = manifest(**{"hi": 0.41, "hi-Latn": 0.42, "de": 0.43})
    languages = "[thresholds.languages]\nde = 0.6\nde-CH = 0.61\nen = { PRFN = 0.8 }"

    def thresholds(text, scores):
        decide = policy(text, model).decide
        tags = "hi-IN", "hi-Latn-IN", "de-AT", "de-CH", "en", "und"
        return [decide("", predicted(0, tag, scores=scores)).threshold for tag in tags]

    assert thresholds("", HATE) == [0.41, 0.42, 0.43, 0.43, 0.5, 0.5]
    assert thresholds(languages, HATE) == [0.41, 0.42, 0.6, 0.61, 0.5, 0.5]
    everything = f"[thresholds]\ndefault = 0.7\nPRFN = 0.9\n{languages}"
    assert thresholds(everything, HATE) == [0.7, 0.7, 0.6, 0.61, 0.7, 0.7]
    assert thresholds(everything, SWEARING) == [0.9, 0.9, 0.9, 0.9, 0.8, 0.9]


def test_the_lowest_threshold_of_a_posts_languages_applies(policy):
    decide = policy("thresholds.languages = { de = 0.9, hi = 0.3 }", manifest(fr=0.7)).decide
    cases = {("de",): 0.9, ("de", "fr"): 0.7, ("de", "und"): 0.5, ("fr", "de", "hi-Latn"): 0.3}
    assert {tags: decide("", predicted(0, *tags)).threshold for tags in cases} == cases


def test_no_declared_language_gets_a_post_past(under):
    classifier = under("thresholds = { default = 1, languages.en = 0.5 }")
    tags = ["en", "de", "hi", "hi-Latn", "fr", "eng", "und", "zxx"]
    text = "the vermin was late again today"
    verdicts = classifier.classify({"text": text, "lang": tag} for tag in tags)
    assert {(each.flagged, each.threshold) for each in verdicts} == {(True, 0.5)}
    assert [each.lang for each in verdicts] == [tag.replace("und", "en") for tag in tags]


def test_each_score_reaches_the_queues_whose_conditions_it_meets(policy):
    decide = policy("""
        thresholds.default = 0.8
        review.band = 0.1
        queues.hate.categories = ["HATE"]
        queues.urgent = { min_score = 0.95, topic = "pager" }
        queues.de = { languages = ["de"], reasons = ["near_miss"] }
    """).decide

    def routed(score, lang="en", scores=SWEARING):
        decision = decide("", predicted(score, lang, scores=scores))
        return decision.label, decision.reason, *decision.queues

    assert routed(0.699999, "de") == ("NOT", None)
    assert routed(0.7, scores=HATE) == ("NOT", "near_miss", "posts.review")
    assert routed(0.799999, "de-AT") == ("NOT", "near_miss", "posts.review", "posts.flagged.de")
    assert routed(0.8, "de") == ("HOF", "score", "posts.flagged")
    assert routed(0.95, scores=HATE)[2:] == ("posts.flagged", "posts.flagged.hate", "pager")


def test_the_audit_sample_is_its_share_and_only_grows_with_it(policy):
    def audited(share):
        decide = policy(f"review.audit = {share}").decide
        return {n for n in range(20_000) if decide("", predicted(0.1, id=str(n))).reason == "audit"}

    small, large = audited(0.01), audited(0.05)
    assert 160 < len(small) < 240
    assert 900 < len(large) < 1100
    assert small < large
    assert len(audited(1)) == 20_000


def test_the_id_follows_what_the_rules_do_and_not_how_they_are_written(policy):
    # Consumers hold `verdict_id`s made from this one, so no release may change it.
    assert Policy(Rules(), manifest(), Settings()).id == "default@2a3894"
    same = ["terms.deny = ['a', 'b']", "tuned_for = 'm'\nreview.band = 0\nterms.deny = ['b', 'a']"]
    assert len({policy(text).id for text in same}) == 1
    others = ["", same[0], "terms.allow = ['a', 'b']", "verdicts.text = false", "[queues.a]"]
    ids = {policy(text).id for text in others} | {policy("", manifest(de=0.4)).id}
    assert len(ids) == len(others) + 1


def test_the_manuals_policies_load_and_survive_being_written_again(policy, policy_file):
    examples = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/policy.md").read_text(), re.S)
    assert examples
    for text in examples:
        rules = policy(text, manifest(harms=["threat", "severe", "profanity"])).rules
        assert read_rules(policy_file(as_toml(rules, ["a note"], named=True), "b.toml")) == rules
