"""The ports of a routine's `services`."""

from collections.abc import Iterator, Mapping

from routinectl.config.types import Routine


def service_ports(routine: Routine) -> Iterator[tuple[tuple[str | int, ...], int | None]]:
    """The key path of each port, and the host's side of it if it is written as `HOST:CONTAINER`."""
    for name, service in routine.services.items():
        for index, mapping in enumerate(service.get("ports", ()) if isinstance(service, Mapping) else ()):
            *host, _ = str(mapping).split(":")
            yield ("services", name, "ports", index), int(host[-1]) if host and host[-1].isdecimal() else None
