"""Sources that live on a server: IMAP folders, Redis streams and Kafka topics."""

from streambow.sources.base import Source, SourceError
from streambow.sources.options import ReadOptions
from streambow.sources.servers.address import Address

SCHEMES = ("imap", "imaps", "redis", "rediss", "kafka")


def open_server(url: str, options: ReadOptions) -> Source:
    """The source at `url`. Nothing connects until its batches are asked for."""
    if (scheme := url.partition("://")[0].lower()) not in SCHEMES:
        raise SourceError(
            f"cannot read {scheme}:// addresses: name a file, or a server by {', '.join(SCHEMES)}"
        )
    address = Address(url)
    if address.scheme in ("imap", "imaps"):
        from streambow.sources.servers.imap import ImapSource

        return ImapSource(address, options)
    if address.scheme in ("redis", "rediss"):
        from streambow.sources.servers.redis import RedisSource

        return RedisSource(address, options)
    from streambow.sources.servers.kafka import KafkaSource

    return KafkaSource(address, options)
