"""Dollars for tokens, from the price list that ships in genai-prices. Nothing is fetched."""

from contextlib import suppress
from typing import Any

from routinectl.broker.providers import Provider
from routinectl.broker.providers.common import Json

Tokens = dict[str, Any]  # by genai-prices' names; input_tokens includes those of the cache

# Dollars for a million tokens, where the model has no price or the reply has no usage.
HIGH_INPUT, HIGH_CACHE_READ, HIGH_OUTPUT = 15.0, 1.5, 75.0
_UNREADABLE = (LookupError, ValueError, TypeError)


def load() -> None:
    """The list is slow to import."""
    from genai_prices.data_snapshot import get_snapshot

    get_snapshot()


def tokens_in(provider: Provider, usage: Json) -> Tokens:
    """Empty when `usage` can't be read."""
    from genai_prices import extract_usage

    name, flavor = provider.PRICED_AS
    with suppress(*_UNREADABLE):
        found = extract_usage({provider.USAGE_KEY: usage}, provider_id=name, api_flavor=flavor)
        return dict(vars(found.usage)) if any(vars(found.usage).values()) else {}
    return {}


def price(provider: Provider, model: str, tokens: Tokens, context: dict[str, str]) -> float:
    from genai_prices import Usage, calc_price

    # A gateway may serve any maker's model, as "maker/model".
    for name, maker in ((model, provider.PRICED_AS[0]), (model.rpartition("/")[2], None)):
        with suppress(*_UNREADABLE):
            if usd := calc_price(Usage(**tokens), name, provider_id=maker, price_context=context).total_price:
                return float(usd)
    return high_price(tokens)


def high_price(tokens: Tokens) -> float:
    cached = tokens.get("cache_read_tokens", 0)
    fresh = max(tokens.get("input_tokens", 0) - cached, 0)
    return (
        float(fresh * HIGH_INPUT + cached * HIGH_CACHE_READ + tokens.get("output_tokens", 0) * HIGH_OUTPUT)
        / 1e6
    )
