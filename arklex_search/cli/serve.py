"""`arklex-search serve` and `arklex-search mcp`."""

import os
import socket
import sys
from functools import partial

from arklex_search import assembly
from arklex_search.core.bot import Bot
from arklex_search.errors import UsageError, require_extra
from arklex_search.text.urls import is_loopback


def serve(bot: Bot, host: str, port: int, workers: int = 1) -> int:
    for module in ("fastapi", "uvicorn", "prometheus_client"):
        require_extra("server", module, "Serving a bot")
    from arklex_search.server.running import run_alone, run_workers

    if workers < 1:
        raise UsageError("--workers must be 1 or more")
    _check_exposure(bot, host)
    with _listen(host, port) as listener:
        shown = f"[{host}]" if ":" in host else host
        serving = f"Serving on http://{shown}:{listener.getsockname()[1]}"
        ready = partial(print, serving, file=sys.stderr, flush=True)
        if workers == 1:
            run_alone(bot, listener, ready)
        else:
            run_workers(bot, listener, ready, workers)
    return 0


def mcp(bot: Bot) -> int:
    require_extra("mcp", "mcp", "The MCP server")
    from arklex_search.server.mcp import create_mcp_server

    create_mcp_server(bot).run()
    return 0


def _check_exposure(bot: Bot, host: str) -> None:
    from arklex_search.server.callers import API_KEYS, read_keys

    if is_loopback(host):
        return
    if not read_keys(bot.config):
        raise UsageError(
            f"serving on {host} needs API keys: set {API_KEYS}, for example to the output of "
            "`openssl rand -hex 24`"
        )
    allowed = bot.config.server.allow_keyless_search
    if unsaid := [
        each
        for each in assembly.stand_ins(bot.setup)
        if not (allowed and each.startswith("keyless"))
    ]:
        raise UsageError(
            f"serving on {host} would run on {' and '.join(unsaid)}. Set the missing keys, or say "
            "so in the config with `server.allow_keyless_search: true` or `model: extractive`"
        )


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if not 0 <= port <= 65535:
        raise UsageError(f"--port: {port} is not between 0 and 65535")
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown address"
        raise UsageError(
            f"cannot listen on {host} port {port}: {cause}; choose another --host or --port"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener
