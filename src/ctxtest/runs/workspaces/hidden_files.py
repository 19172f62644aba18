"""What an agent must not find: the eval file, the sources of variants and earlier runs."""

from collections.abc import Collection
from typing import NamedTuple

from ctxtest.files import paths
from ctxtest.runs.records import MANIFEST, METADATA
from ctxtest.runs.spec.model import SPEC_NAME
from ctxtest.runs.workspaces.context import context_names, holder_of
from ctxtest.runs.workspaces.layout import folders_above, under

_DEFAULT_OUTPUT = ".context-evals"


class HiddenFiles(NamedTuple):
    spec_files: frozenset[str]
    sources: frozenset[str]
    """Files and folders. One that is itself context stays."""
    start: str
    """The route of the folder in which agents are started."""

    def among(self, routes: Collection[str]) -> set[str]:
        """Those that are hidden even where they have the name of context."""
        runs = {
            route.rpartition("/")[0]
            for route in routes
            if paths.name_of(route) == MANIFEST and route.removesuffix(MANIFEST) + METADATA in routes
        }
        named = {route for route in routes if paths.name_of(route) == SPEC_NAME or _DEFAULT_OUTPUT in route.split("/")}
        return named | under(routes, self.spec_files | runs) | self._posing_as_context(routes)

    def _posing_as_context(self, routes: Collection[str]) -> set[str]:
        """`variants/short/AGENTS.md` guides nothing, as its folder holds no code. `api/AGENTS.md` does."""
        names, sources = context_names(), under(routes, self.sources)
        holders = {route: holder for route in sources if (holder := holder_of(route, names))}
        if not holders:
            return set()
        code = (route for route in routes if route not in sources and not route.lower().endswith(".md"))
        guided = {folder for route in code if holder_of(route, names) is None for folder in folders_above(route)}
        guided |= {self.start, *folders_above(self.start)}
        return {route for route, holder in holders.items() if holder not in guided}
