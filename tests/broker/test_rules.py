import pytest
import yaml

from routinectl.broker import rules
from routinectl.broker.rules import Target


@pytest.mark.parametrize(
    "address",
    """127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1
    168.63.129.16 224.0.0.1 255.255.255.255 198.18.0.1 :: ::1
    fe80::1 fe80::1%lo fd00:ec2::254 fec0::1 ff0e::1 ::127.0.0.1
    ::ffff:127.0.0.1 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe 2002:7f00:1::""".split(),  # noqa: SIM905
)
def test_an_address_of_this_machine_or_its_network_is_not_public(address):
    assert not rules.is_public(address)


@pytest.mark.parametrize(
    "address", ["93.184.215.14", "::ffff:93.184.215.14", "64:ff9b::5db8:d70e", "2606:2800::1"]
)
def test_a_public_address_is_public_in_any_form(address):
    assert rules.is_public(address)


@pytest.mark.parametrize(
    ("entry", "authority", "named", "covered"),
    [
        ("a.test", "A.Test.:443", True, False),
        ("a.test", "a.test:22", True, False),
        ("a.test", "b.a.test:443", False, False),
        ("*.a.test", "c.b.a.test:443", False, True),
        ("*.a.test", "a.test:443", False, False),
        ("*.a.test", "evila.test:443", False, False),
        ("*.a.test", "b.a.test.evil.test:443", False, False),
        ("::1", "[0:0::1]:80", True, False),
        ("trusted", "trusted:80", False, False),
        ("full", "full:80", False, True),
    ],
)
def test_what_an_entry_matches(entry, authority, named, covered):
    host = rules.parse_target(authority).host
    assert (rules.is_named([entry], host), rules.is_covered([entry], host)) == (named, covered)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "a.test",
        "a.test:0",
        "a.test:65536",
        "u@a.test:1",
        "a..test:1",
        "a.test:1\n",
        "\u212a.test:1",
        "[a]:1",
    ],
)
def test_an_odd_authority_is_refused(text):
    with pytest.raises(ValueError, match=r"."):
        rules.parse_target(text)


@pytest.mark.parametrize("host", ["a.test", "no", "10.0.0.1", "1.5", "::1"])
@pytest.mark.parametrize("network", [(), ("trusted", "*.b.test"), ("full",)])
def test_the_suggested_line_is_yaml_that_allows_the_host(network, host):
    suggested = yaml.safe_load(rules.line_allowing(network, host))["network"]
    assert rules.is_named(suggested, host)
    assert suggested[:-1] == (["trusted"] if "full" in network else list(network))


@pytest.mark.parametrize(
    ("no_proxy", "host", "exempt"),
    [
        ("", "a.test", False),
        ("", "127.0.0.2", True),
        ("*", "a.test", True),
        ("x.test, .A.test", "b.a.test", True),
        ("a.test", "evila.test", False),
        ("a.test:443", "a.test", True),
        ("a.test:80", "a.test", False),
        ("10.0.0.0/8", "10.2.3.4", True),
    ],
)
def test_no_proxy(no_proxy, host, exempt):
    assert rules.is_exempt(no_proxy, Target(host, 443)) == exempt
