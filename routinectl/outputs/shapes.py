"""Pieces of the report's JSON Schema."""

from typing import Any

TEXT: dict[str, Any] = {"type": "string", "pattern": r"\S"}
NUMBER: dict[str, Any] = {"type": "integer", "minimum": 1}


def record(properties: dict[str, Any], *required: str) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


def list_of(item: dict[str, Any], most: int) -> dict[str, Any]:
    return {"type": "array", "items": item, "maxItems": most}
