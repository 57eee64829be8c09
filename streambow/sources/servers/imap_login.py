"""A logged-in IMAP connection, on which no secret crosses a network in the clear."""

import os
import ssl
import sys
from contextlib import suppress
from functools import cache
from getpass import getpass
from typing import Any

from streambow.extras import require
from streambow.sources.base import SourceError
from streambow.sources.servers.address import Address, is_loopback
from streambow.sources.servers.server import TIMEOUT, Outage

PORTS = {"imap": 143, "imaps": 993}


class Login:
    def __init__(self, address: Address, name: str) -> None:
        self._imapclient = require("imapclient", "imap")
        self._address, self._name = address, name
        self._token = address.hide(os.environ.get("STREAMBOW_IMAP_TOKEN", ""))
        password = address.password or os.environ.get("STREAMBOW_IMAP_PASSWORD", "")
        if not password and not self._token:
            if not sys.stdin or not sys.stdin.isatty():
                raise SourceError(
                    f"{name}: set STREAMBOW_IMAP_PASSWORD or STREAMBOW_IMAP_TOKEN, "
                    "or run in a terminal to be asked for the password"
                )
            password = _prompt(name)
        self._password = address.hide(password)

    def connect(self) -> Any:
        scheme = self._address.scheme
        host, port = self._address.only_host(PORTS[scheme])
        tls = ssl.create_default_context()
        client = self._imapclient.IMAPClient(
            host, port, ssl=scheme == "imaps", ssl_context=tls, timeout=4 * TIMEOUT
        )
        try:
            if scheme == "imap":
                self._encrypt(client, tls)
            self._log_in(client)
        except BaseException:
            hang_up(client)
            raise
        client.normalise_times = False  # or they would lose their zone
        return client

    def _encrypt(self, client: Any, tls: ssl.SSLContext) -> None:
        # The socket's peer, not the host's name, which could resolve to anywhere.
        is_local = is_loopback(client.socket().getpeername()[0])
        if is_local and not client.has_capability("LOGINDISABLED"):
            return
        if not client.has_capability("STARTTLS"):
            raise SourceError(
                f"{self._name}: the server offers no STARTTLS, and a password is not sent "
                "unencrypted; use imaps://"
            )
        client.starttls(tls)

    def _log_in(self, client: Any) -> None:
        errors, user = self._imapclient.exceptions, self._address.user
        try:
            if self._token and client.has_capability("AUTH=XOAUTH2"):
                client.oauth2_login(user, self._token)
            elif self._token:
                client.oauthbearer_login(user, self._token)
            elif (user + self._password).isascii():
                client.login(user, self._password)
            else:
                client.plain_login(user, self._password)
        except errors.LoginError as error:
            cause = self._address.redact(error).removeprefix("b'").removesuffix("'")
            # The client calls a dropped connection a failed login too.
            was_cut = isinstance(error.__context__, errors.IMAPClientAbortError)
            if was_cut or "[UNAVAILABLE]" in cause:
                raise Outage(cause) from None
            _prompt.cache_clear()
            variable = "STREAMBOW_IMAP_TOKEN" if self._token else "STREAMBOW_IMAP_PASSWORD"
            raise SourceError(
                f"{self._name}: the login was refused ({cause}); check the user and {variable}"
            ) from None


@cache
def _prompt(name: str) -> str:
    """Once, though a run may open a source more than once."""
    return getpass(f"Password for {name}: ")


def hang_up(client: Any) -> None:
    """Without LOGOUT, which would wait on a dead server. Nothing was changed, so none is needed."""
    with suppress(OSError):
        client.shutdown()
