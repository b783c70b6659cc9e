"""Models: each kind turns texts into logits, and knows nothing of posts or thresholds."""

from worker.errors import needs_extra
from worker.scorers.bundle import Bundle
from worker.scorers.cascade import Cascade, SecondStage
from worker.scorers.cbigru import CBiGRUScorer
from worker.scorers.correction import CorrectedScorer
from worker.scorers.device import choose_device
from worker.scorers.linear import LinearScorer
from worker.scorers.outputs import leading_columns, output_width
from worker.scorers.passages import PassageScorer
from worker.scorers.scored import Scorer
from worker.settings import Settings


def load_scorer(bundle: Bundle, settings: Settings) -> Scorer:
    """Heavy packages are imported only for the kinds that need them."""
    if bundle.manifest.correction:
        return CorrectedScorer(load_scorer(bundle.uncorrected, settings), bundle)
    kind = bundle.manifest.kind
    if kind == "cbigru":
        return CBiGRUScorer.load(bundle, settings)
    if kind == "linear":
        return LinearScorer.load(bundle)
    if kind == "quantised":
        return _load_quantised(bundle, settings)
    with needs_extra(f"a {kind} model", "embeddings"):
        from worker.scorers.boosted import Boosted
        from worker.scorers.transformer import load_transformer

        if kind == "transformer":
            return load_transformer(bundle, settings)
        if not bundle.manifest.first_stage:
            return Boosted(bundle, settings).alone()
        return _cascade(bundle, Boosted(bundle, settings).after, settings)


def _load_quantised(bundle: Bundle, settings: Settings) -> Scorer:
    from worker.scorers.quantised import QuantisedEncoder

    encoder, manifest = QuantisedEncoder.load(bundle), bundle.manifest
    if manifest.first_stage:
        return _cascade(bundle, lambda passages, _: encoder.predict(passages), settings)
    bundle.check_width(encoder.predict([""]).shape[1])
    leaders = leading_columns(manifest.outputs)
    return PassageScorer(encoder.predict, manifest.preprocessing, manifest.parts, leaders)


def _cascade(bundle: Bundle, second: SecondStage, settings: Settings) -> Cascade:
    first = bundle.first_stage()
    bundle.check_width(output_width(first.manifest.outputs))
    return Cascade(load_scorer(first, settings), first.manifest, second, bundle.manifest)


def lanes_for(bundle: Bundle, settings: Settings) -> int:
    """How many slices of a batch are best scored at once.

    Encoders in torch use threads by themselves. On a GPU, one slice is tokenised while another is
    scored.
    """
    kind = bundle.manifest.kind
    if kind == "cbigru" and choose_device(settings.device) == "cuda":
        return max(settings.threads, 2)
    return settings.threads if kind in ("cbigru", "linear", "quantised") else 1
