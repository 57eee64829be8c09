"""Sources that live on a server: IMAP folders, Redis streams and Kafka topics."""

from streambow.sources.base import Source, SourceError
from streambow.sources.options import ReadOptions
from streambow.sources.servers.address import Address

SCHEMES = ("imap", "imaps", "redis", "rediss", "kafka")


def open_server(url: str, options: ReadOptions) -> Source:
    """The source at `url`. Nothing connects until its batches are asked for."""
    address = Address(url)
    if address.scheme in ("imap", "imaps"):
        from streambow.sources.servers.imap import ImapSource

        return ImapSource(address, options)
    if address.scheme in ("redis", "rediss"):
        from streambow.sources.servers.redis import RedisSource

        return RedisSource(address, options)
    if address.scheme == "kafka":
        from streambow.sources.servers.kafka import KafkaSource

        return KafkaSource(address, options)
    raise SourceError(f"unknown scheme {address.scheme!r}: choose from {', '.join(SCHEMES)}")
