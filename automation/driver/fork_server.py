"""A process that keeps the SDKs imported and forks one worker for each job. It ends when its parent hangs up."""

import contextlib
import gc
import importlib
import os
import signal
import socket
import sys

from automation.driver.worker import work

_MOST_REQUEST_BYTES = 1 << 16


def serve(control: socket.socket) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        request, descriptors, _, _ = socket.recv_fds(control, _MOST_REQUEST_BYTES, 1)
        if not descriptors:
            return
        for module in request.decode().split():
            _preload(module)
        # The collector would otherwise touch, and so copy, every shared page in each worker.
        gc.freeze()
        if os.fork() == 0:
            control.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            work(descriptors[0])
        os.close(descriptors[0])
        control.sendall(b"!")


def _preload(module: str) -> None:
    # The worker meets a failure again, and can report it.
    with contextlib.suppress(Exception):
        # The provider SDKs put off loading a module until an attribute is read.
        getattr(importlib.import_module(module), "loaded", None)


if __name__ == "__main__":
    with contextlib.suppress(ConnectionError):
        serve(socket.socket(fileno=int(sys.argv[1])))
    os._exit(0)
