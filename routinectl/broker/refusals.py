"""Tells a rejected key and a provider's limit from its other errors."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

from routinectl.broker.providers.common import fields
from routinectl.broker.types import Refusal
from routinectl.log import one_line

# Google answers a bad key with 400, and so does Anthropic a spending limit.
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key (not valid|expired)")
_LIMIT = re.compile(
    r"rate_limit_(error|exceeded)|insufficient_quota|API usage limits|credit balance is too low"
)
_DELAY = re.compile(r"(?:retryDelay\W+|(?:try again|retry) in )((?:[0-9.]+(?:ms|s|m|h))+)", re.IGNORECASE)
_DATE = re.compile(r"regain access on (\S+) at (\S+) UTC")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def refusal(status: int, headers: Mapping[str, str], error: object, now: datetime) -> Refusal | None:
    """`error` is the reply's JSON, or its text."""
    text = str(error)
    said = next((str(value) for name, value in fields(error) if name == "message"), text)
    message = one_line(f"HTTP {status}: {said}" if status >= 400 else said)
    if status in (401, 403) or _BAD_KEY.search(text):
        return Refusal("key", message)
    if status in (402, 429) or _LIMIT.search(text):
        return Refusal("limit", message, _retry_at(headers, text, now))
    return None


def _retry_at(headers: Mapping[str, str], text: str, now: datetime) -> datetime | None:
    with suppress(KeyError, ValueError, OverflowError):
        return now + timedelta(seconds=float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).replace(tzinfo=UTC)
    with suppress(KeyError, ValueError, OverflowError, OSError):
        return datetime.fromtimestamp(float(headers["anthropic-ratelimit-unified-reset"]), UTC)
    with suppress(ValueError, OverflowError):
        if delay := _DELAY.search(text):
            parts = re.findall(r"([0-9.]+)([a-z]+)", delay[1].lower())
            return now + timedelta(seconds=sum(float(count) * _SECONDS[unit] for count, unit in parts))
        if date := _DATE.search(text):
            return datetime.fromisoformat(f"{date[1]}T{date[2]}Z")
    return None
