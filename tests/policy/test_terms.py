import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from worker.policy.terms import TermLists


def found(text, deny, allow=()):
    return [text[span["start"] : span["end"]] for span in TermLists(allow, deny).denied(text)]


@pytest.mark.parametrize(
    ("term", "text", "matches"),
    [
        ("rat", "RAT! A pirate's rats, @a_rat", ["RAT", "rat"]),
        ("go home", "İ said: Go,\n home. go away home", ["Go,\n home"]),
        ("Scheiße", "SCHEISSE", ["SCHEISSE"]),
        ("blöd", "so blo\u0308d", ["blo\u0308d"]),
        ("कम", "कमीना कमी कम।", ["कम"]),
        ("कमीना", "वह कमीना है, कमीनापन", ["कमीना"]),
        ("🐀", "you🐀🐀", ["🐀", "🐀"]),
        ("☠\ufe0f", "☠", ["☠"]),
        ("#rat", "a rat, #rats and #Rat", ["Rat"]),
        ("c++", "vitamin c, or C++", ["C"]),
        ("1488", "14880 1488", ["1488"]),
    ],
)
def test_a_deny_term_matches_whole_words_in_any_case(term, text, matches):
    assert found(text, [term]) == matches


@pytest.mark.parametrize(
    ("term", "text", "matches"),
    [
        (
            "傻逼",
            "你这个傻逼快滚，傻 逼，傻\u3164逼，傻\u0307逼",
            ["傻逼", "傻 逼", "傻\u3164逼", "傻\u0307逼"],
        ),
        ("傻逼", "他很傻，逼得我没办法", []),
        ("傻B", "你是傻b吗", ["傻b"]),
        ("idiot", "你是idiot吗，是1d10t吧", ["idiot", "1d10t"]),
        ("死ね", "お前なんか死ねばいい", ["死ね"]),
        ("バカ", "このバカが、ﾊﾞｶめ、ハカに行く", ["バカ", "ﾊﾞｶ"]),
        ("ハカ", "このバカが", []),
        ("ควาย", "ไอ้ควายโง่ ไอ้ควาาาายเอ๊ย", ["ควาย", "ควาาาาย"]),
        ("กู", "เงินกู้ของกูเอง", ["กู"]),
        ("كلب", "يا كـــلـب يا كَلْب يا كللللب كلبة", ["كـــلـب", "كَلْب", "كللللب"]),
        ("كـلب", "يا كلب", ["كلب"]),
    ],
)
def test_a_deny_term_matches_in_running_text_of_any_script(term, text, matches):
    assert found(text, [term]) == matches


@pytest.mark.parametrize(
    ("term", "same", "other"),
    [
        ("piç", ["PİÇ", "p1ç", "p.i.ç", "piiiç", "píç", "pic\u0327", "pi&ccedil;"], ["pic", "píc"]),
        ("pic\u0327", ["piç", "p1ç"], ["pic", "p1c"]),
        ("coño", ["COÑO", "c0ño"], ["cono", "cóno"]),
        ("mamá", ["mámá"], ["mama", "máma"]),
        ("røv", ["RØV", "r.ø.v"], ["rov"]),
        ("göt", ["GÖT", "goet"], ["got"]),
        ("amcık", ["AMCIK"], []),
    ],
)
def test_a_terms_own_accents_count(term, same, other):
    assert [text for text in same + other if found(f"a {text} here", [term])] == same


ENGLAND, SCOTLAND = (
    "🏴" + "".join(chr(0xE0000 + ord(c)) for c in f"gb{n}\x7f") for n in ["eng", "sct"]
)


@pytest.mark.parametrize(
    ("flag", "others"),
    [("🇮🇱", "🇫🇮🇱🇹"), ("🇮🇱", "🇫🇮 🇱🇹"), (ENGLAND, SCOTLAND + "🏴"), ("🏳️\u200d🌈", "🏳️ 🌈")],
)
def test_a_flag_matches_only_itself(flag, others):
    assert found(others, [flag]) == []
    assert found(others + flag + others, [flag]) == [flag]


def test_a_post_full_of_deny_terms_has_bounded_evidence():
    evidence = TermLists([], ["🖕"]).denied("🖕" * 30_000)
    assert [span["start"] for span in evidence] == list(range(20))
    assert sum(span["weight"] for span in evidence) == pytest.approx(1)


@pytest.mark.parametrize(
    "disguise",
    ["1d10t", "i.d.i.o.t", "id\u200biot", "іdіоt", "ｉｄｉｏｔ", "idiOOoot", "ídiot", "idiöt"],
)
def test_a_disguise_does_not_hide_a_deny_term(disguise):
    assert found(f"you, {disguise}! idiotic", ["idiot"]) == [disguise]


@pytest.mark.parametrize(
    "text",
    ["@idiot", "@1d10t", "www.1d10t.com", "you\u3164idiot", "id\u3164iot", "id[i](http://a.b)ot"],
)
def test_a_handle_a_link_or_a_filler_does_not_hide_a_deny_term(text):
    assert len(found(text, ["idiot"])) == 1


def test_undoing_disguises_invents_no_match():
    assert found("a good, sooo good rat as big as that", ["god", "a$$", "rat 🐀", "@bob big"]) == []


def test_an_allowed_term_excuses_only_the_deny_terms_inside_it():
    assert found("Rat Pack fans: a rat", ["rat"], ["rat pack"]) == ["rat"]
    assert found("kill yourself", ["kill yourself"], ["kill"]) == ["kill yourself"]
    assert found("หีบใบนี้ หีเอ๊ย", ["หี"], ["หีบ"]) == ["หี"]
    assert found("a b c", ["a b", "b c", "b"]) == ["a b c"]


