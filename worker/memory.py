"""Keep Python's garbage collector out of the way of scoring."""

import atexit
import gc


def settle() -> None:
    """Call once the model has loaded. What is there by then lives for good, and is not walked."""
    gc.freeze()
    gc.set_threshold(50_000)
    # Or torch's compiled parts report everything that was frozen as a leak.
    atexit.register(gc.unfreeze)
