"""Who may ask, and how much they may send. Lists reveal what people did."""

import asyncio
import hmac
import ipaddress
from contextlib import suppress
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from recsys_core.server.errors import Refusal
from recsys_core.server.schemas import BODY_BYTES, BODY_SECONDS

_OPEN_PATHS = ("/", "/health")  # a browser and a health check have no token to send
_HEADERS = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]


def is_loopback(host: str) -> bool:
    """Whether this name or address can only mean this machine."""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


class Guard:
    """ASGI middleware that checks each request, and reads its whole body within the limits."""

    def __init__(self, app: ASGIApp, token: str | None, *, loopback: bool) -> None:
        self._app, self._token, self._loopback = app, token and token.encode(), loopback

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer with a refusal, or pass the request on. Its scope then says if it is `trusted`."""

        async def send_privately(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = dict(scope["headers"])
        try:
            self._check_caller(scope, headers)
            if scope["method"] == "POST":
                receive = await _with_body_read(headers, receive)
        except Refusal as refusal:
            return await refusal.response(scope, receive, send_privately)
        return await self._app(scope, receive, send_privately)

    def _check_caller(self, scope: Scope, headers: dict[bytes, bytes]) -> None:
        # Any site can point a name of its own at loopback, and have a browser ask.
        if self._loopback and not _names_loopback(headers.get(b"host", b"")):
            raise Refusal(400, ["header", "Host"], "it must be localhost or a loopback address.")
        scope["trusted"] = not self._token or _bears(
            headers.get(b"authorization", b""), self._token
        )
        if not (scope["trusted"] or scope["path"] in _OPEN_PATHS):
            cause = "give the server's token, as: Bearer TOKEN"
            raise Refusal(401, ["header", "Authorization"], cause, {"WWW-Authenticate": "Bearer"})


@lru_cache(16)
def _names_loopback(header: bytes) -> bool:
    with suppress(ValueError):
        address = urlsplit(f"//{header.decode()}")
        _ = address.port  # which must be a number
        return (
            address.netloc == header.decode()
            and address.username is None
            and is_loopback(address.hostname or "")
        )
    return False


def _bears(header: bytes, token: bytes) -> bool:
    scheme, _, given = header.partition(b" ")
    return scheme.lower() == b"bearer" and hmac.compare_digest(given.strip(), token)


async def _with_body_read(headers: dict[bytes, bytes], receive: Receive) -> Receive:
    # A page of another site can post a form, but not JSON.
    if headers.get(b"content-type", b"").partition(b";")[0].strip().lower() != b"application/json":
        raise Refusal(415, ["header", "Content-Type"], "it must be application/json.")
    body, stated, more = bytearray(), int(headers.get(b"content-length", 0)), True
    try:
        async with asyncio.timeout(BODY_SECONDS):
            while more and max(stated, len(body)) <= BODY_BYTES:
                if (message := await receive())["type"] == "http.disconnect":
                    raise Refusal(400, ["body"], "it was cut short.")
                body += message.get("body", b"")
                more = message.get("more_body", False)
    except TimeoutError:
        cause = f"it did not arrive within {BODY_SECONDS} seconds."
        raise Refusal(408, ["body"], cause, {"Connection": "close"}) from None
    if max(stated, len(body)) > BODY_BYTES:
        raise Refusal(413, ["body"], f"it has over {BODY_BYTES:,} bytes. Send smaller batches.")
    unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
