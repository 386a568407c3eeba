"""An HTTP CONNECT proxy in place of the cluster's network. Names and TLS checks stay as they are declared."""

import asyncio
import re
import socket
import threading
from collections.abc import Callable
from contextlib import closing, suppress

from sandbox.core.web import LOOPBACK

Route = Callable[[str, int], int | None]

_CONNECT = re.compile(rb"CONNECT (\S+):(\d+) ")
_CHUNK = 256 * 1024
_BACKLOG = 512


def serve_proxy(port: int, route: Route) -> None:
    """It dials only the loopback port that `route` gives for a host and port, and looks no name up."""
    listener = socket.create_server((LOOPBACK, port), backlog=_BACKLOG)
    threading.Thread(target=asyncio.run, args=[_serve(listener, route)], daemon=True).start()


async def _serve(listener: socket.socket, route: Route) -> None:
    tunnels: set[asyncio.Task[None]] = set()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # The loop itself keeps only weak references to tasks.
        tunnel = asyncio.create_task(_tunnel(reader, writer, route))
        tunnels.add(tunnel)
        tunnel.add_done_callback(tunnels.discard)

    server = await asyncio.start_server(accept, sock=listener, backlog=_BACKLOG)
    await server.serve_forever()


async def _tunnel(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, route: Route) -> None:
    with closing(writer), suppress(OSError, asyncio.IncompleteReadError, asyncio.LimitOverrunError):
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        match = _CONNECT.match(await reader.readuntil(b"\r\n\r\n"))
        port = match and route(match[1].decode(errors="replace"), int(match[2]))
        if not port:
            writer.write(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
            return
        far_reader, far_writer = await asyncio.open_connection(LOOPBACK, port)
        writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        await asyncio.gather(_relay(reader, far_writer), _relay(far_reader, writer))


async def _relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while chunk := await reader.read(_CHUNK):
            writer.write(chunk)
            await writer.drain()
