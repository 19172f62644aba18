"""Candidates that change a config. The adapter says which change it wants, and the edit is worked out late."""

from collections.abc import Iterator
from dataclasses import dataclass

from ctxtest.agents import adapter_for
from ctxtest.agents.kit.adapter import Agent, Launch
from ctxtest.candidates.model import Candidate, Fault
from ctxtest.discovery.folders import folders_that_may_hold, is_swept
from ctxtest.files.edits import Rewrite
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.graph import Assumption, WantedSetting

_BOM = "\ufeff"


def raise_limit(fault: Fault) -> Iterator[Candidate]:
    """Yield the setting that is high enough for every start folder that takes its limit from the same config."""
    wanted = fault.problem.wanted
    if wanted is None:
        return
    # There is none if the limit is high enough already, and only trust is lacking.
    highest = _highest_limits(fault.project, fault.agent, fault.problem.code).get(wanted.path)
    if highest:
        title = f"Set {'.'.join(highest.keys)} to {highest.value} in {fault.shown(highest.path)}. {highest.caveat}"
        yield Candidate(title.strip(), (Rewrite(fault.own_path(highest.path), _Change(highest)),))


@cached
def _highest_limits(project: Project, agent: Agent, code: Code) -> dict[str, WantedSetting]:
    """Return, for each config, the highest limit that any start folder wants of it once the project is trusted."""
    discover = adapter_for(agent.id).discover
    names = (*agent.context_names, *discover(Launch(project, project.root, tuple(Assumption))).configured_names)
    wanted = [
        problem.wanted
        for folder in {project.root, *folders_that_may_hold(project, names)}
        if is_swept(project, folder)
        for problem in discover(Launch(project, folder, tuple(Assumption))).problems
        if problem.code is code and problem.wanted
    ]
    return {each.path: each for each in sorted(wanted)}


@dataclass(frozen=True)
class _Change:
    """Makes a wanted change in a config's bytes. A check never calls it, and so imports no parser for it."""

    wanted: WantedSetting

    def __call__(self, content: bytes) -> bytes:
        from ctxtest.formats import toml_edits

        text = content.decode()
        mark = _BOM if text.startswith(_BOM) else ""
        return (mark + toml_edits.with_value(text.removeprefix(_BOM), self.wanted.keys, self.wanted.value)).encode()
