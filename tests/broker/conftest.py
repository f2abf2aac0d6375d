import socket
import ssl
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest

from routinectl.broker import Broker
from tests.broker.servers import Server


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """The only DNS that the broker has: name -> addresses, or a function that gives them."""

    class Names(dict):
        asked: list

    table, real = Names(localhost=["127.0.0.1"]), socket.getaddrinfo
    table.asked = []

    def look_up(host, port, family=0, type=0, proto=0, flags=0):
        table.asked.append(host)
        found = table.get(host, [host])
        addresses = found() if callable(found) else found
        entries = [e for a in addresses for e in real(a, port, family, type, proto, socket.AI_NUMERICHOST)]
        assert all(ip_address(entry[4][0]).is_loopback for entry in entries)
        return entries

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return table


@pytest.fixture
def serve(cleanup):
    def start(*args, **options):
        server = cleanup.enter_context(Server(*args, **options))
        cleanup.callback(server.shutdown)
        return server

    return start


@pytest.fixture
def machine(tmp_path):
    """The environment of a runner with no package manager; link some into its PATH."""
    for name in ("bin", "home", "checkout"):
        (tmp_path / name).mkdir()
    return {"PATH": str(tmp_path / "bin"), "HOME": str(tmp_path / "home")}


@pytest.fixture
def open_broker(cleanup, machine, tmp_path):
    def start(*network, boxed=True, env=None, **routes):
        environ = machine | (env or {})
        broker = Broker(
            network=network, environ=environ, boxed=boxed, checkout=tmp_path / "checkout", **routes
        )
        cleanup.enter_context(broker).inside()
        return broker

    return start


@pytest.fixture
def company_ca(tmp_path):
    """(a server's TLS context for *.corp.test, the file of its certificate and private key)"""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=corp.test")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("*.corp.test")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, file = serialization.Encoding.PEM, tmp_path / "company.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(private + certificate.public_bytes(pem))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    return context, str(file)
