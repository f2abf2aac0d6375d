"""Find and hide known secrets, also in the encodings that tools print them in."""

import json
import re
from base64 import b64encode
from collections.abc import Iterator, Mapping
from urllib.parse import quote, quote_plus

# Hiding "1" or "true" everywhere would wreck logs and block every change.
SHORTEST_SECRET = 8
_UNSEEN = r"\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069"
CONTROL = re.compile(rf"\x1b\[[0-9;?]*[A-Za-z]|[{_UNSEEN}]")
# What may land inside a secret and leave it readable: grep's colours, or the line breaks of `base64`.
_BREAK = re.compile(rf"{CONTROL.pattern}|\n")
_URL_SAFE = str.maketrans("+/", "-_")
_BASE64_LINE = re.compile(r"(?<![\w+/])[\w+/]{12,76}(?![\w+/])", re.ASCII)


class Redactor:
    def __init__(self, secrets: Mapping[str, str] | None = None) -> None:
        self._names: dict[str, str] = {}
        self._encoded = ""  # every secret's base64
        for name, value in (secrets or {}).items():
            self.add(name, value)

    def add(self, name: str, value: str) -> None:
        forms = filter(None, (_BREAK.sub("", form) for form in _forms(value.strip())))
        self._encoded += " ".join(["", *(_base64(value.strip(), offset) for offset in range(3))])
        found = self._names | dict.fromkeys(forms, name)
        # Longest first, so that a secret which contains another is hidden whole.
        self._names = dict(sorted(found.items(), key=lambda item: -len(item[0])))

    def __call__(self, text: str) -> str:
        unbroken = _BREAK.sub("", text)
        for form in self._names:
            if form in unbroken:
                text = re.sub(f"(?:{_BREAK.pattern})*+".join(map(re.escape, form)), "***", text)
            text = text.replace(form, "***")  # its first letter may have looked like the end of a colour
        return _BASE64_LINE.sub(self._hide_wrapped, text) if self._names else text

    def _hide_wrapped(self, line: re.Match[str]) -> str:
        """A log gets wrapped base64 a line at a time, and each line starts or ends with its part."""
        return "***" if line[0][:12] in self._encoded or line[0][-12:] in self._encoded else line[0]

    def find(self, data: bytes) -> str | None:
        """The name of a secret that `data` holds."""
        unbroken = data.translate(None, b"\r\n")
        return next((name for form, name in self._names.items() if form.encode() in unbroken), None)


def without_logins(text: str) -> str:
    """`text` without the user, password and query of any address in it."""
    return re.sub(r"(://[^\s?]*)\?[^\s\"'<,|]*", r"\1", re.sub(r"://[^/\s]*@", "://", text))


def _forms(value: str) -> Iterator[str]:
    if len(value) < SHORTEST_SECRET:
        return
    yield from (value, quote(value), quote(value, safe=""), quote_plus(value), json.dumps(value)[1:-1])
    for offset in range(3):
        encoded = _base64(value, offset)
        yield from (encoded, encoded.translate(_URL_SAFE))
    # A log gets one line at a time, and a key file is often printed indented. Short lines are structure.
    for line in map(str.strip, value.splitlines()):
        if len(line) >= 32 and not line.startswith("-----"):
            yield line


def _base64(value: str, offset: int) -> str:
    """Inside longer base64, only the characters that depend on the secret alone are certain."""
    padded = b"\0" * offset + value.encode()
    return b64encode(padded).decode()[(offset * 4 + 2) // 3 : len(padded) * 4 // 3]
