"""How recipes and manifests name an encoder. A manifest's always has its revision."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt


class HubSpec(BaseModel):
    """A Hugging Face model, by its name or its folder."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: Literal["transformers"] = "transformers"
    model: str
    revision: str | None = Field(None, description="A commit; for a folder, a hash of its files.")
    model_type: str | None = Field(None, description="For an old model whose config names none.")
    depth: PositiveInt | None = Field(None, description="Use only so many of its lowest layers.")
    pooling: Literal["mean", "cls", "pooler"] = "mean"
    layers: PositiveInt = Field(1, description="How many of the last layers are averaged.")
    precision: Literal["float32", "bfloat16"] = "float32"


class LaserSpec(BaseModel):
    """LASER, from the files in `POSTSIEVE_LASER_DIR`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: Literal["laser"]
    revision: str | None = Field(None, description="A hash of its files.")
    lang: str = Field("en", description="Whose rules its tokeniser follows.")


EncoderSpec = Annotated[HubSpec | LaserSpec, Field(discriminator="kind")]
