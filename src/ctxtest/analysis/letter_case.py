"""What differs between Linux and a disk that ignores case. A team usually has both, and its CI has Linux."""

from collections.abc import Callable

from ctxtest.analysis.findings import Occurrence, identity
from ctxtest.analysis.request import ResolvedRequest
from ctxtest.files.other_disk import ignores_case, on_other_disk
from ctxtest.files.project import Project
from ctxtest.graph import Problem
from ctxtest.results.states import Status

_ON_LINUX = "On Linux, where the case of a name counts"


def other_disk_remark(project: Project, here: Status, there: Status) -> tuple[str, ...]:
    """Return a sentence on the verdict `there`, on the other kind of disk, or none if it is the same."""
    if there is here:
        return ()
    if ignores_case(project):
        return (f"This disk ignores case. {_ON_LINUX}, it is {there}.",)
    return (f"On a disk that ignores case, as on macOS and Windows, it is {there}.",)


def with_problems_on_linux(
    resolved: ResolvedRequest, find: Callable[[ResolvedRequest], list[Occurrence]]
) -> list[Occurrence]:
    """Return the problems that `find` gives, and on a disk that ignores case those that only Linux has."""
    project = resolved.project
    here = find(resolved)
    if not project.tree.has_found_other_case or not ignores_case(project):
        return here
    linux = on_other_disk(project)
    known = {(identity(project, each.problem), each.agent) for each in here}
    on_linux = find(resolved._replace(project=linux))
    only_there = (each for each in on_linux if (identity(linux, each.problem), each.agent) not in known)
    return here + [each._replace(problem=_said_of_linux(each.problem)) for each in only_there]


def _said_of_linux(problem: Problem) -> Problem:
    shared = problem.shared and problem.shared._replace(message=f"{_ON_LINUX}: {problem.shared.message}")
    return problem._replace(message=f"{_ON_LINUX}: {problem.message}", shared=shared)
