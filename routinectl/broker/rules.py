"""What `network` allows, as pure functions."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple
from urllib.parse import urlsplit

_AUTHORITY = re.compile(
    r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63})*)\.?)(?::(?P<port>[0-9]{1,5}))?"
)
_DEFAULT_PORTS = {"http": 80, "https": 443}
_GLOBAL_IPV6 = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Azure, which hosts GitHub's runners, serves each machine's own settings from this public address.
_AZURE_HOST = ip_address("168.63.129.16")
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


class Target(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_target(authority: str, default_port: int = 0) -> Target:
    """`host:port` in its one spelling. Raises ValueError for anything else."""
    found = _AUTHORITY.fullmatch(authority.lower()) if authority.isascii() and len(authority) < 260 else None
    port = int(found["port"] or default_port) if found else 0
    if not found or not 0 < port < 65536:
        raise ValueError("expected a host and a port")
    return Target(found["name"] or str(IPv6Address(found["ipv6"])), port)


def target_of(url: str) -> Target | None:
    with suppress(ValueError, KeyError):
        parts = urlsplit(url)
        return parse_target(parts.netloc.rpartition("@")[2], _DEFAULT_PORTS[parts.scheme])
    return None


def is_named(network: Sequence[str], host: str) -> bool:
    """Listed by its own name, which lets it be at any address."""
    return host in network and host not in ("trusted", "full")


def is_covered(network: Sequence[str], host: str) -> bool:
    """Under `full` or a wildcard, which reach public addresses only."""
    return "full" in network or any(entry.startswith("*.") and host.endswith(entry[1:]) for entry in network)


def trusts_registries(network: Sequence[str]) -> bool:
    return "trusted" in network or "full" in network


def is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        inner = IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped
        if inner := inner or address.sixtofour:
            return is_public(str(inner))
        return address in _GLOBAL_IPV6 and address.is_global
    return address.is_global and not address.is_multicast and address != _AZURE_HOST


def line_allowing(network: Sequence[str], host: str) -> str:
    # `full` stands alone, so a private host needs a list in its place.
    entries = ["trusted" if entry == "full" else entry for entry in network] + [host]
    plain = re.compile(r"[a-z][\w-]*(\.[\w-]+)+|trusted|localhost")
    return f"network: [{', '.join(e if plain.fullmatch(e) else json.dumps(e) for e in entries)}]"


def is_exempt(no_proxy: str, target: Target) -> bool:
    """Whether NO_PROXY takes `target` past the runner's proxy. No proxy can reach our loopback."""
    for entry in (*no_proxy.lower().replace(",", " ").split(), "localhost", "127.0.0.0/8", "::1"):
        with suppress(ValueError):
            if ip_address(target.host) in ip_network(entry, strict=False):
                return True
        domain = entry.lstrip("*.").removesuffix(f":{target.port}")
        if entry == "*" or f".{target.host}".endswith(f".{domain}"):
            return True
    return False
