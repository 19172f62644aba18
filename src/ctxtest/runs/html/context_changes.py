"""What each variant adds, removes and changes against the baseline."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ctxtest.runs.records import ContextFile
from ctxtest.runs.run_folder import RunData


class Change(NamedTuple):
    """One file in the baseline and in a variant. None is where it is absent."""

    path: str
    before: ContextFile | None
    after: ContextFile | None

    @property
    def kind(self) -> str:
        """added, removed or changed."""
        if self.before is None:
            return "added"
        return "removed" if self.after is None else "changed"


class VariantContext(NamedTuple):
    """The files that one agent has in one variant."""

    agent: str
    files: tuple[ContextFile, ...]
    changes: tuple[Change, ...]
    is_complete: bool
    """False for a run folder that stores only the names of what is sent at the start."""


def variant_contexts(run: RunData) -> dict[str, list[VariantContext]]:
    """Return by variant what each agent has there, and how that differs from the baseline."""
    # Shards have the same inputs, so any one that stores the files will do.
    stored = next((each.context_files for each in run.metadata if each.context_files is not None), None)
    files: dict[tuple[str, str], dict[str, ContextFile]] = {}
    for file in _named_files(run) if stored is None else stored:
        files.setdefault((file.agent, file.variant), {})[file.path] = file
    linted = {found.agent for each in run.metadata for found in each.discoveries}
    agents = [agent.name for agent in run.manifest.agents if agent.name in linted]
    contexts: dict[str, list[VariantContext]] = {}
    for variant in run.manifest.variants:
        contexts[variant.name] = []
        for agent in agents:
            before = files.get((agent, run.manifest.variants[0].name), {})
            after = files.get((agent, variant.name), {})
            changes = tuple(_changes(before, after))
            contexts[variant.name].append(VariantContext(agent, tuple(after.values()), changes, stored is not None))
    return contexts


def _named_files(run: RunData) -> Iterator[ContextFile]:
    """Yield what the discoveries name, with no content to compare."""
    for found in (found for each in run.metadata for found in each.discoveries):
        for role, names in (("instructions", found.sources), ("skill", found.skills)):
            yield from (ContextFile(found.agent, found.variant, name, role, None, None) for name in names)


def _changes(before: Mapping[str, ContextFile], after: Mapping[str, ContextFile]) -> Iterator[Change]:
    """Yield the files that differ. Each side lists first what the agent gets first, and so does this."""
    places = {path: place for files in (before, after) for place, path in enumerate(files)}
    for path in sorted(places, key=places.__getitem__):
        old, new = before.get(path), after.get(path)
        if old is None or new is None or (old.digest, old.role) != (new.digest, new.role):
            yield Change(path, old, new)
