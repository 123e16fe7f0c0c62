import asyncio
import socket
import ssl
from contextlib import ExitStack

import httpx
import pytest

from arklex_search import loop
from tests.serving.bots import eventually


@pytest.fixture
def host():
    """`host(bot)` serves the bot on a loopback port, and returns a client of it.

    The client also has the server's own `stored` conversations and `callers`.
    """
    import uvicorn  # here, so that the store and MCP can be tested without the server extra

    from arklex_search.server.app import create_app

    running = []

    def start(bot):
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        config = uvicorn.Config(
            app := create_app(bot), log_config=None, access_log=False, ws="none"
        )
        server = uvicorn.Server(config)
        serving = asyncio.run_coroutine_threadsafe(server.serve([listener]), loop.core_loop())
        running.append((server, serving))
        eventually(lambda: server.started)
        no_certificates = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # loading them is slow
        client = httpx.Client(base_url=url, timeout=30, verify=no_certificates)
        client.stored, client.callers = app.state.conversations, app.state.callers
        return clients.enter_context(client)

    with ExitStack() as clients:
        yield start
    for server, _ in running:
        server.should_exit = True
    for _, serving in running:
        serving.result(30)
