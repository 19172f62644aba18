"""What a case takes from the commit that solves it: the whole change, and the files that only `validate` gets."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from ctxtest.errors import ContextTestError
from ctxtest.files.project import Project
from ctxtest.runs.spec.model import Case, Spec
from ctxtest.runs.workspaces.layout import Layout, overlaid, without
from ctxtest.runs.workspaces.variants import matched_by
from ctxtest.wording import series


class Change(NamedTuple):
    """Files to write into a workspace, and files to delete from it."""

    written: Layout
    deleted: frozenset[str]

    @property
    def relative_paths(self) -> frozenset[str]:
        """All that it writes or deletes."""
        return self.deleted.union(self.written)


class Solution(NamedTuple):
    """The commit that solves a case, as changes to the case's `ref`."""

    commit: str
    change: Change
    hidden: Change
    """It also has the matching files that the solution left alone, since the agent may have edited them."""


def pin_solution(project: Project, spec: Spec, case: Case, commit: str, before: Layout, after: Layout) -> Solution:
    """Return a case's solution. Raises ContextTestError if a `hidden` pattern matches nothing."""
    deleted = frozenset(before.keys() - after.keys())
    changed = {relative: item for relative, item in after.items() if before.get(relative) != item}
    both = {**before, **after}
    hidden: set[str] = set()
    for pattern in case.hidden:
        matches = matched_by(project, pattern, both)
        if not matches:
            raise ContextTestError(
                f"{spec.name}:{pattern.line}: hidden: {pattern.text} matches no file of {commit[:12]}. "
                "Write it from the Git root."
            )
        hidden |= matches
    hidden_files = {relative: after[relative] for relative in hidden - deleted}
    return Solution(commit, Change(changed, deleted), Change(hidden_files, deleted & hidden))


def with_hidden_as_before(layout: Layout, solution: Solution, before: Layout, context: Collection[str]) -> Layout:
    """Return a variant's layout with the hidden files as `ref` has them, except those that are themselves `context`.

    Instructions that import a test would otherwise bring today's version of it, which the agent must not see.
    """
    brought = (layout.keys() & solution.hidden.written.keys()).difference(context)
    return overlaid(without(layout, brought), {relative: before[relative] for relative in brought & before.keys()})


def leak_warnings(case: Case, solution: Solution, before: Layout, layouts: Iterable[Layout]) -> Iterator[str]:
    """Yield a warning if the context of a variant brings its own version of a file that the solution writes."""
    brought = {
        relative
        for layout in layouts
        for relative in solution.change.written
        if relative in layout and layout[relative] != before.get(relative)
    }
    if brought:
        yield (
            f"The solution of {case.id} changes {series(sorted(brought))}, which the context brings too. "
            "If that gives the answer away, take the variant's context from an earlier commit, with from."
        )
