import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.tokenize import TweetTokenizer

from worker.inputs import read_examples
from worker.text import Vocabulary, clean, grams_of, read_words, spell
from worker.text.tokens import tokenise

seeded = settings(derandomize=True, database=None, deadline=None)


@pytest.mark.parametrize(
    ("recipe", "text", "tokens"),
    [
        ("cbigru-paper", "Tea &amp; CAKE 😀  https://t.co/x", "tea & cake"),
        ("cbigru-paper", "@Ann well-known and/or #Tag don't", "@ann well known and or #tag don't"),
        ("cbigru-paper", "नमस्ते दुनिया।", "नमस्ते दुनिया ।"),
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


def test_tweet_tokens_know_the_word_that_they_came_from():
    words = read_words(["Well-known 😀 tea!", "", "x"], "cbigru-paper")
    assert words.strings() == [["well", "known", "tea", "!"], [], ["x"]]
    assert words.texts.values.tolist() == [[0, 10], [0, 10], [13, 17], [13, 17], [0, 1]]


@seeded
@given(st.lists(st.text("abह😀", min_size=1, max_size=9), max_size=6), st.sampled_from([2, 3]))
def test_each_n_gram_and_word_has_a_bucket_of_its_own(words, shortest):
    def grams(word):
        marked = f" {word} "
        sizes = {*range(shortest, 6), len(marked)}
        spans = sorted((n, n + size) for size in sizes for n in range(len(marked) - size + 1))
        return [marked[start:end] for start, end in spans]

    expected = [gram for word in words for gram in grams(word)]
    buckets = grams_of(spell(words), shortest=shortest, buckets=2**31 - 1).values.tolist()
    assert len(set(zip(expected, buckets, strict=True))) == len(set(expected)) == len(set(buckets))


def test_the_hash_that_bundles_depend_on_does_not_change():
    assert grams_of(spell(["ab"]), shortest=3, buckets=1000).values.tolist() == [649, 606, 262]


KNOWN = [
    "you",
    "are",
    "an",
    "idiot",
    "slut",
    *(f"w{n}" for n in range(200)),
    "merkel",
    "hasser",
    "har",
    "shit",
]


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("you idiot", "you idiot"),
        ("iddiooot s1ut", "idiot slut"),
        ("id**t id*io*t s**t anidiot", "idiot idiot slut an idiot"),
        ("#YouAreAnIdiot", "you are an idiot"),
        ("Merkelhasser", "merkel hasser"),
        ("Harshit zzz", "?harshit ?zz"),
    ],
)
def test_a_word_is_known_or_misspelt_or_a_compound_or_else_unseen(text, read):
    encoded = Vocabulary(KNOWN, guessing=True).encode(read_words(["are", text], "undisguised"))
    names = ["", "", *KNOWN, *(f"?{word}" for word in encoded.unseen.strings())]
    assert [names[n] for n in encoded.ids.values[encoded.ids.starts[1] :]] == read.split()


def test_without_guessing_only_the_exact_word_is_known():
    encoded = Vocabulary(KNOWN, guessing=False).encode(
        read_words(["idiot idioot youare"], "undisguised")
    )
    assert encoded.unseen.strings() == ["idioot", "youare"]
