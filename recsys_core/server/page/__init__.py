"""The page to try the lists on. Its style and script are inlined, and nothing else may run."""

import base64
import hashlib
from functools import cache
from pathlib import Path

from starlette.responses import HTMLResponse


def response() -> HTMLResponse:
    """The page, with a policy that lets it ask its own server and no other."""
    html, policy = _assembled()
    return HTMLResponse(html, headers={"Content-Security-Policy": policy})


@cache
def _assembled() -> tuple[str, str]:
    def read(name: str) -> str:
        return Path(__file__).with_name(name).read_text(encoding="utf-8")

    html = read("page.html")
    rules = ["default-src 'none'", "connect-src 'self'", "img-src data:"]
    rules += [f"{name} 'none'" for name in ("base-uri", "form-action", "frame-ancestors")]
    for tag, text in {"style": read("page.css"), "script": read("page.js")}.items():
        html = html.replace(f"<{tag}></{tag}>", f"<{tag}>{text}</{tag}>")
        digest = base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
        rules.append(f"{tag}-src 'sha256-{digest}'")
    return html, "; ".join(rules)
