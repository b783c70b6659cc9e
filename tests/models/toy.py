"""A task that any model can learn, and recipes that learn it in a second.

One word of a post gives its category, and "you" or "everything" says whether it is targeted.
"""

import json
import random

from click.testing import CliRunner

from worker.cli import main
from worker.settings import PREFIX

FILLER = ["the", "bus", "was", "late", "again", "today", "near", "our", "old", "park", "and", "so"]
MARKERS = {None: "lovely", "HATE": "vermin", "OFFN": "dimwit", "PRFN": "darn"}
TARGETS = {"TIN": "you", "UNT": "everything"}
WORDS = [*FILLER, *MARKERS.values(), *TARGETS.values()]

CBIGRU = """
kind = "cbigru"
preprocessing = "undisguised"
window = 12
dropout = 0
network = { embedding_width = 16, filters = 16, hidden_width = 16, dense_width = 32 }
descent = { epochs = 25, patience = 25, learning_rate = 0.01 }
"""
RECIPES = {
    "cbigru": CBIGRU,
    "linear": """
        kind = "linear"
        preprocessing = "undisguised"
        buckets = 4096
        window = 12
    """,
    "boosted": """
        kind = "boosted"
        preprocessing = "cased"
        window = 60
        encoders = [{ kind = "transformers", model = "ENCODER", layers = 2 }]
        lightgbm = { num_iterations = 60, learning_rate = 0.3, max_depth = 3, min_data_in_leaf = 5 }
    """,
    "fine-tuned": """
        kind = "transformer"
        preprocessing = "cased"
        window = 60
        encoder = { model = "ENCODER" }
        descent = { epochs = 20, patience = 20, learning_rate = 0.002 }
    """,
    "adopted": """
        kind = "transformer"
        preprocessing = "cased"
        window = 60
        encoder = { model = "CLASSIFIER" }
        hof_labels = ["rude", "vile"]
    """,
}


def boosted_on(fine_tuned):
    """The boosted recipe, with a fine-tuned bundle as its encoder."""
    own = f'kind = "bundle", model = "{fine_tuned}"'
    return RECIPES["boosted"].replace('kind = "transformers", model = "ENCODER", layers = 2', own)


def posts(count, seed=0):
    """Half are HOF, spread evenly over categories and targets. No two have the same text."""
    chance, found = random.Random(seed), {}
    while (n := len(found)) < count:
        category = ["HATE", "OFFN", "PRFN"][n // 2 % 3] if n % 2 else None
        target = ["TIN", "UNT"][n // 6 % 2]
        words = [*chance.sample(FILLER, chance.randint(3, 9)), MARKERS[category], TARGETS[target]]
        text = " ".join(chance.sample(words, len(words)))
        labels = {"label": "HOF", "category": category, "target": target}
        found[text] = {"id": str(n), "text": text, "lang": ["en", "de"][n // 12 % 2]} | (
            labels if category else {"label": "NOT", "category": None, "target": None}
        )
    return list(found.values())


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def run(*arguments, **settings):
    """Run the command in this process, which has torch already. Keywords are settings."""
    env = {PREFIX + name.upper(): str(value) for name, value in settings.items()}
    return CliRunner().invoke(main, list(map(str, arguments)), env=env, catch_exceptions=False)


def train(out, recipe, *arguments, **settings):
    """Run `postsieve train` with a recipe that is given as text."""
    file = out.with_name(f"{out.name}.toml")
    file.write_text(recipe)
    return run("train", "--recipe", file, "--out", out, *arguments, **settings)


def succeeded(result):
    assert result.exit_code == 0, result.output
    return result


def refusal(result):
    """The one line that a failed command ends with."""
    assert result.exit_code == 1, result.output
    *_, last = result.output.splitlines()
    assert last.startswith("postsieve: "), result.output
    return last


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def scores(verdicts):
    return [score for verdict in verdicts for score in (verdict.score, *verdict.scores.values())]


def share_right(verdicts, rows, field):
    pairs = [(getattr(v, field), row[field]) for v, row in zip(verdicts, rows, strict=True)]
    known = [found == wanted for found, wanted in pairs if wanted]
    return sum(known) / len(known)
