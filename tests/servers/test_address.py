import pytest

from streambow.sources.base import SourceError
from streambow.sources.servers.address import Address, canonical_host, is_loopback


def test_parts():
    address = Address("IMAPS://me@example.org:p%2Fw@Mail.Example.org/Lists/C%40%23")
    assert (address.scheme, address.user, address.password) == ("imaps", "me@example.org", "p/w")
    assert (address.only_host(993), address.path) == (("mail.example.org", 993), "Lists/C@#")
    address = Address("kafka://a:1,[::1]:2/t?sasl.username=a@b&sasl.password=x+y=")
    assert address.hosts == [("a", 1), ("::1", 2)]
    assert address.redact("a@b sent x+y=") == "a@b sent ***"


@pytest.mark.parametrize(
    "url",
    [
        "redis://:hun/ter2@host/0?stream=s",
        "redis://user:123/hunter2@host/0?stream=s",
        "redis://user:123?hunter2@host/0?stream=s",
        "redis://user:hunter2/0?stream=s",
        "imaps://user:hunter2@host:99999/INBOX",
    ],
)
def test_a_malformed_url_is_not_echoed(url):
    with pytest.raises(SourceError, match="%2F") as caught:
        Address(url)
    assert "ter2" not in str(caught.value)


def test_loopback():
    assert all(map(is_loopback, ["127.0.0.1", "127.8.9.1", "::1"]))
    assert not any(map(is_loopback, ["192.0.2.1", "2001:db8::1", "127.0.0.1.example.org"]))
    assert canonical_host("127.0.0.1", 143, 143, 993) == canonical_host("localhost", 993, 143, 993)
