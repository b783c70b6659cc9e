"""The paths of Perspective's methods, and the document from which Google's clients learn them."""

from typing import Any

ANALYZE, SUGGEST_SCORE = "/v1alpha1/comments:analyze", "/v1alpha1/comments:suggestscore"
BATCH = "/batch"

_MESSAGES = {ANALYZE: "AnalyzeComment", SUGGEST_SCORE: "SuggestCommentScore"}


def discovery_document(root_url: str) -> dict[str, Any]:
    methods, schemas = {}, {}
    for path, message in _MESSAGES.items():
        name, request, response = path.partition(":")[2], f"{message}Request", f"{message}Response"
        methods[name] = {
            "id": f"commentanalyzer.comments.{name}",
            "httpMethod": "POST",
            "path": path.removeprefix("/"),
            "parameters": {},
            "parameterOrder": [],
            "request": {"$ref": request},
            "response": {"$ref": response},
        }
        for schema in request, response:
            schemas[schema] = {"id": schema, "type": "object", "properties": {}}
    return {
        "kind": "discovery#restDescription",
        "discoveryVersion": "v1",
        "name": "commentanalyzer",
        "version": "v1alpha1",
        "rootUrl": root_url,
        "baseUrl": root_url,
        "servicePath": "",
        "batchPath": BATCH.removeprefix("/"),
        "parameters": {"key": {"type": "string", "location": "query"}},
        "schemas": schemas,
        "resources": {"comments": {"methods": methods}},
    }
