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
    ],
)
def test_refused(user, agent, said):
    user.write(
        {"routines.yaml": json.dumps({"version": 1, "routines": {"a": {"prompt": "Go", "agent": agent}}})}
    )
    assert said in user.routinectl("lint", "routines.yaml", check=1).output
