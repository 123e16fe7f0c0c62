"""One browser for all these tests: Chromium, or Firefox with TEST_BROWSER=firefox."""

import os
import shutil
import socket
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
QUIET += ["--disable-quic", "--disable-gpu", "--no-first-run"]
NGINX = """
daemon off; pid nginx.pid; events {{}}
http {{
  access_log access.log;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
  scgi_temp_path .;
  server {{
    listen 127.0.0.1:{port};
    location /bot/ {{
      proxy_pass {bot}/;
      proxy_set_header Host $http_host;
      proxy_set_header X-Forwarded-For $remote_addr;
    }}
  }}
}}
"""

expect.set_options(timeout=20_000)


def program(*names):
    places = f"{os.environ['PATH']}{os.pathsep}/usr/sbin"
    found = next(filter(None, (shutil.which(name, path=places) for name in names)), None)
    return found or pytest.skip(f"needs {names[0]} on PATH")


@pytest.fixture(scope="package")
def browser():
    in_firefox = os.environ.get("TEST_BROWSER") == "firefox"
    path = program(
        *(["firefox", "firefox-esr"] if in_firefox else ["chromium", "chromium-browser"])
    )
    with sync_playwright() as playwright:
        if in_firefox:
            yield playwright.firefox.launch(executable_path=path, channel="moz-firefox")
        else:
            yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def profile(browser):
    """`profile().new_page()` is a tab that must raise no error and ask nothing of other hosts."""
    contexts, faults = [], []

    def start(**options):
        contexts.append(context := browser.new_context(**options))
        context.on("weberror", lambda raised: faults.append(raised.error))
        context.on("console", lambda line: "Security" in line.text and faults.append(line.text))
        context.on(
            "dialog", lambda box: box.accept() if box.type == "confirm" else faults.append(box)
        )
        context.on(
            "request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url)
        )
        return context

    yield start
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(profile):
    return profile().new_page()


@pytest.fixture
def nginx(tmp_path):
    """`nginx(bot_url)` is the bot's address behind a real nginx, under a path."""
    path, running = program("nginx"), []

    def start(bot):
        # nginx cannot bind port 0, but it can inherit a socket that did.
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port, number = listener.getsockname()[1], listener.fileno()
            listener.setblocking(False)
            (tmp_path / "nginx.conf").write_text(NGINX.format(port=port, bot=bot))
            command = [path, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
            running.append(
                subprocess.Popen(command, env={"NGINX": f"{number};"}, pass_fds=[number])
            )
        return f"http://127.0.0.1:{port}/bot"

    yield start
    for process in running:
        process.terminate()
        process.wait(10)
