"""Recipes, data, starting vectors and `--init`."""

import fasttext
import numpy as np
import pytest

from tests.models import toy
from worker import Classifier
from worker.errors import FileError
from worker.inputs import ReadOptions, read_examples
from worker.scorers.bundle import Bundle
from worker.scorers.cbigru import read_tokens
from worker.training.dataset import Dataset
from worker.training.recipe import BUILT_IN, read_recipe

LINEAR = toy.RECIPES["linear"]
BRIEF = toy.CBIGRU.replace("epochs = 25", "epochs = 1")


def embeddings(folder):
    opened = Bundle.open(folder)
    table = opened.weights()["embedding.weight"]
    return dict(zip(read_tokens(opened), table[2:], strict=True))


def starting_from(key, path):
    return f'{BRIEF}vectors = {{ {key} = "{path}", frozen = true }}'


@pytest.mark.parametrize("name", sorted(path.stem for path in BUILT_IN.glob("*.toml")))
def test_a_built_in_recipe_is_not_refused(name):
    assert read_recipe(name) == read_recipe(str(BUILT_IN / f"{name}.toml"))


@pytest.mark.parametrize(
    ("recipe", "named"),
    [
        (LINEAR + "windw = 3", "'windw'"),
        (toy.CBIGRU + "vectors = { epochs = 0 }", "'vectors.epochs'"),
        (LINEAR + "seed = 99999999999", "'seed'"),
        (LINEAR + "strip = '('", "'strip'"),
        ('kind = "forest"', "'kind'"),
        ("kind = ", "not TOML"),
        (LINEAR + 'sources = [{ file = "a.jsonl" }]', "POSTSIEVE_DATA"),
    ],
)
def test_a_wrong_recipe_does_not_go_unexplained(recipe, named, labelled, out):
    assert named in toy.refusal(toy.train(out, recipe, labelled))


def test_an_unknown_recipe_does_not_hide_the_built_in_ones(labelled, out):
    assert "cbigru-paper" in toy.refusal(toy.run("train", labelled, "--recipe", "x", "--out", out))


def test_a_wrong_lightgbm_setting_does_not_go_unexplained(recipes, labelled, out):
    recipe = recipes["boosted"].replace("max_depth = 3", "num_leaves = 1")
    assert "[lightgbm]" in toy.refusal(toy.train(out, recipe, labelled))


def test_one_label_alone_is_not_trained_on(out, tmp_path):
    file = toy.write(tmp_path / "kind.jsonl", toy.posts(40)[::2])
    assert "0 distinct posts are labelled HOF" in toy.refusal(toy.train(out, LINEAR, file))


def test_a_head_with_no_labels_is_not_served(out, tmp_path):
    rows = [row | {"category": None} for row in toy.posts(60)]
    toy.succeeded(toy.train(out, LINEAR, toy.write(tmp_path / "no-b.jsonl", rows)))
    (verdict,) = Classifier.load(out).classify(["you dimwit vermin"])
    assert (verdict.category, verdict.target, list(verdict.scores)) == (None, "TIN", ["TIN"])


def test_copies_of_a_post_do_not_reach_the_split(out, tmp_path, monkeypatch):
    def remembering(rows, *arguments):
        parts.extend(split(rows, *arguments))
        return parts

    parts, split = [], Dataset.split
    monkeypatch.setattr(Dataset, "split", remembering)
    rows = toy.posts(40)
    copies = [row | {"text": f"@ann {row['text'].upper()} https://example.org"} for row in rows]
    toy.succeeded(toy.train(out, BRIEF, toy.write(tmp_path / "twice.jsonl", rows + copies + rows)))
    training, validation = parts
    assert sorted([*training.texts, *validation.texts]) == sorted(row["text"] for row in rows)


def test_a_recipes_sources_are_not_credited_by_their_machine_path(labelled, out):
    data, name = labelled.parents[1], f"{labelled.parent.name}/toy.jsonl"
    toy.succeeded(toy.train(out, f'{LINEAR}sources = [{{ file = "{name}" }}]', data=data))
    assert [(each.name, each.rows) for each in Bundle.open(out).manifest.sources] == [(name, 240)]


def test_a_vec_files_vectors_are_not_lost(labelled, out, tmp_path):
    file = tmp_path / "words.vec"
    file.write_text("3 4\nbus 1 2 3 4 \nzebra 0 0 0 0 \ndarn -1 0.5 0 2 \n")
    toy.succeeded(toy.train(out, starting_from("file", file), labelled))
    found = embeddings(out)
    assert (found["bus"].tolist(), found["darn"].tolist()) == ([1, 2, 3, 4], [-1, 0.5, 0, 2])
    assert 0 < np.abs(found["park"]).max() <= (6 / 4) ** 0.5
    assert tmp_path.name not in (out / "manifest.json").read_text()


def test_a_bin_files_subwords_are_not_ignored(labelled, out, tmp_path):
    corpus, file = tmp_path / "corpus.txt", tmp_path / "words.bin"
    corpus.write_text("the bus was late again today near our old parking\n" * 50)
    model = fasttext.train_unsupervised(str(corpus), dim=8, bucket=500, thread=1, verbose=0)
    model.save_model(str(file))
    toy.succeeded(toy.train(out, starting_from("file", file), labelled))
    for word in "bus", "park":
        np.testing.assert_allclose(embeddings(out)[word], model[word], rtol=1e-3, atol=1e-6)


