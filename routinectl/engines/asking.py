"""How Claude Code asks for permission: a request on its stdout, and an answer on its stdin.

Its `defer` hook would miss sub-agents and parallel calls, and with hooks on, the agent could add one that
allows everything. This way its own `ask` rules do the matching, and a call with no answer never runs.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from routinectl.engines.types import parse
from routinectl.errors import RoutineError

FLAGS = ("--input-format=stream-json", "--permission-prompt-tool=stdio")
# Its stdin is closed at the end of the turn, and what ran on in the background could not ask.
ENV = {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"}
INTERRUPT = json.dumps({"type": "control_request", "request_id": "stop", "request": {"subtype": "interrupt"}})


@dataclass(frozen=True)
class Call:
    id: str
    tool: str
    input: Mapping[str, Any]
    by_rule: bool  # otherwise the CLI has a doubt of its own, which always means no

    @property
    def effect(self) -> Mapping[str, Any]:
        """Its input without a command's caption, which does nothing and could mislead."""
        return {k: v for k, v in self.input.items() if (self.tool, k) != ("Bash", "description")}


def opening(prompt: str) -> str:
    return json.dumps({"type": "user", "message": {"role": "user", "content": prompt}})


def ends_turn(line: str) -> bool:
    return (parse(line) or {}).get("type") == "result"


def call_in(line: str, rules: Sequence[str]) -> Call | None:
    match parse(line):
        case {
            "type": "control_request",
            "request_id": str(number),
            "request": {"subtype": "can_use_tool", "tool_name": str(tool), "input": dict(given)} as request,
        }:
            why = request.get("decision_reason_type")
            # Of a command with several doubtful parts, it does not say whether a rule matched one.
            in_part = why == "subcommandResults" and any(_may_match(rule, given) for rule in rules)
            return Call(number, tool, given, why == "rule" or "matched_ask_rule" in request or in_part)
    return None


def answer(call: Call, refusal: str | None) -> str:
    said: dict[str, object] = {"behavior": "allow", "updatedInput": call.input}
    if refusal:
        said = {"behavior": "deny", "message": refusal}
    response = {"subtype": "success", "request_id": call.id, "response": said}
    return json.dumps({"type": "control_response", "response": response})


def session_path(session: bytes) -> str:
    """Where to put a kept session under HOME. The CLI adds to it only if it is named after its id."""
    named = re.search(rb'"sessionId":"([0-9a-f-]{36})"', session)
    if not named:
        raise RoutineError("the saved conversation is not one that Claude Code wrote")
    return f".claude/projects/earlier/{named[1].decode()}.jsonl"


def _may_match(rule: str, given: Mapping[str, Any]) -> bool:
    tool, _, pattern = rule.partition("(")
    return tool == "Bash" and all(word in str(given.get("command")) for word in re.findall(r"\w+", pattern))
