"""The commits that the arguments of `diff` name, in Git's own notation."""

from shlex import quote
from typing import NamedTuple

from ctxtest.errors import ContextTestError
from ctxtest.files.git import Git


class Revision(NamedTuple):
    """A commit, and what a report calls it."""

    name: str
    commit: str


def find_revisions(git: Git, base: str, head: str | None) -> tuple[Revision, Revision | None]:
    """Return the two sides of `A`, `A B`, `A..B` or `A...B`. The second is None for the work tree."""
    dots = "..." if "..." in base else ".."
    left, found_dots, right = base.partition(dots)
    if not found_dots:
        return _find(git, base), None if head is None else _find(git, head)
    if head is not None:
        raise ContextTestError(f"{base} names two commits already. Leave out {head}.")
    old, new = _find(git, left or "HEAD"), _find(git, right or "HEAD")
    if dots == "..":
        return old, new
    commit = git.merge_base(old.commit, new.commit)
    if commit is None:
        advice = f"Run context-test diff {quote(old.name)} {quote(new.name)}."
        if git.is_shallow():
            advice = "Run git fetch --unshallow, or check out with fetch-depth: 0."
        raise ContextTestError(f"{old.name} and {new.name} have no commit in common here. {advice}")
    return Revision(f"merge base of {old.name} and {new.name}", commit), new


def _find(git: Git, name: str) -> Revision:
    commit = git.commit_of(name)
    if commit is None:
        raise ContextTestError(_unknown_name(git, name))
    return Revision(name, commit)


def _unknown_name(git: Git, name: str) -> str:
    """Return the error for a name that is no commit, with the command that is likely to help."""
    branch = name.removeprefix("origin/")
    fetch = "git fetch origin " + quote(f"{branch}:refs/remotes/origin/{branch}" if branch != name else name)
    if git.is_shallow():
        command = "git fetch --unshallow" if name.startswith("HEAD") or "~" in name or "^" in name else fetch
        return f"{name} is not in this shallow clone. Run {command}, or check out with fetch-depth: 0."
    if git.commit_of("HEAD") is None:
        return "there is no commit to compare with yet. Run git commit first."
    if git.commit_of(f"origin/{name}"):
        return f"{name} is not a local branch. Write {quote(f'origin/{name}')} in its place."
    return f"{name} is not a commit here. See git branch --all for the names, or run {fetch}."
