"""Words that several problems share."""

from collections.abc import Collection
from difflib import get_close_matches


def did_you_mean(word: str, choices: Collection[str]) -> str:
    """A question that names the closest choice, or nothing when none is close."""
    spellings = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word.lower()[:100], spellings, n=1, cutoff=0.7)
    return f"Did you mean `{spellings[close[0]]}`?" if close else ""


def either(choices: Collection[str]) -> str:
    *others, last = (f"`{choice}`" for choice in choices)
    return f"{', '.join(others)} or {last}" if others else last
