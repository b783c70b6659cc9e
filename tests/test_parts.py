"""How posts are cut into sentences and parts, and that the worst part speaks for the post."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from worker.scorers.manifest import Parts
from worker.scorers.passages import PassageScorer
from worker.text import Slices, split_sentences

seeded = settings(derandomize=True, database=None, deadline=None)
LEADERS = np.array([0, 0, 2])


@pytest.mark.parametrize(
    "sentences",
    [
        ["Go away. ", "Now!? ", "Yes"],
        ["No space.", "Here"],
        ["It costs 3.50 today"],
        ["a line\n", "another"],
        ["चुप रहो। ", "ठीक है"],
        ["see https://example.com/a.b now"],
        ["Nice. 🌸 ", "Next"],
        ["you 🐒 there"],
        ["go home ", "🌸🌸🌸🌸 ", "and rest"],
        ["la la la la la ", "go home ", "ho ho ho ho ho ho"],
        ["it is so so so so good"],
        ["... ", "what"],
        [""],
    ],
)
def test_sentences_end_at_stops_line_breaks_and_rows_of_emoji_or_of_one_word(sentences):
    assert split_sentences(["first", "".join(sentences)]) == [["first"], sentences]


def scorer(forward, **parts):
    def logits(passages):
        return np.array([forward(each) for each in passages], np.float32)

    return PassageScorer(logits, "none", Parts(**parts), LEADERS)


def diluted(passage):
    """A model that kind words can talk round. Column 1 says how long the part was."""
    kind = passage.count("kind")
    return [3 * passage.count("bad") - 1 - 2 * kind, len(passage), 5 * ("spam" in passage) - kind]


def test_each_output_takes_its_own_worst_part_and_a_child_its_parents():
    scored = scorer(diluted).score(["kind kind. bad. kind. spam here.", ""])
    assert scored.logits.tolist() == [[2, len("bad."), 5], [-np.inf, 0, -np.inf]]
    assert scored.worst_passages(np.array([0])) == ["bad."]


def test_what_takes_two_sentences_to_say_is_found_among_many():
    text = "kind. " * 50 + "bad. bad. " + "kind. " * 50
    assert scorer(diluted, window=40).score([text]).logits[0, 0] == 5
    assert scorer(diluted, window=40, run=1).score([text]).logits[0, 0] == 2


def test_abuse_inside_an_endless_sentence_is_read_with_little_around_it():
    text = "kind and " * 50 + "bad bad" + " and kind" * 50
    assert scorer(diluted, window=64).score([text]).logits[0, 0] >= 3


def test_without_sentences_a_post_is_read_whole():
    assert scorer(diluted, sentences=False).score(["bad. kind."]).logits[0, 0] == 0


sentence = st.lists(st.sampled_from(["kind", "bad", "so"]), min_size=1, max_size=12).map(" ".join)


@seeded
@given(st.lists(sentence, min_size=1, max_size=8), st.integers(10, 80))
def test_a_post_is_at_least_as_bad_as_each_of_its_sentences(sentences, window):
    sentences = [f"{each}." for each in sentences]
    logits = scorer(diluted, window=window).score([" ".join(sentences), *sentences]).logits
    assert logits[0, 0] >= logits[1:, 0].max()


@seeded
@given(st.lists(st.integers(1, 400), max_size=6), st.integers(1, 60))
def test_windows_cover_each_span_and_stay_inside_it(lengths, width):
    owners = np.repeat(np.arange(len(lengths)), lengths)
    spans = Slices.ending(owners, np.cumsum(lengths, dtype=np.int64))
    windows, sources = spans.windows(width, width - width // 2)
    members, positions = windows.members()
    assert windows.lengths.tolist() == [min(lengths[each], width) for each in sources]
    assert set(positions.tolist()) == set(range(len(owners)))
    assert (owners[positions] == sources[members]).all()
