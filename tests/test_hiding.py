"""Words hidden behind fillers, handles and links are read, and ordinary ones are left alone."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from worker.text import Revealer, Vocabulary, read_words, running_text

reveal = Revealer({"you", "are", "an", "idiot", "ass", "ss", "user", "com", "stard", "blöd"})


def read(text):
    return " ".join(read_words(reveal(["", text]), "multilingual").strings()[1])


@pytest.mark.parametrize(
    "hidden",
    [
        *(filler.join(["you", "are", "an", "idiot"]) for filler in "\u3164\uffa0\u115f\u2800"),
        "you are an id\u3164iot",
        "you are an @idiot",
        "@you_are_an_idiot",
        "@you @are @an @Idiot",
        "you are an www.idiot",
        "you are an www.idiot.com",
        "www.you.are.an.idiot",
        "https://you-are-an-idiot.org",
        "you are an id[i](https://example.com/x)ot",
        "you are an id[io](<https://example.com>)t",
        "you are an [id](www.example.com)iot",
        "[you are](https://example.com/a)an idiot",
    ],
)
def test_hidden_words_are_read(hidden):
    assert read(hidden) == "you are an idiot"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("hi @idiot92 @idiot_savant @USER @ann", "hi"),
        ("hi www.idiot.com/books https://example.com https://www.example.org/idiot", "hi"),
        ("hi <:idiot:123456789012345678> <@123456789012345678>", "hi"),
        ("@ss b@stard @blöd", "ass bastard bloed"),
    ],
)
def test_ordinary_handles_and_links_are_dropped(text, words):
    assert read(text) == words


pieces = st.sampled_from([*"@[]()\n .\u3164", "www.", "https://", "idiot", "com", "x"])


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(st.lists(st.lists(pieces, max_size=14).map("".join), max_size=3))
def test_revealing_moves_nothing_and_does_not_depend_on_the_batch(texts):
    assert list(map(len, reveal(texts))) == list(map(len, texts))
    assert list(reveal(texts)) == [reveal([text])[0] for text in texts]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("AÑO ano piç pic sık şık café", "año ano piç pic sık şık cafe"),
        ("такой рот, такой іdіоt", "такои рот такои idiot"),
        ("you сор", "you cop"),
    ],
)
def test_the_multilingual_fold_keeps_what_tells_words_apart(text, words):
    assert read(text) == words


def test_a_marked_letter_does_not_hide_a_word_and_an_unknown_emoji_means_nothing():
    encoded = Vocabulary(["idiot", "🖕"], guessing=True).encode(
        read_words(["ıdıot ⛄ 🖕"], "multilingual")
    )
    assert encoded.ids.values.tolist() == [2, 3]


def test_an_encoder_reads_running_text_with_only_the_disguises_undone():
    texts = ["@ann Du 1d10t, hör auf! S t u p i d, ｆｏｏｌ… ज़रा?", ""]
    assert running_text(texts, "multilingual") == ["Du idiot, hör auf! stupid, fool. ज़रा?", ""]
