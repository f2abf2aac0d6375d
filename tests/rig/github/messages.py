"""HTTP requests and responses, as the stand-in's handlers and its log see them."""

import base64
import json
from dataclasses import dataclass, field
from email.message import Message


@dataclass
class Request:
    method: str
    path: str  # without /api/v3
    query: dict[str, str]
    headers: Message = field(repr=False)
    body: bytes = field(repr=False)
    login: str | None = None
    status: int | None = None  # None until answered, and for a dropped connection

    @property
    def json(self):
        return json.loads(self.body) if self.body else None

    @property
    def credential(self):
        scheme, _, value = self.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "basic":
            user, _, password = base64.b64decode(value).decode().partition(":")
            return password or user
        return value

    @property
    def is_push(self):
        # Before a large push, git probes with an empty command list.
        return self.path.endswith("/git-receive-pack") and self.body != b"0000"

    @property
    def is_write(self):
        reads = ("/graphql", "/git-upload-pack", "/git-receive-pack")
        return self.is_push or (self.method not in ("GET", "HEAD") and not self.path.endswith(reads))


@dataclass
class Response:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def json(cls, status, value):
        return cls(status, json.dumps(value).encode(), {"Content-Type": "application/json; charset=utf-8"})

    @classmethod
    def error(cls, status, message, errors=()):
        details = {"errors": errors} if errors else {}
        return cls.json(status, {"message": message, **details, "status": str(status)})
