"""What the pages of one running app share."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import TypeVar, cast

from flask import current_app

from ctxtest.analysis.request import Request, ResolvedRequest, resolve_request
from ctxtest.host import Host

T = TypeVar("T")
EXTENSION = "ctxtest"


class AppState:
    """The computer and the folder that the app was started for, and what its pages keep between requests."""

    def __init__(self, host: Host, request: Request) -> None:
        self.host = host
        self.request = request
        """The options of the command. Its `directory` is as it was typed."""
        self._kept: dict[str, object] = {}
        self._clean_ups = ExitStack()

    def resolve(self) -> ResolvedRequest:
        """Return the project and its contracts as they are on the disk now."""
        return resolve_request(self.request, self.host)

    def keep(self, name: str, value: object) -> None:
        """Keep a page's value until the app ends. Call it before the first request, as in `record_once`."""
        self._kept[name] = value

    def kept(self, name: str, kind: type[T]) -> T:
        """Return the value that was kept under this name."""
        value = self._kept[name]
        assert isinstance(value, kind)
        return value

    def on_exit(self, clean_up: Callable[[], object]) -> None:
        """Have `clean_up` called when the app ends, as on Ctrl-C. The app waits for it to return."""
        self._clean_ups.callback(clean_up)

    def close(self) -> None:
        """Call each clean-up, the latest first, even if one of them fails."""
        self._clean_ups.close()


def current_state() -> AppState:
    """Return the state of the app that is answering this request."""
    return cast(AppState, current_app.extensions[EXTENSION])
