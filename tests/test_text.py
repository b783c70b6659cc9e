import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.tokenize import TweetTokenizer

from worker.inputs import read_examples
from worker.text import UNKNOWN, Vocabulary, Windows, clean, tokenise, vocabulary

seeded = settings(derandomize=True, database=None, deadline=None)


@pytest.mark.parametrize(
    ("recipe", "text", "tokens"),
    [
        ("cbigru-paper", "Tea &amp; CAKE 😀  https://t.co/x", "tea & cake"),
        ("cbigru-paper", "@Ann well-known and/or #Tag don't", "@ann well known and or #tag don't"),
        ("cbigru-paper", "नमस्ते दुनिया।", "नमस्ते दुनिया ।"),
        ("social", "@Ann SOOOO gro\u200bß #tag_line 👍🏽!!!!", "soo gross tag line 👍 ! !"),
        ("social", "https://t.co/x,idiot http://a.b/cगधा", ", idiot गधा"),
        ("social", "ﷺ", "ﷺ"),
        ("social", "ｗｉｄｅ don’t 1000", "wide don't 1000"),
    ],
)
def test_token_recipes_do_not_change(recipe, text, tokens):
    assert tokenise(text, recipe) == tokens.split()


@pytest.mark.parametrize(
    ("recipe", "cleaned"),
    [
        ("hatemonitors-paper", "@ann paid number, &amp; left!"),
        ("cased", "paid 1,200.50, & left!"),
        ("none", "@Ann paid 1,200.50, &amp; left! http://x.y/1"),
    ],
)
def test_sentence_recipes_do_not_change(recipe, cleaned):
    assert clean("@Ann  paid 1,200.50,\n&amp; left! http://x.y/1", recipe) == cleaned


def test_word_by_word_is_tweet_tokenizer_on_whole_posts(data_dir):
    whole = TweetTokenizer(match_phone_numbers=False).tokenize
    files = data_dir.glob("research/hasoc2019/*-test.jsonl")
    texts = [example.post.text for file in files for example in read_examples(file)]

    def plainly(text):
        tokens = whole(clean(text, "cbigru-paper"))
        return " ".join(tokens).replace("/", " ").replace("-", " ").split()

    # The rest hold an ellipsis with spaces in it, or a word of over 64 characters.
    assert np.mean([tokenise(text, "cbigru-paper") == plainly(text) for text in texts]) > 0.98


@seeded
@given(st.lists(st.text("ab .-😀\n"), max_size=5))
def test_remembered_words_give_the_ids_of_their_tokens(texts):
    known = ["ab", "a", ".", "😀"]
    encoded = Vocabulary(known, "social").encode(texts)
    for text, start, end in zip(texts, encoded.starts, encoded.ends, strict=True):
        ids = [known.index(t) + 2 if t in known else UNKNOWN for t in tokenise(text, "social")]
        assert encoded.values[start:end].tolist() == ids


def test_the_memory_of_words_is_bounded(monkeypatch):
    monkeypatch.setattr(vocabulary, "_REMEMBERED_WORDS", 10)
    table = vocabulary.TokenTable("social", lambda _: b"1", np.uint8)
    assert table.encode([" ".join(map(str, range(95)))]).lengths.tolist() == [95]
    assert len(table) <= 10


@seeded
@given(st.lists(st.integers(0, 400), max_size=6), st.integers(1, 60))
def test_windows_cover_every_text_and_the_worst_one_speaks(lengths, width):
    texts = [[(text, n) for n in range(length)] for text, length in enumerate(lengths)]
    windows = Windows(lengths, width)
    pieces = windows.of_strings(texts)
    assert all(0 < len(piece) <= width for piece in pieces)
    assert {item for piece in pieces for item in piece} == {item for t in texts for item in t}
    logits = np.array([[piece[-1][1], piece[0][0]] for piece in pieces], np.float32).reshape(-1, 2)
    expected = [[length - 1, n] if length else [-np.inf, 0] for n, length in enumerate(lengths)]
    assert windows.worst(logits).tolist() == expected
