"""A setting that an engine can't honour is a lint error."""

import json

import pytest


@pytest.mark.parametrize(
    ("agent", "said"),
    [
        ({"engine": "command"}, "needs `run`"),
        ({"engine": "command", "run": "true", "model": "m"}, "no use for `model`"),
        ({"engine": "command", "run": "true", "tools": {"deny": ["Bash"]}}, "no tools to limit"),
        ({"engine": "claude", "run": "true"}, "no use for `run`"),
        ({"engine": "codex", "max_turns": 3}, "no use for `max_turns`"),
        ({"engine": "codex", "oauth_secret": "T"}, "no use for `oauth_secret`"),
        ({"engine": "codex", "tools": {"deny": ["Bash"]}}, "can only turn off WebSearch"),
        ({"engine": "codex", "tools": {"only": ["Read"]}}, "can only turn off WebSearch"),
        ({"engine": "gemini", "tools": {"deny": ["Edit(src/**)"]}}, "can't apply the rule"),
        ({"engine": "codex", "tools": {"ask": "Bash"}}, "can't stop for approval"),
        ({"engine": "gemini", "tools": {"ask": "Bash"}}, "can't stop for approval"),
        ({"engine": "command", "run": "true", "tools": {"ask": "Bash"}}, "can't stop for approval"),
        ({"tools": {"ask": "npm publish"}}, "would never ask"),
        ({"tools": {"ask": "Bash(npm publish *"}}, "would never ask"),
        ({"tools": {"ask": "Bash(npm *)", "deny": "Bash"}}, "is denied"),
        ({"tools": {"ask": "Write(prod/**)"}}, "Edit(prod/**)"),
        ({"tools": {"ask": "mcp__tracker__close"}}, "none of this routine's connectors"),
    ],
)
def test_refused(user, agent, said):
    user.write(
        {"routines.yaml": json.dumps({"version": 1, "routines": {"a": {"prompt": "Go", "agent": agent}}})}
    )
    assert said in user.routinectl("lint", "routines.yaml", check=1).output


def test_asking_needs_a_transcript(user):
    routine = {"prompt": "Go", "transcript": False, "agent": {"tools": {"ask": "Bash"}}}
    user.write({"routines.yaml": json.dumps({"version": 1, "routines": {"a": routine}})})
    assert "keeps none" in user.routinectl("lint", "routines.yaml", check=1).output
