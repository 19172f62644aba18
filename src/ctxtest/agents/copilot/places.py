"""The folders that Copilot CLI takes context from."""

from typing import NamedTuple

from ctxtest.files import paths
from ctxtest.files.project import Project, cached


class Places(NamedTuple):
    cwd: str
    root: str
    """The nearest git root, or the start folder where there is none."""
    user: str
    upwards: tuple[str, ...]
    """Where skills are looked for, nearest first. Outside a repository this goes past `root`."""

    @property
    def ends(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((self.root, self.cwd)))

    @property
    def between(self) -> list[str]:
        return paths.upwards(self.cwd, self.root)[1:-1]


@cached
def locate(project: Project, cwd: str) -> Places:
    root, upwards = git_root(project, cwd), project.machine.upwards(cwd)
    if (top := root or project.machine.home) in upwards:
        upwards = upwards[: upwards.index(top) + 1]
    user = project.machine.env.get("COPILOT_HOME") or paths.join(project.machine.home, ".copilot")
    return Places(cwd, root or cwd, paths.normalize(paths.join(cwd, user)), tuple(upwards))


def git_root(project: Project, folder: str) -> str | None:
    return next(
        (each for each in project.machine.upwards(folder) if project.tree.exists(paths.join(each, ".git"))), None
    )


def folders_in_variable(project: Project, name: str, cwd: str) -> list[str]:
    entries = (entry.strip() for entry in project.machine.env.get(name, "").split(","))
    return [paths.normalize(paths.join(cwd, entry)) for entry in entries if entry]
