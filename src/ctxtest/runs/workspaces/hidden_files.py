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
    """The relative paths that no workspace may hold."""

    spec_files: frozenset[str]
    sources: frozenset[str]
    """Files and folders. One that is itself context stays."""
    start: str
    """The relative path of the folder in which agents are started."""

    def among(self, relative_paths: Collection[str]) -> set[str]:
        """Those that are hidden even where they have the name of context."""
        runs = {
            relative.rpartition("/")[0]
            for relative in relative_paths
            if paths.name_of(relative) == MANIFEST and relative.removesuffix(MANIFEST) + METADATA in relative_paths
        }
        named = {
            relative
            for relative in relative_paths
            if paths.name_of(relative) == SPEC_NAME or _DEFAULT_OUTPUT in relative.split("/")
        }
        return named | under(relative_paths, self.spec_files | runs) | self._posing_as_context(relative_paths)

    def _posing_as_context(self, relative_paths: Collection[str]) -> set[str]:
        """`variants/short/AGENTS.md` guides nothing, as its folder holds no code. `api/AGENTS.md` does."""
        names, sources = context_names(), under(relative_paths, self.sources)
        holders = {relative: holder for relative in sources if (holder := holder_of(relative, names))}
        if not holders:
            return set()
        code = (
            relative for relative in relative_paths if relative not in sources and not relative.lower().endswith(".md")
        )
        guided = {
            folder for relative in code if holder_of(relative, names) is None for folder in folders_above(relative)
        }
        guided |= {self.start, *folders_above(self.start)}
        return {relative for relative, holder in holders.items() if holder not in guided}
