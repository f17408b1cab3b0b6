"""Keeping a plumbing test off the network, loopback included: a model may be listening there."""

import _socket
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import pytest

from gate.errors import InputError

_LOOKUPS = ("getaddrinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr", "getnameinfo")
_SENDS = ("connect", "connect_ex", "sendto", "sendmsg")


class NetworkGuard:
    def __init__(self, watch: Callable[[], AbstractContextManager[None]]) -> None:
        self.blocking = False
        self._watch = watch
        self._pairing = threading.local()

    @contextmanager
    def installed(self) -> Iterator[None]:
        with pytest.MonkeyPatch.context() as patch:
            # `_socket` as well, for code that took `getaddrinfo` from `socket` at import.
            targets = [(module, name) for module in (socket, _socket) for name in _LOOKUPS]
            for owner, name in (*targets, *((socket.socket, name) for name in _SENDS)):
                if hasattr(owner, name):
                    patch.setattr(owner, name, self._guarded(name, getattr(owner, name)))
            patch.setattr(socket, "socketpair", self._exempt(socket.socketpair))
            self.blocking = True
            try:
                yield
            finally:
                self.blocking = False

    @contextmanager
    def lifted(self) -> Iterator[None]:
        before, self.blocking = self.blocking, False
        try:
            yield
        finally:
            self.blocking = before

    def _guarded(self, name: str, original: Callable[..., Any]) -> Callable[..., Any]:
        def guarded(*args: Any, **kwargs: Any) -> Any:
            exempt = getattr(self._pairing, "now", False) or (
                name in _SENDS and args[0].family == getattr(socket, "AF_UNIX", None)
            )
            if exempt or not self.blocking:
                return original(*args, **kwargs)
            place = args[-1] if name in _SENDS else args[0] if args else kwargs.get("host")
            shown = f" to {place!r}" if isinstance(place, str | tuple) else ""
            with self._watch():
                raise InputError(
                    f"@pytest.mark.plumbing can't reach the network, and the test tried{shown} "
                    f"({name}). Hand the code gate_client, or give the test another class."
                )

        return guarded

    def _exempt(self, socketpair: Callable[..., Any]) -> Callable[..., Any]:
        """An event loop needs a socket pair, which Windows makes by connecting over loopback."""

        def exempt(*args: Any, **kwargs: Any) -> Any:
            self._pairing.now = True
            try:
                return socketpair(*args, **kwargs)
            finally:
                self._pairing.now = False

        return exempt
