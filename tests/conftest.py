"""Every test runs with no keys, its own data folders and no way off this machine."""

import ipaddress
import os
import re
import secrets
import socket

import pytest
import sqlalchemy as sa

pytest_plugins = ["tests.loopback"]

_OUTSIDE_SETTING = re.compile(
    r".*(_API_KEY|_BASE_URL|_API_BASE|_PROXY)$|LANG(SMITH|CHAIN)_|ARKLEX_", re.IGNORECASE
)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    return min((os.cpu_count() or 1) + 1, 8)  # many tests wait for a deadline


def is_loopback(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host in (None, "", "localhost")


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path_factory):
    for name in list(os.environ):
        if _OUTSIDE_SETTING.match(name):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("ARKLEX_SEARCH_HOME", str(home))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setattr("arklex_search.documents.embeddings.DEFAULT", "none")
    before = dict(os.environ)
    yield
    os.environ.clear()  # a loaded .env must not reach the next test
    os.environ.update(before)


@pytest.fixture(autouse=True)
def socket_guard(monkeypatch):
    """Blocks look-ups and connections beyond loopback, and fails the test that tried one."""
    blocked = []

    def guard(owner, name, host_of):
        real = getattr(owner, name)

        def guarded(*args, **kwargs):
            if not is_loopback(host := host_of(*args, **kwargs)):
                blocked.append(host)
                raise OSError(f"tests stay on loopback, not {host}")
            return real(*args, **kwargs)

        monkeypatch.setattr(owner, name, guarded)

    guard(socket, "getaddrinfo", lambda host, *_, **__: host)
    for method in ("connect", "connect_ex"):
        guard(socket.socket, method, lambda _, to: to[0] if isinstance(to, tuple) else None)
    yield blocked
    assert not blocked, f"the test tried to reach {blocked}"


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, tmp_path):
    """The address of an empty store of each kind."""
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path / 'store.db'}"
        return
    if not (given := os.environ.get("TEST_POSTGRES_URL")):
        pytest.skip("set TEST_POSTGRES_URL to test on PostgreSQL")
    url, schema = sa.make_url(given), f"test_{secrets.token_hex(6)}"
    engine = sa.create_engine(url.set(drivername="postgresql+psycopg"), poolclass=sa.NullPool)
    with engine.begin() as db:
        db.execute(sa.schema.CreateSchema(schema))
    yield url.update_query_dict({"options": f"-csearch_path={schema}"}).render_as_string(False)
    with engine.begin() as db:
        db.execute(sa.schema.DropSchema(schema, cascade=True))
