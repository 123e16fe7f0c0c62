"""HTTP servers on loopback that speak the vendors' protocols, for use with the real clients."""

import json
import re
import ssl
import subprocess
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest


@dataclass
class Request:
    method: str
    path: str
    params: dict
    headers: Message
    body: bytes
    port: int
    """The caller's, which tells its connections apart."""

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    """`body` is JSON data, text or bytes. `chunks` streams instead; `cut` drops the connection."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0
    chunks: Iterable[str | bytes] | None = None
    cut: bool = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self)
        with suppress(ConnectionError):
            super().handle()
        self.server.connections.discard(self)

    def do_GET(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        params, port = dict(parse_qsl(url.query)), self.client_address[1]
        request = Request(self.command, url.path, params, self.headers, body, port)
        self.server.requests.append(request)
        reply = self.server.respond(request)
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        self.server.stopping.wait(reply.delay)
        self.send_response(reply.status)
        for name, value in {"Content-Type": "application/json", **reply.headers}.items():
            self.send_header(name, value)
        if reply.chunks is None:
            data = _bytes(reply.body)
            self.send_header("Content-Length", str(len(data) + reply.cut))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else data)
        else:
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            for data in map(_bytes, reply.chunks):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
            self.wfile.write(b"" if reply.cut else b"0\r\n\r\n")
        self.close_connection |= reply.cut

    do_HEAD = do_POST = do_PATCH = do_CONNECT = do_GET

    def log_message(self, *args):
        pass


def _bytes(body):
    if isinstance(body, bytes):
        return body
    return (body if isinstance(body, str) else json.dumps(body)).encode()


class Server(ThreadingHTTPServer):
    """Answers each request with `respond(request)`: a `Reply`, or just its body."""

    request_queue_size = 512

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond, self.requests, self.connections = respond, [], set()
        self.stopping = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def use_tls(self, folder, name):
        """Serve HTTPS as `name`, such as `DNS:example.org`. Returns the certificate to trust."""
        cert, key = folder / "cert.pem", folder / "key.pem"
        command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
        details = ["-subj", "/CN=test", "-addext", f"subjectAltName={name}"]
        files = ["-out", cert, "-keyout", key]
        subprocess.run([*command.split(), *details, *files], check=True, capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(cert, key)
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = self.url.replace("http:", "https:")
        return cert

    def __exit__(self, *exc_info):
        self.stopping.set()
        self.shutdown()
        self.server_close()


def tavily_reply(*pages):
    """A Tavily response from `(url, title, text)` or `(url, title, text, published)` tuples."""
    keys = ("url", "title", "content", "published_date")
    results = [dict(zip(keys, page, strict=False), score=0.5) for page in pages]
    return {"query": "", "results": results, "images": [], "response_time": 0.1}


def openai_reply(request, text="", tool_calls=(), cut=False, pause=0):
    """A chat completion of `text` or `(name, arguments)` tool calls, streamed if so requested."""
    asked = request.json
    head = {"id": "chatcmpl-1", "created": 1, "model": asked["model"]}
    words = re.findall(r"\s*\S+|\s+", text)
    read = len(json.dumps(asked["messages"])) // 4
    usage = {"prompt_tokens": read, "completion_tokens": len(words)}
    usage["total_tokens"] = sum(usage.values())
    calls = [
        {
            "index": i,
            "id": f"call_{i}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        for i, (name, arguments) in enumerate(tool_calls)
    ]
    finish = "tool_calls" if calls else "stop"
    if not asked.get("stream"):
        message = {"role": "assistant", "content": text, "tool_calls": calls or None}
        choice = {"index": 0, "message": message, "finish_reason": finish}
        return Reply({**head, "object": "chat.completion", "choices": [choice], "usage": usage})

    def event(**fields):
        return f"data: {json.dumps({**head, 'object': 'chat.completion.chunk', **fields})}\n\n"

    def delta(finish_reason=None, **fields):
        return event(choices=[{"index": 0, "delta": fields, "finish_reason": finish_reason}])

    def events():
        yield delta(role="assistant", content="", tool_calls=calls or None)
        for word in words:
            yield delta(content=word)
            time.sleep(pause)
        if not cut:
            yield delta(finish) + event(choices=[], usage=usage) + "data: [DONE]\n\n"

    return Reply(chunks=events(), headers={"Content-Type": "text/event-stream"}, cut=cut)


@pytest.fixture
def serve():
    """`serve(respond)` starts a loopback server that lasts for the test."""
    servers = []

    def start(respond):
        servers.append(Server(respond))
        return servers[-1]

    yield start
    for server in servers:
        server.__exit__()
