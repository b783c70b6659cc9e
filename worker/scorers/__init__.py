"""Models: each kind turns texts into logits, and knows nothing of posts or thresholds."""

from worker.errors import needs_extra
from worker.scorers.bundle import Bundle
from worker.scorers.cascade import Cascade
from worker.scorers.cbigru import CBiGRUScorer
from worker.scorers.device import choose_device
from worker.scorers.linear import LinearScorer
from worker.scorers.outputs import output_width
from worker.scorers.scored import Scorer
from worker.settings import Settings


def load_scorer(bundle: Bundle, settings: Settings) -> Scorer:
    """Heavy packages are imported only for the kinds that need them."""
    kind = bundle.manifest.kind
    if kind == "cbigru":
        return CBiGRUScorer.load(bundle, settings)
    if kind == "linear":
        return LinearScorer.load(bundle)
    with needs_extra(f"a {kind} model", "embeddings"):
        from worker.scorers.boosted import Boosted
        from worker.scorers.transformer import load_transformer

        if kind == "transformer":
            return load_transformer(bundle, settings)
        if not bundle.manifest.first_stage:
            return Boosted(bundle, settings).alone()
        first = bundle.first_stage()
        bundle.check_width(output_width(first.manifest.outputs))
        second = Boosted(bundle, settings).after
        return Cascade(load_scorer(first, settings), first.manifest, second, bundle.manifest)


def lanes_for(bundle: Bundle, settings: Settings) -> int:
    """How many slices of a batch are best scored at once.

    Encoders use threads by themselves. On a GPU, one slice is tokenised while another is scored.
    """
    kind = bundle.manifest.kind
    if kind == "cbigru" and choose_device(settings.device) == "cuda":
        return max(settings.threads, 2)
    return settings.threads if kind in ("cbigru", "linear") else 1
