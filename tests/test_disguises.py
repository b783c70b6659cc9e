"""The `undisguised` preprocessing. Bundles depend on it, so these outputs never change."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from worker.text import read_words, undisguise

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=400)


def read(text):
    return " ".join(word for word, _, _ in undisguise(text))


@pytest.mark.parametrize(
    "disguised",
    [
        *["id\u200bi\u00ado\u2060t", "i\u0336d\u0336i\u0336o\u0336t", "ídîòt", "\u202eidiot"],
        *["ｉｄｉｏｔ", "𝐢𝐝𝐢𝐨𝐭", "ⓘⓓⓘⓞⓣ", "🅸🅳🅸🅾🆃", "ɪᴅɪᴏᴛ", "іdіоt", "ІDІОТ", "ιdιοt"],
        *["1d10t", "1d107", "id!ot"],
        *["i d i o t", "i.d.i.o.t", "i-d-i-o-t", "i_d_i_o_t", "i*d*i*o*t", "1 d 1 0 t"],
        *["id**io**t", "id~~io~~t", "id||io||t", "id<b>io</b>t", "id[i]io[/i]t", "&#105;diot"],
    ],
)
def test_a_disguise_is_undone(disguised):
    assert read(f"such an {disguised}, really") == "such an idiot really"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("455 at 14:55, A55 100k covid19 $5 1 3 3 7", "455 at 14 55 a55 100k covid19 $5 1 3 3 7"),
        ("@ann @sshole a$$ ann@b.org", "asshole ass annab . org"),
        ("1st 4th 10am 1di0t 5hit", "1st 4th 10am idiot shit"),
        ('bïtch www.fool <b x="a fool"> @sshat', "bitch ww . fool b x a fool asshat"),
        ("㏂" * 3, "a . ma . ma . m"),
        ("f*ck f*** note* he'll", "f*ck f** note he ll"),
        ("SOOOO GROß!!!? 1000", "soo gross ! 1000"),
        ("schwül schwu\u0308l schwul", "schwuel schwuel schwul"),
        ("क्\u200dया ह\u200bरा\u200cमी ज़रा ज़रा हूँ।", "क्या हरामी जरा जरा हूं ."),
        ("👨\u200d👩\u200d👧ok🖕🏽", "👨 👩 👧 ok 🖕"),
        ("https://t.co/x,idiot http://a.b/cगधा awww.so www.a.b", "idiot गधा aww . so"),
        ("<you idiot> <fool>", "you idiot fool"),
        ("b l ö d e r S-c-h-e-i-ß", "bloeder scheiss"),
        ("you a f.o.o.l, y o u  a r e", "you a fool you are"),
    ],
)
def test_what_is_no_disguise_comes_to_no_harm(text, words):
    assert read(text) == words


def test_offsets_are_code_points_of_the_original():
    text = "😀 &amp; @ann <b>s t u</b>pid ｉd\u200biot"
    assert [text[start:end] for _, start, end in undisguise(text)][-1] == "ｉd\u200biot"
    assert undisguise(text)[0] == ("😀", 0, 1)


tricky = st.text("ab1 .*!@$<>/&;#\n\u200bﷺ㏂½😀ä") | st.text(st.characters(exclude_categories=()))


@seeded
@given(st.lists(tricky, max_size=4))
def test_any_text_is_read_alike_alone_and_in_company(texts):
    alone = [undisguise(text) for text in texts]
    assert read_words(texts, "undisguised").strings() == [[w for w, _, _ in own] for own in alone]
    for text, words in zip(texts, alone, strict=True):
        assert all(word and 0 <= start < end <= len(text) for word, start, end in words)
        assert [start for _, start, _ in words] == sorted(start for _, start, _ in words)
