"""Fire tokens. Each is a file named by its hash, so a revocation holds from the next request on."""

import fcntl
import json
from dataclasses import asdict, dataclass
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from secrets import token_urlsafe

from routinectl.errors import RoutineError
from routinectl.views.runs import iso

MOST_PER_ROUTINE = 10
_LONGEST_LABEL = 60


@dataclass(frozen=True)
class Token:
    id: str  # the start of its hash
    routine: str
    label: str
    created: str


@dataclass(frozen=True)
class Tokens:
    private: Path  # this clone's private folder

    @property
    def _folder(self) -> Path:
        return self.private / "tokens"

    def create(self, routine: str, label: str, now: datetime) -> tuple[Token, str]:
        """Also the secret, which is kept nowhere."""
        if len(label) > _LONGEST_LABEL or not label.isprintable():
            raise RoutineError(f"A label is one line of up to {_LONGEST_LABEL} characters.")
        secret = f"rctl_{token_urlsafe(32)}"
        file = self._file(secret)
        token = Token(file.stem[:8], routine, label, iso(now))
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self._folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if len(self.of(routine)) >= MOST_PER_ROUTINE:
                hint = "`routinectl token list` shows them, and `routinectl token revoke ID` ends one."
                raise RoutineError(f"{routine} has {MOST_PER_ROUTINE} tokens, which is the most.", hint)
            draft = self._folder / "draft"
            draft.write_text(json.dumps(asdict(token)))
            draft.replace(file)
        return token, secret

    def of(self, routine: str | None) -> list[Token]:
        """Those of one routine, or of all."""
        tokens = filter(None, map(_read, self._folder.glob("*.json")))
        wanted = (token for token in tokens if routine in (None, token.routine))
        return sorted(wanted, key=lambda token: (token.routine, token.created, token.id))

    def revoke(self, token_id: str) -> Token:
        for file in self._folder.glob("*.json"):
            if (token := _read(file)) and token.id == token_id:
                file.unlink(missing_ok=True)
                return token
        raise RoutineError("No token has that id.", "`routinectl token list` shows the ids.")

    def check(self, routine: str, secret: str) -> Token | None:
        token = _read(self._file(secret))
        return token if token and token.routine == routine else None

    def _file(self, secret: str) -> Path:
        return self._folder / f"{sha256(secret.encode()).hexdigest()}.json"


def _read(file: Path) -> Token | None:
    try:
        return Token(**json.loads(file.read_bytes()))
    except FileNotFoundError:
        return None
