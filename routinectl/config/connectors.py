"""MCP servers, from routines.yaml or by name from .mcp.json."""

import json
import re
import shlex
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from routinectl.config.files import read_text
from routinectl.config.hints import did_you_mean
from routinectl.config.schema import normalize, schema
from routinectl.config.types import Connector
from routinectl.config.validate import conforms
from routinectl.errors import ConfigError

MCP_FILE = ".mcp.json"
PLACEHOLDER = re.compile(r"\$\{([^}]*)\}")
_REDEFINE = "Define it under `connectors` in routines.yaml instead."


def _shape() -> Any:
    return schema()["properties"]["connectors"]["additionalProperties"]


def connector(name: str, written: Mapping[str, Any]) -> Connector:
    """From a value that fits the schema. Raises ConfigError."""
    kind, others = ("url", ("secrets", "env")) if "url" in written else ("run", ("token_secret", "headers"))
    for key in others:
        if key in written:
            raise ConfigError(f"`{key}` has no effect on a connector with `{kind}`.", "Remove it.")
    data = normalize(written, _shape())
    headers, run = data["headers"], data["run"]
    if data["token_secret"]:
        headers["Authorization"] = f"Bearer ${{{data['token_secret']}}}"
    env = data["env"] | {secret: f"${{{secret}}}" for secret in data["secrets"]}
    if isinstance(written.get("run"), str):
        try:
            run = tuple(shlex.split(run[0]))
        except ValueError as error:
            raise ConfigError(f"`run` can't be split: {error}.", "Write it as a list.") from None
    if kind == "run" and not any(run[:1]):
        raise ConfigError("`run` names no command.", "Write one, such as [npx, some-server].")
    if any(PLACEHOLDER.search(text) for text in (data["url"] or "", *run)):
        raise ConfigError(
            f"${{...}} is not filled in within `{kind}`.", "Pass secrets in `headers` or `env`."
        )
    secrets = [secret for text in (*headers.values(), *env.values()) for secret in PLACEHOLDER.findall(text)]
    rule = _shape()["properties"]["token_secret"]
    if not all(conforms(secret, rule) for secret in secrets):
        raise ConfigError("${...} must hold a secret's name and nothing else.", rule["patternErrorMessage"])
    return Connector(name, data["url"], headers, run, env, tuple(dict.fromkeys(secrets)))


class McpFile:
    """Read only when a routine names a connector that routines.yaml lacks."""

    def __init__(self, root: Path) -> None:
        self._root = root

    @cached_property
    def _servers(self) -> Mapping[str, Any]:
        if not (self._root / MCP_FILE).exists():
            return {}
        try:
            return dict(json.loads(read_text(self._root, MCP_FILE))["mcpServers"])
        except json.JSONDecodeError as error:
            raise ConfigError(f"{MCP_FILE} is not valid JSON: {error}.", "Correct it.") from None
        except (KeyError, TypeError, ValueError, RecursionError):
            raise ConfigError(f"{MCP_FILE} has no `mcpServers` map.", "Put its servers in one.") from None

    def connector(self, name: str, others: Collection[str]) -> Connector:
        if name not in self._servers:
            hint = did_you_mean(name, [*others, *self._servers])
            raise ConfigError(
                f"No connector is named `{name}`.", hint or f"Define it under `connectors`, or in {MCP_FILE}."
            )
        written = _translate(self._servers[name])
        if written is None or not conforms({name: written}, schema()["properties"]["connectors"]):
            message = f"`{name}` in {MCP_FILE} is not a plain `http` or `stdio` server with a plain name."
            raise ConfigError(message, _REDEFINE)
        try:
            return connector(name, written)
        except ConfigError as error:
            raise ConfigError(f"`{name}` in {MCP_FILE}: {error.message}", error.hint) from None


def _translate(server: Any) -> dict[str, Any] | None:
    match server:
        case {"type": kind} if kind not in ("http", "streamable-http", "stdio"):
            return None
        case {"url": url}:
            return {"url": url, "headers": server.get("headers", {})}
        case {"command": command} if isinstance(arguments := server.get("args", []), list):
            return {"run": [command, *arguments], "env": server.get("env", {})}
    return None
