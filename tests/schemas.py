"""The JSON Schemas in schemas/, from the pydantic models. `make schemas` writes them."""

import json
from pathlib import Path

from pydantic import TypeAdapter

from worker.policy import Rules
from worker.records import Decision, Post, Verdict
from worker.scorers.manifest import Manifest
from worker.training.recipe import Recipe

FOLDER = Path(__file__).parents[1] / "schemas"


def generated():
    post = Post.model_json_schema()
    # On the wire, an optional field of any type is accepted: it never costs a post its verdict.
    for name, field in post["properties"].items():
        if name != "text":
            post["properties"][name] = {"description": field["description"]}
    schemas = {
        "post": post,
        "verdict": Verdict.model_json_schema(mode="serialization"),
        "decision": Decision.model_json_schema(),
        "manifest": Manifest.model_json_schema(),
        "policy": Rules.model_json_schema(),
        "recipe": TypeAdapter(Recipe).json_schema(),
    }
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        FOLDER / f"{name}.schema.json": json.dumps(dialect | schema, indent=2) + "\n"
        for name, schema in schemas.items()
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
