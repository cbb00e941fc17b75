"""Running the application on uvicorn until it is told to stop."""

import signal
import socket

import uvicorn
from fastapi import FastAPI

from robust_repr._core import messages
from robust_repr._core.output import reason_of
from robust_repr.errors import InputError

_GRACE_SECONDS = 30  # How long a stop waits for the requests in flight.


def serve(app: FastAPI, host: str, port: int) -> None:
    """Listen at this address. SIGTERM makes it finish the requests in flight and return."""
    config = uvicorn.Config(
        app,
        log_config=None,  # Its own would close every handler in the process.
        log_level="warning",
        access_log=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server = uvicorn.Server(config)
    # uvicorn raises the signal again once it has stopped, which would otherwise kill the process.
    earlier = signal.signal(signal.SIGTERM, server.handle_exit)
    try:
        with _listening(host, port) as listener:
            shown = f"[{host}]" if ":" in host else host
            messages.note(f"Serving on http://{shown}:{listener.getsockname()[1]} until Ctrl-C")
            server.run([listener])
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:  # A name that is not a host's can raise either.
        reason = reason_of(error).partition(" (while")[0] if isinstance(error, OSError) else error
        raise InputError(
            f"Cannot listen on {host}:{port}: {reason}. Choose another --port or --host."
        ) from error
    # Connections inherit this. Without it, each response would wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
