"""Generates the files in schema/ from the wire types: `python -m memd.schema FOLDER`."""

import inspect
import json
import sys
from pathlib import Path
from typing import Any

import msgspec

from memd.methods.table import AGENT_METHODS, OWNER_METHODS
from memd_client.connection import result_type
from memd_client.version import __version__
from memd_client.wire import shapes

_NOTIFICATIONS = {"nudge": shapes.Nudge, "review.added": shapes.ReviewItem}


def documents() -> dict[str, str]:
    """Return the text of each schema file, by file name."""
    made = {"memory.schema.json": _note_schema(), "openrpc.json": _openrpc()}
    return {name: json.dumps(document, indent=2) + "\n" for name, document in made.items()}


def _note_schema() -> dict[str, Any]:
    note = msgspec.json.schema(shapes.Note)["$defs"]["Note"]
    note["properties"]["updated"]["format"] = "date-time"
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, **note, "additionalProperties": False}


def _openrpc() -> dict[str, Any]:
    requests = [*AGENT_METHODS, *OWNER_METHODS]
    types = [*requests, *map(result_type, requests), *_NOTIFICATIONS.values()]
    refs, schemas = msgspec.json.schema_components(
        types, ref_template="#/components/schemas/{name}"
    )
    ref_of = dict(zip(types, refs, strict=True))
    methods = [
        {
            "name": request.method,
            "description": inspect.getdoc(request),
            "x-socket": "owner" if request in OWNER_METHODS else "both",
            "paramStructure": "by-name",
            "params": _params(schemas.pop(request.__name__)),
            "result": {"name": "result", "schema": ref_of[result_type(request)]},
        }
        for request in requests
    ]
    return {
        "openrpc": "1.3.2",
        "info": {"title": "memd", "version": __version__},
        "methods": methods,
        "x-notifications": {name: ref_of[shape] for name, shape in _NOTIFICATIONS.items()},
        "components": {"schemas": schemas},
    }


def _params(request: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {"name": name, "required": name in request["required"], "schema": schema}
        for name, schema in request["properties"].items()
    ]


if __name__ == "__main__":
    for name, text in documents().items():
        Path(sys.argv[1], name).write_text(text)
