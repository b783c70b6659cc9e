"""Models: each kind turns texts into logits, and knows nothing of posts or thresholds."""

from worker.errors import needs_extra
from worker.scorers.bundle import Bundle
from worker.scorers.cbigru import CBiGRUScorer
from worker.scorers.linear import LinearScorer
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
        if kind == "boosted":
            from worker.scorers.boosted import load_boosted

            return load_boosted(bundle, settings)
        from worker.scorers.transformer import load_transformer

        return load_transformer(bundle, settings)