def test_an_allowed_term_is_not_cut_out_of_a_word_by_an_invisible_character():
    assert TermLists(["hole"], []).masked("ass\u200bhole hole") == "ass\u200bhole     "


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.lists(st.text(max_size=5) | st.sampled_from([" rat ", " İß ", " कम "])).map("".join))
def test_masking_blanks_the_allowed_words_and_moves_nothing(text):
    lists = TermLists(["rat", "İß", "कम"], [])
    masked = lists.masked(text)
    assert all(after in (before, " ") for before, after in zip(text, masked, strict=True))
    assert not {"rat", "İß", "कम"} & set(masked.split(" "))


@pytest.mark.parametrize(
    ("term", "text"),
    [("piç", "piçççç"), ("şerefsiz", "ŞŞŞerefsiz"), ("négro", "néééégro"), ("сука", "суууука")],
)
def test_a_stretched_letter_matches_whatever_its_accent_or_script(term, text):
    assert found(text, [term]) == [text]


@pytest.mark.parametrize(
    "text",
    [
        "piç http://a.b/&#" + "9" * 5000 + "; kurusu",
        "piç http://a.b/" + "&eacute;" * 12_000 + " kurusu",
        "piç" + "\u0301" * 49_000 + "\u0316" * 49_000 + " kurusu",
    ],
    ids=["a number too long for int", "entities", "marks"],
)
def test_padding_inside_an_accented_term_neither_hides_it_nor_raises(text):
    assert found(text, ["piç kurusu"]) == [text]


def test_an_allowed_term_never_clears_the_rest_of_a_post(under):
    texts = ["the bus was vermin", "the bus was vermin dimwit", "VERMIN"]
    assert [each.flagged for each in under("").classify(texts)] == [True, True, True]
    verdicts = under("terms.allow = ['vermin']").classify(texts)
    assert [each.text for each in verdicts] == texts
    assert verdicts[0].score == under("").classify(["the bus was"])[0].score
    assert [each.flagged for each in verdicts[1:]] == [True, False]


def test_a_deny_term_among_thousands_flags_at_any_score_and_is_the_evidence(under):
    terms = json.dumps(["old park", *(f"word{n}" for n in range(5000))])
    denied, passed = under(f"terms.deny = {terms}").classify(["lovely Old Park", "lovely park"])
    assert denied.score < denied.threshold
    assert (denied.label, denied.reason, denied.queues) == ("HOF", "deny_term", ["posts.flagged"])
    assert denied.evidence == [{"start": 7, "end": 15, "weight": 1}]
    assert not passed.flagged


def test_a_post_that_only_a_term_flagged_has_no_category(under):
    everywhere = "terms.deny = ['park']\nqueues.any.categories = ['HATE', 'OFFN', 'PRFN']"
    kind, rude = under(everywhere).classify(["lovely park", "you vermin vermin park"])
    assert (kind.reason, kind.category, kind.target) == ("deny_term", None, None)
    assert (rude.reason, rude.category, rude.target) == ("deny_term", "HATE", "TIN")
    assert (len(kind.queues), len(rude.queues)) == (1, 2)


def test_withheld_text_is_nowhere_in_a_verdict(under):
    post = {"text": "you vermin", "html": "<p>you vermin</p>", "tenant": 7}
    [bare] = under("verdicts.text = false\nterms.deny = ['vermin']").classify([post])
    [kept] = under("verdicts = { text = false, meta = ['tenant', 'absent'] }").classify([post])
    assert (bare.flagged, bare.text, bare.meta, kept.meta) == (True, None, {}, {"tenant": 7})
    assert b"vermin" not in bare.to_json() + kept.to_json()


@pytest.mark.parametrize(
    ("term", "text", "matches"),
    [
        ("idiot*", "Idiot, IDIOTIC, an idiom, nonidiot", ["Idiot", "IDIOTIC"]),
        ("idiot*", "1d10ts and іdіоtеn", ["1d10ts", "іdіоtеn"]),
        ("go home*", "go homewards, going home, homes", ["go homewards"]),
        ("blöd*", "Blödmann, blodig", ["Blödmann"]),
        ("कमीन*", "कमीनापन कमी", ["कमीनापन"]),
        ("#rat*", "rats #ratty", ["ratty"]),
    ],
)
def test_a_wildcard_stands_for_the_rest_of_the_last_word(term, text, matches):
    assert found(text, [term, "rat race", "blö"]) == matches


def test_a_wildcard_spares_an_allowed_word():
    assert found("assist asshat", ["ass*"], allow=["assist"]) == ["asshat"]


def test_a_term_of_one_language_counts_where_that_is_declared_or_detected(under):
    german = "Das ist doch wirklich alles ein großer Mist, was ihr hier heute macht."
    english = "There was a thick mist over the river when we walked home this morning."
    posts = [german, {"text": german, "lang": "en"}, english, {"text": english, "lang": "de-AT"}]
    verdicts = under("terms.languages.de.deny = ['mist*']").classify(posts)
    assert [each.reason == "deny_term" for each in verdicts] == [True, True, False, True]


def test_a_withheld_author_is_not_left_in_meta(under):
    post = {"text": "vermin", "author": "ann", "profile": "/u/ann", "tenant": 7}
    [bare] = under("verdicts.author = false").classify([post])
    [named] = under("verdicts = { author = false, meta = ['tenant'] }").classify([post])
    assert (bare.text, bare.author, bare.meta) == ("vermin", None, {})
    assert (named.author, named.meta) == (None, {"tenant": 7})
