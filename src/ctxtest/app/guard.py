"""Lets nobody in but the browser that was given the address."""

from collections.abc import Iterable
from secrets import compare_digest
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.wrappers import Response

ADDRESS = "127.0.0.1"
POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    # The address holds the token. With `no-referrer`, browsers would send our own forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
"""Every answer gets those of these that it does not set itself."""


class Guard:
    """A WSGI application that serves another below `/TOKEN/`, and refuses every other request.

    The token is in the path and not in a cookie, because a browser sends a cookie to every port of a host.
    """

    def __init__(self, application: WSGIApplication, token: str) -> None:
        self._application = application
        self._token = token

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        def start_with_headers(status: str, headers: list[tuple[str, str]], error: Any = None, /) -> Any:
            present = {name.lower() for name, _ in headers}
            missing = [(name, value) for name, value in HEADERS.items() if name.lower() not in present]
            return start_response(status, headers + missing, error)

        token, slash, rest = environ.get("PATH_INFO", "").removeprefix("/").partition("/")
        refusal = self._refusal(environ, token)
        if refusal:
            return Response(f"{refusal}\n", status=403, mimetype="text/plain")(environ, start_with_headers)
        below_token = {**environ, "SCRIPT_NAME": f"/{token}", "PATH_INFO": slash + rest}
        return self._application(below_token, start_with_headers)

    def _refusal(self, environ: WSGIEnvironment, token: str) -> str | None:
        """Return why a request is refused, or None if it may pass."""
        port = environ["SERVER_PORT"]
        suffix = "" if port == "80" else f":{port}"
        host = environ.get("HTTP_HOST")
        if host not in (ADDRESS + suffix, "localhost" + suffix):
            return "Refused: the request is for another host. Open the address that context-test app printed."
        own_origin = f"http://{host}"
        if environ.get("HTTP_ORIGIN", own_origin) != own_origin:
            return "Refused: the request comes from another site."
        if not compare_digest(token.encode(), self._token.encode()):
            return "Refused: the token is missing or out of date. Open the address that context-test app printed."
        return None
