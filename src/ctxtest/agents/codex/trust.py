"""Codex's two decisions about trust: one for each `.codex` folder, and one for all the project's instruction files."""

from typing import NamedTuple

from ctxtest.agents.codex import roots
from ctxtest.agents.codex.config import Config
from ctxtest.agents.kit.adapter import Launch
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.graph import Assumption, Cause, Place, Problem, Reason

TRUST_FIX = (
    "Trust the project when Codex asks, or run `codex exec --trust` once. "
    "To test it as trusted, write `assume: {trust: true}` in the contract."
)
_NEED_TRUST = ("config.toml", "agents", "hooks.json")


class ProjectFolder(NamedTuple):
    """A `.codex` folder on the way from the root to the start folder."""

    path: str
    barred: Reason | None
    """Why its config, roles and hooks do not apply. Its skills always do."""


def project_folders(launch: Launch, base: Config) -> list[ProjectFolder]:
    """`base` has no project layers, since a project cannot trust itself."""
    project = launch.project
    chain = roots.chain(project, launch.cwd, base.markers, for_config=True)
    found = []
    for folder in chain:
        path = paths.join(folder, ".codex")
        if project.tree.is_folder(path) and project.tree.resolve(path) != project.tree.resolve(base.home):
            deciders = (folder, chain[0], roots.trust_root(project, launch.cwd))
            found.append(ProjectFolder(path, _barred(launch, base, path, deciders)))
    return found


def _barred(launch: Launch, base: Config, path: str, deciders: tuple[str | None, ...]) -> Reason | None:
    project = launch.project
    for folder in filter(None, deciders):
        if level := base.get("projects", folder, "trust_level", default=""):
            return (
                None
                if level == "trusted"
                else _untrusted(project, base, folder, f"ignores {project.display_path(path)}")
            )
    waiting = _first_that_needs_trust(project, path)
    if waiting is None or launch.assume(Assumption.TRUST):
        return None
    why = f"Codex applies the config, roles and hooks in {project.display_path(path)} only once the project is trusted."
    return Reason(Cause.NEEDS_TRUST, why, TRUST_FIX, Place(waiting))


@cached
def _first_that_needs_trust(project: Project, folder: str) -> str | None:
    return next(filter(project.tree.exists, (f"{folder}/{name}" for name in _NEED_TRUST)), None)


def instructions_barred(project: Project, config: Config, cwd: str) -> Reason | None:
    entries = config.get("projects", default=dict[str, object]())
    if not entries:
        return None
    # An entry for the start folder masks the root's, even when it has no trust_level.
    folder = cwd if cwd in entries else roots.trust_root(project, cwd)
    if folder and config.get("projects", folder, "trust_level", default="") == "untrusted":
        return _untrusted(project, config, folder, "reads none of the project's instruction files")
    return None


def _untrusted(project: Project, config: Config, folder: str, effect: str) -> Reason:
    keys = ("projects", folder, "trust_level")
    file = config.setters(*keys)[0].file
    why = f"{project.display_path(file.path)} marks the project as untrusted, so Codex {effect}."
    return Reason(Cause.EXCLUDED, why, 'Set that trust_level to "trusted".', file.place(*keys))


def trust_problems(folders: list[ProjectFolder]) -> tuple[Problem, ...]:
    waiting = (folder.barred for folder in folders if folder.barred and folder.barred.cause is Cause.NEEDS_TRUST)
    return tuple(Problem(Code.NEEDS_TRUST, reason.place, reason.why, TRUST_FIX) for reason in waiting if reason.place)
