"""Keep an agent's text as text on GitHub."""

import re
from collections.abc import Callable

LONGEST_BODY = 60_000  # GitHub takes 65,536; the rest is room for the marker and the footer
LONGEST_TITLE = 120
MOST_MENTIONS = 3

_BREAK = "\u200b"
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
_CODE = re.compile(r"(^```[^`\n]*\n.*?^```$|(?<![`\\])`[^`\n]+`(?!`))", re.MULTILINE | re.DOTALL)
_MENTION = re.compile(
    r"(?<![A-Za-z0-9])(@|&#0*64;|&#x0*40;|&commat;)([a-z0-9][\w-]*(/[\w-]+)?)", re.IGNORECASE
)
_CLOSING = re.compile(
    r"(?<![a-z])(close[sd]?|fix(?:e[sd])?|resolve[sd]?)[\s:*_`]*+"
    r"(?=\[?(#\d+|gh-\d+|[\w.-]{1,100}/[\w.-]{1,100}#\d+|https?://[^\s/]+/[\w.-]+/[\w.-]+/(?:issues|pull)/\d+))",
    re.IGNORECASE,
)


def inert(text: str, may_close: int | None = None, mentions: int = MOST_MENTIONS) -> str:
    """Markdown that pings no crowd, hides nothing and closes no issue but `may_close`."""
    text = _UNPRINTABLE.sub("", text).replace("<!-- routinectl", f"<!--{_BREAK} routinectl")
    text = _CLOSING.sub(lambda m: m[0] if m[2] == f"#{may_close}" else f"{m[0].rstrip()} issue ", text)
    mentioned: set[str] = set()

    def mention(found: re.Match[str]) -> str:
        if not found[3] and len(mentioned) < mentions:
            mentioned.add(found[2].lower())
        return found[0] if found[2].lower() in mentioned else f"@{_BREAK}{found[2]}"

    return _outside_code(text, lambda prose: _MENTION.sub(mention, prose).replace("<!--", "&lt;!--"))


def cut(text: str, limit: int, whole: str = "") -> str:
    """At most about `limit` characters. `whole` is where the rest can be read."""
    kept = text[:limit]
    if len(re.findall(r"^```", kept, re.MULTILINE)) % 2:
        kept += "\n```"
    if len(text) <= limit:
        return kept
    return f"{kept}\n\n… cut here. The whole text is in {whole or 'the result of the run'}."


def _outside_code(text: str, change: Callable[[str], str]) -> str:
    return "".join(part if index % 2 else change(part) for index, part in enumerate(_CODE.split(text)))
