"""Runs the application on uvicorn, in one process or several, until it is told to stop."""

import contextlib
import gc
import multiprocessing
import multiprocessing.connection
import os
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from typing import Any

import uvicorn
from uvicorn.protocols.http.auto import AutoHTTPProtocol

from .. import runtime
from .._core import messages
from .._core.output import reason_of
from ..errors import InputError
from ..inference.cascade import Cascade
from ..inference.model_file import load_predictor, model_path
from ..inference.predictor import Predictor
from ..text.compiling import expect_large_job
from . import Limits, metrics
from .app import create_app

GRACE_SECONDS = 30  # How long a stop waits for the requests in flight.


def serve(
    model: str, host: str, port: int, limits: Limits, workers: int = 1, select: bool = True
) -> None:
    """Serve a model file at this address. SIGTERM makes it finish what is in flight and return."""
    model = str(model_path(model))  # A file on the Hub is fetched once, so all workers agree.
    predictor = _ready(model, select)
    with _listening(host, port) as listener:
        if hasattr(socket, "TCP_USER_TIMEOUT"):  # For a client that stops reading.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 1000 * limits.timeout)
        shown = f"[{host}]" if ":" in host else host
        address = f"http://{shown}:{listener.getsockname()[1]}"

        def announce() -> None:
            messages.note(f"Serving on {address} until Ctrl-C")

        if workers == 1:
            _run(predictor, listener, limits, announce)
        else:
            del predictor  # Loading it checked the file and filled Numba's cache.
            _supervise(workers, (model, listener, limits, select), announce)


def _ready(model: str, select: bool) -> Predictor:
    """Load the model and warm it up, so that the first requests are not slow."""
    runtime.prepare()
    predictor = load_predictor(model)
    predictor = predictor if select else predictor.reading_whole()
    expect_large_job()
    words = predictor.tokenizer.words[: predictor.words_a_second // 10]
    predictor.logits([" ".join(words[i : i + 20]) for i in range(0, len(words), 20)], warn=False)
    if isinstance(predictor, Cascade):
        predictor.second.logits([""])
    predictor.legibility.reads("")
    return predictor


def _run(
    predictor: Predictor, listener: socket.socket, limits: Limits, announce: Callable[[], None]
) -> None:
    sys.setswitchinterval(0.0005)  # A large request's thread then gives way sooner.
    config = uvicorn.Config(
        create_app(predictor, limits),
        http=_impatient_protocol(limits.timeout),
        lifespan="off",
        proxy_headers=False,  # Nothing here uses a client's address.
        log_config=None,  # uvicorn's default would close every handler in the process.
        log_level="warning",
        access_log=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    server = uvicorn.Server(config)
    gc.freeze()  # Otherwise a full collection would walk the model and delay every request.
    # uvicorn raises the signal again once it has stopped, which would otherwise kill the process.
    with _on_sigterm(server.handle_exit):
        announce()
        server.run([listener])


def _impatient_protocol(seconds: float) -> Any:
    """Return a uvicorn protocol that closes a connection whose header takes over `seconds`."""

    class Impatient(AutoHTTPProtocol):  # type: ignore[valid-type, misc]
        """Closes a connection that takes too long to send a request's header."""

        _deadline: Any = None

        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            self._watch()

        def data_received(self, data: bytes) -> None:
            super().data_received(data)
            self._watch()

        def _watch(self) -> None:
            is_idle = self.cycle is None or self.cycle.response_complete
            if is_idle and self._deadline is None:
                self._deadline = self.loop.call_later(seconds, self.transport.close)
            elif not is_idle and self._deadline is not None:
                self._deadline.cancel()
                self._deadline = None

    return Impatient


def _supervise(count: int, arguments: tuple[Any, ...], announce: Callable[[], None]) -> None:
    """Keep `count` worker processes running on one socket, until SIGTERM or Ctrl-C."""
    context = multiprocessing.get_context("spawn")
    workers: list[Any] = []
    with tempfile.TemporaryDirectory() as folder, _on_sigterm(lambda *_: sys.exit(0)):
        os.environ[metrics.SHARED_FOLDER] = folder
        announce()
        try:
            while True:
                while len(workers) < count:
                    workers.append(context.Process(target=_work, args=arguments))
                    workers[-1].start()
                multiprocessing.connection.wait([worker.sentinel for worker in workers])
                if any(worker.exitcode == 1 for worker in workers):
                    raise InputError("A worker failed, as shown above. Try --workers=1.")
                workers = [worker for worker in workers if worker.is_alive()]
        finally:
            for worker in workers:
                worker.terminate()
            arguments[1].close()
            for worker in workers:
                worker.join()


def _work(model: str, listener: socket.socket, limits: Limits, select: bool) -> None:
    """Serve requests in a worker process, and stop if the parent process dies."""

    def stop_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=stop_with_parent, daemon=True).start()
    with contextlib.suppress(KeyboardInterrupt):
        _run(_ready(model, select), listener, limits, lambda: None)


@contextlib.contextmanager
def _on_sigterm(handler: Callable[..., Any]) -> Iterator[None]:
    earlier = signal.signal(signal.SIGTERM, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:  # An invalid host name can raise either.
        reason = reason_of(error).partition(" (while")[0] if isinstance(error, OSError) else error
        raise InputError(
            f"Cannot listen on {host}:{port}: {reason}. Choose another --port or --host."
        ) from error
    # Connections inherit this. Without it, each response would wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
