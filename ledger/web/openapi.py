"""The OpenAPI document, from the signatures of the methods."""

from collections.abc import Generator, Iterator
from functools import cache
from importlib.metadata import version
from typing import Any, get_args, get_origin

from pydantic import TypeAdapter

from ledger.protocol.events.kinds import RecordedEvent
from ledger.service.roles import METHODS, SERVED
from ledger.service.signatures import signature_of

MOST_ITEMS = 1000  # in a list of runs or of events
LONGEST_WAIT = 60  # seconds

_FAILURES = {
    "401": "No valid token",
    "403": "The token's role may not do this, or the request claims another name",
    "404": "No such run",
    "409": "It conflicts with what is recorded, or names the wrong round",
    "413": "The request is too large",
    "422": "Other bad input",
    "503": "The database is unavailable",
}
_ABOUT = (
    "Each route is the method of that name in the Python library. `by`, and a reviewer's `reviewer_agent_id`, are the "
    f"token's name, and may be left out. A list has up to {MOST_ITEMS:,} items, and a wait up to {LONGEST_WAIT} s."
)
_FAILURE = {
    "type": "object",
    "required": ["error", "message"],
    "properties": {"error": {"type": "string"}, "message": {"type": "string"}},
}


def _result(name: str) -> Any:
    returns = signature_of(name).returns
    if get_origin(returns) in (Iterator, Generator):
        item = RecordedEvent if name == "consume" else get_args(returns)[0]
        return list[item]  # type: ignore[valid-type]
    return returns


def _holding(schema: object) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}


@cache
def document() -> dict[str, Any]:
    adapters: list[Any] = [(name, "validation", TypeAdapter(signature_of(name).arguments)) for name in SERVED]
    adapters += [(name, "serialization", TypeAdapter(_result(name))) for name in SERVED]
    schemas, shared = TypeAdapter.json_schemas(adapters, ref_template="#/components/schemas/{model}")
    models = shared["$defs"]
    for title, schema in models.items():
        if "required" in schema and (title.endswith("Arguments") or title == "ReviewDecision"):
            schema["required"] = [name for name in schema["required"] if name not in ("by", "reviewer_agent_id")]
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
