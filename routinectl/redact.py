"""Find and hide known secrets, also in the encodings that tools print them in."""

import json
from base64 import b64encode
from collections.abc import Iterator, Mapping
from urllib.parse import quote, quote_plus

# Hiding "1" or "true" everywhere would wreck logs and block every change.
SHORTEST_SECRET = 8
_URL_SAFE = str.maketrans("+/", "-_")


class Redactor:
    def __init__(self, secrets: Mapping[str, str] | None = None) -> None:
        self._names: dict[str, str] = {}
        for name, value in (secrets or {}).items():
            self.add(name, value)

    def add(self, name: str, value: str) -> None:
        found = self._names | dict.fromkeys(_forms(value.strip()), name)
        # Longest first, so that a secret which contains another is hidden whole.
        self._names = dict(sorted(found.items(), key=lambda item: -len(item[0])))

    def __call__(self, text: str) -> str:
        for form in self._names:
            text = text.replace(form, "***")
        return text

    def find(self, data: bytes) -> str | None:
        """The name of a secret that `data` holds."""
        return next((name for form, name in self._names.items() if form.encode() in data), None)


def _forms(value: str) -> Iterator[str]:
    if len(value) < SHORTEST_SECRET:
        return
    yield from (value, quote(value), quote(value, safe=""), quote_plus(value), json.dumps(value)[1:-1])
    for offset in range(3):
        # Inside longer base64, only the characters that depend on the secret alone are certain.
        padded = b"\0" * offset + value.encode()
        certain = b64encode(padded).decode()[(offset * 4 + 2) // 3 : len(padded) * 4 // 3]
        yield from (certain, certain.translate(_URL_SAFE))
    if "\n" in value:
        # A key file is often printed indented, or a line at a time. Its short lines are structure.
        for line in map(str.strip, value.splitlines()):
            if len(line) >= 32 and not line.startswith("-----"):
                yield line
