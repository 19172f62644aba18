"""The map of the Context page. It is made again only when a file that it rests on has changed."""

import os
import secrets
from threading import Lock
from typing import NamedTuple

from ctxtest.agents import AGENTS
from ctxtest.agents.kit.adapter import MAIN_CONVERSATION
from ctxtest.analysis.check import check_in_detail
from ctxtest.analysis.context_map import map_context
from ctxtest.analysis.request import Request, resolve_request
from ctxtest.app.watching import WatchedDisk
from ctxtest.errors import ContextTestError
from ctxtest.graph import Kind
from ctxtest.host import Host
from ctxtest.render.html.map_page import MapView, map_view

MAX_KEPT_MAPS = 4
"""Tabs with different controls each have one."""


class Drawing(NamedTuple):
    """A map as it was at one time, or the errors that stood in its way."""

    version: str
    disk: WatchedDisk
    view: MapView | None
    errors: tuple[str, ...]

    @property
    def folders(self) -> list[str]:
        """Return the start folders, as reports write them."""
        folds = self.view.folds if self.view else []
        return [row.cells[0].cell.folder for fold in folds for row in fold.rows]

    @property
    def subagents(self) -> list[str]:
        """Return the names to suggest for a subagent."""
        if self.view is None:
            return []
        names = {item.source.name for item in self.view.sources.values() if item.source.kind is Kind.SUBAGENT}
        built_in = [AGENTS[column.target].subagent_with_less for column in self.view.columns]
        return sorted(filter(None, {*names, *built_in}))


class LiveMaps:
    """The latest map for each of the last few requests."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._drawings: dict[Request, Drawing] = {}
        self._lock = Lock()

    def current(self, request: Request) -> Drawing:
        """Return the map of the files as they are now."""
        with self._lock:
            drawing = self._drawings.pop(request, None)
            if drawing is None or drawing.disk.has_changed():
                drawing = _draw(self._host, request)
            self._drawings[request] = drawing
            if len(self._drawings) > MAX_KEPT_MAPS:
                del self._drawings[next(iter(self._drawings))]
            return drawing


def _draw(host: Host, request: Request) -> Drawing:
    disk = WatchedDisk(host.disk.base)
    version = secrets.token_hex(8)
    try:
        # As in `check`, findings are those of the main conversation, and each assertion states its own moment.
        resolved = resolve_request(request._replace(moment=MAIN_CONVERSATION), host._replace(disk=disk))
        if resolved.project.git:
            disk.watch(os.path.join(resolved.project.git.own_folder(), "index"))
        checked = check_in_detail(resolved)
        at_moment = resolved._replace(request=resolved.request._replace(moment=request.moment))
        return Drawing(version, disk, map_view(map_context(at_moment, checked)), ())
    except ContextTestError as error:
        return Drawing(version, disk, None, error.messages)
