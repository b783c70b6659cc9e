"""The choice of device and precision, with a stand-in for the GPU."""

import pytest
import torch

from worker.errors import SettingsError
from worker.scorers import device
from worker.scorers.embeddings.embedder import Embedder
from worker.scorers.embeddings.specs import HubSpec
from worker.settings import Settings


@pytest.fixture(autouse=True)
def _a_gpu_is_reported(monkeypatch):
    monkeypatch.setattr(device, "_has_driver", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    device.choose_device.cache_clear()
    yield
    device.choose_device.cache_clear()


def test_a_gpu_that_computes_is_chosen(monkeypatch):
    monkeypatch.setattr(torch, "ones", lambda size, device: torch.zeros(size))
    assert device.choose_device("auto") == "cuda"


def test_a_gpu_with_no_kernels_is_not_chosen(monkeypatch, caplog):
    def failing(size, device):
        raise RuntimeError("CUDA error: no kernel image is available\nand more lines")

    monkeypatch.setattr(torch, "ones", failing)
    assert device.choose_device("auto") == "cpu"
    assert "no kernel image is available)" in caplog.text
    with pytest.raises(SettingsError, match="no kernel image"):
        device.choose_device("cuda")


@pytest.mark.parametrize(("native", "precision"), [(False, "float32"), (True, "bfloat16")])
def test_on_the_cpu_the_gpu_does_not_decide_the_precision(native, precision, encoder, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native})
    spec = HubSpec(model=str(encoder), precision="bfloat16")
    (loaded,) = Embedder.load([spec], "cased", Settings(device="cpu")).encoders
    assert loaded.spec.precision == precision
