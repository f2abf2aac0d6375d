"""The schema, and the one spelling that it gives to values which can be written several ways."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

from routinectl.config.document import Decimal, Integer, as_text

Schema = dict[str, Any]


def schema_text() -> str:
    return files("routinectl.config").joinpath("routines.schema.json").read_text(encoding="utf-8")


@cache
def schema() -> Schema:
    """With each `$ref` filled in: following them would be most of the cost of validation."""
    written = json.loads(schema_text())
    definitions = written.pop("$defs")
    del written["$schema"]

    def inline(node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        base = definition(node["$ref"]) if "$ref" in node else {}
        return base | {key: inline(value) for key, value in node.items() if key != "$ref"}

    @cache
    def definition(ref: str) -> Any:
        name = ref.rpartition("/")[2]
        return inline(definitions[name]) | {"title": name}

    return dict(inline(written))


def normalize(value: Any, shape: Schema) -> Any:
    """A valid value with its defaults, None for other absent keys, tuples for lists, and text as typed."""
    if "else" in shape and not isinstance(value, list):  # one value in place of a list
        value = [] if value is None else [value]
    if isinstance(value, list):
        return tuple(normalize(item, shape["items"]) for item in value)
    if shape.get("title") in ("step", "service"):
        return _plain(value)
    if isinstance(value, dict):
        if "properties" not in shape:
            return {key: normalize(item, shape["additionalProperties"]) for key, item in value.items()}
        return {
            key: normalize(value.get(key, part.get("default")), part)
            if key in value or "default" in part
            else None
            for key, part in shape["properties"].items()
        }
    return as_text(value) if "string" in shape.get("type", ()) else _number(value, shape)


def _number(value: Any, shape: Schema) -> Any:
    kind = shape.get("type", ())
    return int(value) if "integer" in kind else float(value) if "number" in kind else value


def _plain(value: Any) -> Any:
    """What Actions will read, in built-in types. A number that would print differently becomes text."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, Integer | Decimal):
        return int(value) if isinstance(value, Integer) and str(value) == value.written else value.written
    return value
