"""Choose between CPU and GPU, without importing torch on a machine that has no GPU."""

import logging
import shutil
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from worker.errors import MissingExtraError, SettingsError
from worker.settings import Device, Settings

log = logging.getLogger(__name__)


@cache
def choose_device(wanted: Device) -> Literal["cpu", "cuda"]:
    """Return the device for `POSTSIEVE_DEVICE`. `auto` takes a GPU only if torch can run on it."""
    if wanted == "cpu" or (wanted == "auto" and not (_has_driver() and find_spec("torch"))):
        return "cpu"
    if not find_spec("torch"):
        raise MissingExtraError("POSTSIEVE_DEVICE=cuda", "gpu")
    if not (fault := _gpu_fault()):
        return "cuda"
    if wanted == "cuda":
        raise SettingsError(f"POSTSIEVE_DEVICE=cuda, but {fault}, or set it to cpu")
    log.warning("using the CPU, because %s", fault)
    return "cpu"


def prepare_torch(settings: Settings) -> Literal["cpu", "cuda"]:
    """Hold torch to `POSTSIEVE_THREADS`, and return the device to use."""
    import torch

    torch.set_num_threads(settings.threads)
    return choose_device(settings.device)


def _has_driver() -> bool:
    return Path("/proc/driver/nvidia").exists() or shutil.which("nvidia-smi") is not None


def _gpu_fault() -> str | None:
    """Say why the GPU cannot be used, and what to do; None if it can."""
    import torch

    if not torch.cuda.is_available():
        return "torch finds no GPU: check nvidia-smi"
    try:
        # A GPU counts as available even if this build of torch has no kernels for it.
        torch.ones(2, device="cuda").sum().item()
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        return f"torch cannot run on the GPU ({cause}): install a build that supports it"
    return None
