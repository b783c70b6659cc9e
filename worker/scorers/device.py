"""Choose between CPU and GPU without importing torch on a machine that has no GPU."""

import shutil
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from worker.errors import MissingExtraError, SettingsError
from worker.settings import Device, Settings


def choose_device(wanted: Device) -> Literal["cpu", "cuda"]:
    if wanted == "cpu" or (wanted == "auto" and not (_has_driver() and find_spec("torch"))):
        return "cpu"
    if not find_spec("torch"):
        raise MissingExtraError("POSTSIEVE_DEVICE=cuda", "gpu")
    import torch

    if torch.cuda.is_available():
        return "cuda"
    if wanted == "cuda":
        raise SettingsError(
            "POSTSIEVE_DEVICE=cuda, but torch finds no GPU: check nvidia-smi, or set it to cpu"
        )
    return "cpu"


def _has_driver() -> bool:
    return Path("/proc/driver/nvidia").exists() or shutil.which("nvidia-smi") is not None


def prepare_torch(settings: Settings) -> Literal["cpu", "cuda"]:
    """Hold torch to `POSTSIEVE_THREADS`, and name the device to use."""
    import torch

    torch.set_num_threads(settings.threads)
    return choose_device(settings.device)
