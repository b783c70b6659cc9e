"""Turn a fine-tuned bundle into a quantised one, which is served with no torch and no download."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

import torch

from worker.errors import SettingsError
from worker.scorers import load_scorer
from worker.scorers.bundle import Bundle
from worker.scorers.outputs import column_numbers, leading_columns
from worker.scorers.passages import PassageScorer
from worker.scorers.quantised import GRAPH, TOKENIZER, QuantisedEncoder
from worker.scorers.transformer import FineTuned, fine_tuned
from worker.text import running_text
from worker.training.job import Fitted, Job
from worker.training.onnx_graph import bert_graph
from worker.training.recipe import QuantisedRecipe

_LONGEST = 128  # tokens


def fit(recipe: QuantisedRecipe, job: Job) -> Fitted:
    """Nothing is learnt. The rows choose the word pieces to keep, and some of them calibrate."""
    source = Bundle.open(recipe.encoder)
    if source.manifest.kind != "transformer" or source.manifest.hof_labels:
        raise SettingsError(f"'{recipe.encoder}' is not a fine-tuned model: train one first")
    outputs = job.first_stage.manifest.outputs if job.first_stage else job.outputs
    if lacking := {each.name for each in outputs} - {each.name for each in source.manifest.outputs}:
        raise SettingsError(
            f"'{recipe.encoder}' has no output '{min(lacking)}': train it with that"
        )
    network = fine_tuned(source)
    for weight in network.head.parameters():
        weight.data = weight.data[column_numbers(outputs, source.manifest.outputs)]

    texts = running_text(job.rows.texts.tolist(), recipe.preprocessing)
    files = quantise(network, _commonest_pieces(network, texts, recipe.max_vocabulary))
    encoder = QuantisedEncoder(files[GRAPH], files[TOKENIZER])
    _, held_out = job.rows.split(recipe.validation_share, recipe.seed)
    posts = held_out.texts.tolist()
    parts, leaders = recipe.parts, leading_columns(outputs)
    logits = (
        PassageScorer(encoder.predict, recipe.preprocessing, parts, leaders).score(posts).logits
    )
    if job.first_stage and recipe.first_stage:
        first = load_scorer(job.first_stage, job.settings).score(posts).logits
        logits = recipe.first_stage.blend(first, logits)
    return Fitted(files, held_out, logits[:, column_numbers(job.outputs, outputs)])


def quantise(network: FineTuned, pieces: Sequence[int] | None = None) -> dict[str, bytes]:
    """Return a quantised bundle's files, with only these word pieces, or with all of them."""
    hub, config = network.encoder, network.encoder.model.config
    plain = config.model_type == "bert" and config.hidden_act == "gelu"
    if not plain or (hub.spec.pooling, hub.spec.layers) != ("mean", 1):
        raise SettingsError(
            f"'{hub.spec.model}' cannot be quantised: use a BERT, with the mean of its last layer"
        )
    longest = min(_LONGEST, config.max_position_embeddings)
    tokenizer = hub.tokenizer.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.enable_truncation(longest)
    fields = json.loads(tokenizer.to_str())
    pieces = pieces or list(range(tokenizer.get_vocab_size()))
    _keep_pieces(fields, pieces)
    with torch.no_grad():
        graph = bert_graph(hub.model, network.head, pieces, longest)
    compact = json.dumps(fields, ensure_ascii=False, separators=(",", ":"))
    return {GRAPH: graph, TOKENIZER: compact.encode()}


def _commonest_pieces(network: FineTuned, texts: list[str], most: int) -> list[int]:
    """Return ids in order. The lowest ones are always kept, so that special tokens keep theirs."""
    tokenizer = network.encoder.tokenizer
    counts = Counter(piece for ids in network.encoder.token_ids(texts) for piece in ids)
    special = range(max(tokenizer.unk_token_id, *tokenizer("")["input_ids"]) + 1)
    # With every letter of the common pieces, a word that lacks its own can still be spelt.
    common = [piece for piece, _ in counts.most_common(most)]
    letters = set("".join(tokenizer.convert_ids_to_tokens(common)))
    spelling = (n for text, n in tokenizer.get_vocab().items() if text.lstrip("#") in letters)
    return sorted({*special, *common, *spelling})


def _keep_pieces(tokenizer: dict[str, Any], pieces: Sequence[int]) -> None:
    """Change a tokeniser's JSON so that it has only `pieces`, numbered anew in their order."""
    numbers = {old: new for new, old in enumerate(pieces)}
    model = tokenizer["model"]
    if model["type"] == "Unigram":
        model["vocab"] = [
            (text, round(odds, 3)) for text, odds in map(model["vocab"].__getitem__, pieces)
        ]
    else:
        model["vocab"] = {text: numbers[n] for text, n in model["vocab"].items() if n in numbers}
    # A post that spells out a special token is only text.
    tokenizer["added_tokens"] = []
