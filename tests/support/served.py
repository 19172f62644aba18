"""The app, served on a free port of this computer, and a client for it."""

import http.client
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str


class Served:
    """A path is taken from the app's address, unless it starts with a slash. Redirects are not followed."""

    def __init__(self, address, state=None):
        self.address, self.state = address, state
        self.parts = urlsplit(address)

    def get(self, path="", headers=None, **query):
        return self.send("GET", f"{path}?{urlencode(query, doseq=True)}" if query else path, None, headers)

    def post(self, path, form=None, headers=None):
        kind = {"Content-Type": "application/x-www-form-urlencoded"}
        return self.send("POST", path, urlencode(form or {}, doseq=True), kind | (headers or {}))

    def send(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection(self.parts.hostname, self.parts.port, timeout=60)
        try:
            connection.request(method, path if path.startswith("/") else self.parts.path + path, body, headers or {})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())
        finally:
            connection.close()
