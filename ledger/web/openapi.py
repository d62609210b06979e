"""The OpenAPI document, from the signatures of the methods."""

from functools import cache
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter

from ledger.service.roles import METHODS, SERVED
from ledger.service.signatures import LONGEST_WAIT, MOST_ITEMS, signature_of

_FAILURES = {
    "401": "No valid token",
    "403": "The token's role may not do this, or the request claims another name",
    "404": "No such run",
    "409": "It conflicts with what is recorded, names the wrong round, or is not cleared",
    "413": "The request is too large",
    "422": "Other bad input",
    "503": "The ledger is unavailable",
}
_ABOUT = (
    "Each route is the method of that name in the Python library. `by`, and a reviewer's `reviewer_agent_id`, are the "
    f"token's name, and may be left out. A list has up to {MOST_ITEMS:,} items, and a wait up to {LONGEST_WAIT} s."
)
_FAILURE = {
    "type": "object",
    "required": ["error", "message"],
    "properties": {
        "error": {"type": "string"},
        "message": {"type": "string"},
        "reasons": {"type": "array", "items": {"type": "string"}},
    },
}


def _holding(schema: object) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}


@cache
def document() -> dict[str, Any]:
    adapters: list[Any] = [(name, "validation", TypeAdapter(signature_of(name).arguments)) for name in SERVED]
    adapters += [(name, "serialization", TypeAdapter(signature_of(name).returns)) for name in SERVED]
    schemas, shared = TypeAdapter.json_schemas(adapters, ref_template="#/components/schemas/{model}")
    models = shared["$defs"]
    for title, schema in models.items():
        schema["title"] = title  # One model can have a schema for requests and another for answers.
        if "required" in schema and (
            title.endswith("Arguments") or title in ("ReviewDecision", "ReviewDecision-Input")
        ):
            schema["required"] = [name for name in schema["required"] if name not in ("by", "reviewer_agent_id")]
    review = models["SubmitReviewArguments"]
    review["required"].remove("decision")
    review["properties"]["answer"] = {"description": "In place of decision: a model's own answer, as text or JSON."}
    review["properties"]["reviewer_agent_id"] = {"type": "string", "description": "Whose answer that is."}
    # A replay keeps the stored rows, and gives them out as events.
    del models["Record"], models["Replay"]["properties"]["records"]
    models["Replay"]["properties"]["events"] = models["Explanation"]["properties"]["later"] | {"title": "Events"}
    models["Replay"]["required"] = list(models["Replay"]["properties"])
    failures = {
        code: {"description": text, **_holding({"$ref": "#/components/schemas/Failure"})}
        for code, text in _FAILURES.items()
    }

    def operation(name: str) -> dict[str, Any]:
        roles = [role for role, methods in METHODS.items() if name in methods]
        return {
            "operationId": name,
            "description": f"{signature_of(name).description}\n\nRoles: {', '.join(roles)}.",
            "x-roles": roles,
            "requestBody": {"required": True, **_holding(schemas[name, "validation"])},
            "responses": {"200": {"description": "The result", **_holding(schemas[name, "serialization"])}, **failures},
        }

    return {
        "openapi": "3.1.0",
        "info": {"title": "review-ledger", "version": version("review-ledger"), "description": _ABOUT},
        "security": [{"token": []}],
        "paths": {f"/api/v1/{name}": {"post": operation(name)} for name in SERVED},
        "components": {
            "schemas": models | {"Failure": _FAILURE},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
