"""Requests to WordPress's REST API, and its errors in its own words."""

import html
import re
from collections.abc import Mapping
from typing import Any

import httpx

from connectors.errors import ItemError, Stop, Unsure
from connectors.http import Http, Rejected, Unauthorised

Record = dict[str, Any]


class Client:
    """A route is spelt as WordPress does: `/wp/v2/posts`. Errors are those of `Http`."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.url: str = settings["url"]
        self._username = settings["username"]
        self.http = Http(
            self.url,
            auth=(settings["username"], settings["password"]),
            ca_file=settings["ca_file"],
            timeout=settings["timeout"],
            explain=lambda reply: words_of(error_in(reply)),
        )

    def get(self, route: str, **params: Any) -> Any:
        return self.call("GET", route, params)

    def call(
        self, method: str, route: str, params: Mapping[str, Any] | None = None, **content: Any
    ) -> Any:
        """The reply's JSON. `content` is that of `Http.request`, such as `json` or `upload`."""
        return self.decode(self.request(method, route, params, **content))

    def request(
        self, method: str, route: str, params: Mapping[str, Any] | None = None, **content: Any
    ) -> httpx.Response:
        # This form of a route works whatever the permalinks are, and in a subfolder.
        query = {"rest_route": route} | {k: _spelt(v) for k, v in (params or {}).items()}
        if method not in ("GET", "POST"):
            # Web servers and firewalls often let no other method through to a site's root.
            query["_method"], method = method, "GET" if method == "OPTIONS" else "POST"
        try:
            return self.http.request(method, "", params=query, **content)
        except Unauthorised as refusal:
            if not error_in(refusal.reply):
                raise Stop(
                    f"The web server of {self.url} asks for a sign-in of its own, before "
                    "WordPress's. Let Motion's machine past that one."
                ) from None
            raise Stop(
                f"{self.url} does not accept the password of {self._username!r}. It must be an "
                "application password, from Users > Profile. WordPress takes those only over "
                "HTTPS, and only if its web server passes the Authorization header on."
            ) from None

    def decode(self, reply: httpx.Response) -> Any:
        try:
            return reply.json()
        except ValueError:
            fault = ItemError if reply.request.method == "GET" else Unsure
            raise fault(
                f"{self.url} answered with something other than JSON. A plugin may be printing "
                "PHP's warnings: turn WP_DEBUG_DISPLAY off."
            ) from None

    def close(self) -> None:
        self.http.close()


def error_in(reply: httpx.Response) -> Record:
    """WordPress's `code`, `message` and `data`. Empty if something else answered."""
    try:
        error = reply.json()
    except ValueError:
        return {}
    return error if isinstance(error, dict) and "code" in error else {}


def code_of(refusal: Rejected) -> str:
    return str(error_in(refusal.reply).get("code", ""))


def words_of(error: Record) -> str:
    """An error of WordPress's as a line of text."""
    if not error:
        return ""
    data = error.get("data")
    # Why a parameter is invalid.
    reasons = data.get("params") if isinstance(data, dict) else None
    parts = [error.get("message", ""), *(reasons.values() if isinstance(reasons, dict) else ())]
    message = html.unescape(re.sub(r"<[^>]*>", " ", " - ".join(map(str, parts))))
    return f"{' '.join(message.split())[:300]} ({error['code']})"


def _spelt(value: Any) -> Any:
    return ",".join(map(str, value)) if isinstance(value, list | tuple | set) else value
