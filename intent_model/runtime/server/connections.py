"""Limits on a connection before it has made a request. uvicorn has none of time, and its fast parser none of size."""

import asyncio
import os
from typing import Any, ClassVar

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

HEADER_BYTES = 64 * 1024
HEADER_SECONDS = 10.0
_TOO_LARGE = b"HTTP/1.1 431 Request Header Fields Too Large\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"


def most_connections() -> int:
    """Half of the file descriptors. The rest are for the model, and for connections that are being accepted."""
    descriptors = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else 512
    return min(descriptors // 2, 8192) if descriptors > 0 else 8192


class LimitedProtocol(HttpToolsProtocol):
    # The connections that owe a request's headers, the longest silent first, each with its deadline.
    _waiting: ClassVar[dict[LimitedProtocol, asyncio.TimerHandle]] = {}
    _header_bytes = 0

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._start_waiting()
        if len(self.connections) > most_connections():
            next(other for other in self._waiting if other in self.connections)._hang_up()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        """All that is not a body counts, since a chunked body may be followed by more headers."""
        while data and not self.transport.is_closing():
            room = HEADER_BYTES + 1 - self._header_bytes
            piece, data = data[:room], data[room:]
            self._header_bytes += len(piece)
            super().data_received(piece)
            if self._header_bytes > HEADER_BYTES:
                self.transport.write(_TOO_LARGE)
                self.transport.close()

    def on_headers_complete(self) -> None:
        self._stop_waiting()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = max(self._header_bytes - len(body), 0)
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._header_bytes = 0
        super().on_message_complete()

    def on_response_complete(self) -> None:
        if not self.pipeline:
            self._start_waiting()
        super().on_response_complete()

    def _start_waiting(self) -> None:
        self._stop_waiting()
        self._waiting[self] = self.loop.call_later(HEADER_SECONDS, self._hang_up)

    def _stop_waiting(self) -> None:
        if deadline := self._waiting.pop(self, None):
            deadline.cancel()

    def _hang_up(self) -> None:
        self._stop_waiting()
        self.connections.discard(self)
        self.transport.abort()  # `close` would wait for a client that reads nothing
