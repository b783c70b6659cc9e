"""C-BiGRU's dimensions."""

from typing import Self

from pydantic import BaseModel, ConfigDict, PositiveInt

from worker.scorers.bundle import Weights

KERNEL_SIZES = (2, 3, 4, 5)
TAPS = tuple((n, tap) for n, size in enumerate(KERNEL_SIZES) for tap in range(size))


def left_reach(kernel_size: int) -> int:
    """How many earlier tokens a same-length convolution sees."""
    return (kernel_size - 1) // 2


class Shape(BaseModel):
    """The defaults are the paper's."""

    model_config = ConfigDict(extra="forbid")

    embedding_width: PositiveInt = 300
    filters: PositiveInt = 128
    hidden_width: PositiveInt = 64
    dense_width: PositiveInt = 32

    @classmethod
    def of(cls, weights: Weights) -> Self:
        filters, embedding_width, _ = weights["convolutions.0.weight"].shape
        return cls(
            embedding_width=embedding_width,
            filters=filters,
            hidden_width=weights["onward.weight_hh_l0"].shape[1],
            dense_width=len(weights["dense.bias"]),
        )