def test_word_piece_vectors_do_not_lose_the_encoders_geometry(encoder, labelled, out):
    toy.succeeded(toy.train(out, starting_from("encoder", encoder), labelled))
    norms = {word: np.linalg.norm(vector) for word, vector in embeddings(out).items()}
    longest = sorted(norms, key=norms.get)[-6:]
    assert set(longest) == {*toy.MARKERS.values(), *toy.TARGETS.values()}
    assert str(encoder.parent) not in (out / "manifest.json").read_text()


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.vec", "no header\n"), ("a.vec", "1 3\nbus 1\n"), ("a.vec", "1 1\nx 1\n"), ("a.bin", "x")],
)
def test_unusable_vectors_do_not_go_unexplained(name, content, labelled, out, tmp_path):
    (tmp_path / name).write_text(content)
    assert name in toy.refusal(toy.train(out, starting_from("file", tmp_path / name), labelled))


def test_init_neither_ignores_new_labels_nor_forgets_the_shipped_model(out, tmp_path):
    rows = toy.posts(240)
    for row in rows:
        row["text"] = row["text"].replace("dimwit", "zorblat")
    file = toy.write(tmp_path / "own.jsonl", rows)
    toy.succeeded(toy.run("train", file, "--init", "default", "--out", out))
    shipped, adapted = Classifier.load("default"), Classifier.load(out)
    new, old = "you zorblat near our old park", "Du bist so ein dummer Idiot"
    assert [verdict.flagged for verdict in shipped.classify([new, old])] == [False, True]
    assert [verdict.flagged for verdict in adapted.classify([new, old])] == [True, True]
    assert toy.share_right(adapted.classify(rows), rows, "label") >= 0.9
    assert adapted.bundle.manifest.heads == ["A", "B", "C"]
    assert "hi" in adapted.bundle.manifest.languages


def test_init_carries_a_fine_tuned_model_on_and_gives_it_new_heads(
    recipes, labelled, out, tmp_path
):
    start = tmp_path / "start"
    toy.succeeded(toy.train(start, recipes["fine-tuned"] + 'heads = ["A"]', labelled))
    idle = recipes["fine-tuned"].replace("20", "1").replace("0.002", "1e-9")
    toy.succeeded(toy.train(out, idle, labelled, "--init", start))
    adapted, rows = Classifier.load(out), toy.posts(60, seed=1)
    assert toy.share_right(adapted.classify(rows), rows, "label") >= 0.9
    assert adapted.bundle.manifest.heads == ["A", "B", "C"]


def test_fine_tuning_another_kind_is_not_attempted(bundle, labelled, out):
    result = toy.train(out, BRIEF, labelled, "--init", bundle("linear"))
    assert "not a linear model" in toy.refusal(result)


def test_own_label_names_are_not_refused_once_mapped(out, tmp_path):
    codes = {"HATE": "0", "OFFN": "very rude", "PRFN": "very rude", None: "2.0"}
    file = tmp_path / "own.csv"
    lines = [f"{row['text']},{codes[row['category']]}\n" for row in toy.posts(60)]
    file.write_text("tweet,class\n" + "".join(lines))
    assert "--label 2.0=HOF" in toy.refusal(toy.train(out, LINEAR, file))
    flags = "--label", "0=HATE", "--label", "Very Rude=offn", "--label", "2=NOT"
    toy.succeeded(toy.train(out, LINEAR, file, *flags))
    verdicts = Classifier.load(out).classify(["vermin", "darn", "lovely"])
    assert [verdict.category for verdict in verdicts] == ["HATE", "OFFN", None]
    assert "60 labelled" in toy.succeeded(toy.run("evaluate", file, "--model", out, *flags)).stdout


def test_own_names_are_not_ignored_in_a_category_column_or_for_empty_cells(tmp_path):
    file = tmp_path / "own.csv"
    file.write_text("text,label,category\na b,1,sexism\nc d,,\ne f,-1,\n")
    names = {"sexism": "HATE", "": "NOT"}
    with pytest.raises(FileError, match="line 4"):
        list(read_examples(file, ReadOptions(label_names=names)))
    examples = read_examples(file, ReadOptions(label_names=names | {"-1": "NOT"}))
    found = [(each.label, each.category) for each in examples]
    assert found == [("HOF", "HATE"), ("NOT", None), ("NOT", None)]


@pytest.mark.parametrize("pair", ["rude", "HOF", "rude=maybe"])
def test_a_malformed_label_flag_is_not_accepted(pair, labelled, out):
    result = toy.train(out, LINEAR, labelled, "--label", pair)
    assert result.exit_code == 2
    assert "=HOF or =NOT" in result.stderr


def test_posts_of_only_unknown_emoji_do_not_derail_training(recipes, out, tmp_path):
    rows = toy.posts(240) + [{"text": chr(0x1F400 + n), "label": "NOT"} for n in range(60)]
    file = toy.write(tmp_path / "emoji.jsonl", rows)
    toy.succeeded(toy.train(out, recipes["cbigru"] + "buckets = 64", file))
    unseen = toy.posts(40, seed=1)
    assert toy.share_right(Classifier.load(out).classify(unseen), unseen, "label") > 0.9
