"""Events for the builder's support desk, signed as Standard Webhooks."""

import asyncio
import base64
import hashlib
import hmac
import json
import logging
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from arklex_search.errors import UsageError
from arklex_search.search.http import Clients

SECONDS = 5
logger = logging.getLogger("arklex_search")


def event(kind: str, data: Mapping[str, Any]) -> str:
    return json.dumps({"type": kind, "timestamp": datetime.now(UTC).isoformat(), "data": data})


class Webhook:
    """`name` is its worker's. The address may hold a token, so it is never logged."""

    def __init__(self, name: str, url: str, secret: str, variable: str) -> None:
        try:
            self._key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
        except ValueError:
            self._key = b""
        if len(self._key) < 16:
            raise UsageError(
                f"{name} signs what it sends: set {variable} to whsec_ and then the output of "
                "`openssl rand -base64 32`"
            )
        self.name, self._url, self.clients = name, url, Clients()

    async def send(self, body: str, tries: int = 1) -> bool:
        """Whether the receiver took it. Every try has the same id, by which it can tell."""
        import httpx

        name, now = f"msg_{hashlib.sha256(body.encode()).hexdigest()[:32]}", int(time.time())
        signature = hmac.digest(self._key, f"{name}.{now}.{body}".encode(), "sha256")
        headers = {
            "content-type": "application/json",
            "webhook-id": name,
            "webhook-timestamp": str(now),
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        for _ in range(tries):
            try:
                async with asyncio.timeout(SECONDS), self.clients.borrow() as client:
                    await client.post(self._url, content=body, headers=headers)
                return True
            except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
                refused = isinstance(error, httpx.HTTPStatusError) and error.response.status_code
                cause = refused or type(error).__name__
                logger.warning("%s's webhook failed: %s", self.name, cause)
        return False
