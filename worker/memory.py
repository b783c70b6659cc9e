"""Keep Python's garbage collector out of the way of scoring."""

import atexit
import gc


def freeze_gc() -> None:
    """Exempt every existing object from garbage collection, and collect less often.

    Call it once the model has loaded, since what exists by then lives as long as the process.
    """
    gc.freeze()
    gc.set_threshold(50_000)
    # Without this, torch's compiled parts report every frozen object as a leak at exit.
    atexit.register(gc.unfreeze)


def collect_frozen() -> None:
    """Free what was frozen and is no longer in use, such as a model that has been replaced."""
    if gc.get_freeze_count():
        gc.unfreeze()
        gc.collect()
        gc.freeze()
