"""Running the server on a socket: in this process, or in several that this one watches."""

import gc
import multiprocessing
import os
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.managers import BaseManager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn

from arklex_search import loop
from arklex_search.core.bot import Bot
from arklex_search.errors import ArklexError
from arklex_search.server.app import create_app
from arklex_search.server.logs import log_to_stderr
from arklex_search.server.metrics import SHARED_FOLDER
from arklex_search.server.shared import Shared


def run_alone(bot: Bot, listener: socket.socket, ready: Callable[[], None]) -> None:
    server = _server(bot)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    ready()
    _run(server, listener)


def run_workers(bot: Bot, listener: socket.socket, ready: Callable[[], None], count: int) -> None:
    """Each worker loads the bot's config anew. If one ends, all do, as a lone server would."""
    # A mistake is reported, and the store upgraded, once and before any worker starts.
    create_app(bot).state.conversations.close()
    bot.close()
    shared, spawn = Shared(), multiprocessing.get_context("spawn")  # a fork is unsafe on macOS
    _Keeper.register("shared", lambda: shared)
    keeper = _Keeper().get_server()
    threading.Thread(target=keeper.serve_forever, daemon=True).start()
    pipes: list[Any] = []
    workers, signals = [], []

    def tell_workers(number: int, frame: object = None) -> None:
        signals.append(number)
        for pipe in pipes:
            with suppress(OSError):  # it has ended
                pipe.send(number)

    with TemporaryDirectory(prefix="arklex-metrics-") as folder:
        os.environ[SHARED_FOLDER] = folder
        for _ in range(count):
            pipe, theirs = spawn.Pipe()
            job = (bot.config.path, listener, keeper.address, theirs)
            workers.append(spawn.Process(target=_work, args=job))
            workers[-1].start()
            theirs.close()
            pipes.append(pipe)
        listener.close()  # or it would go on taking connections after the workers had stopped
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, tell_workers)
        with suppress(EOFError, ConnectionError):
            for pipe in pipes:
                pipe.recv()
            ready()
            wait([worker.sentinel for worker in workers])
        was_asked = bool(signals)
        tell_workers(signal.SIGTERM)
        for worker in workers:
            worker.join()
    if not was_asked:
        codes = ", ".join(str(worker.exitcode) for worker in workers)
        raise ArklexError(f"a worker ended, so the server has stopped; exit codes: {codes}")


class _Keeper(BaseManager):
    """Serves the one `Shared` to the workers."""

    shared: Callable[[], Shared]


def _work(config: Path | None, listener: socket.socket, address: Any, parent: Connection) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # the parent passes each on, and only once
        signal.signal(number, lambda *_: None)
    _Keeper.register("shared")
    (keeper := _Keeper(address)).connect()
    bot = Bot.from_file(config) if config else Bot()
    bot.prepare(wait=False)
    server = _server(bot, keeper.shared())

    def obey_parent() -> None:
        with suppress(EOFError, OSError):
            parent.send("ready")
            while True:
                server.handle_exit(parent.recv(), None)
        os._exit(1)  # it was killed, and what the workers share has gone with it

    threading.Thread(target=obey_parent, daemon=True).start()
    _run(server, listener)


def _server(bot: Bot, shared: Shared | None = None) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(bot, shared),
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        # A turn may first wait as long for the one before it.
        timeout_graceful_shutdown=int(2 * bot.config.limits.turn_seconds) + 5,
    )
    return uvicorn.Server(config)


def _run(server: uvicorn.Server, listener: socket.socket) -> None:
    log_to_stderr()
    gc.freeze()  # or each full collection would stall every stream to scan the libraries
    gc.set_threshold(20_000)  # most of a turn's objects are then gone before any scan
    loop.run(server.serve([listener]))  # beside the turns, so that no event changes thread
