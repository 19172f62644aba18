"""Pins the commits and reads all else that workspaces are made of, so that later edits change nothing."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.files.git import Git, GitError
from ctxtest.files.machine import Machine
from ctxtest.files.project import Project, open_project
from ctxtest.files.store import DiskStore, with_slashes
from ctxtest.formats.validated_yaml.parsing import parse_yaml
from ctxtest.host import Host
from ctxtest.runs.spec.model import Case, Spec, Variant
from ctxtest.runs.workspaces.hidden_files import HiddenFiles
from ctxtest.runs.workspaces.layout import (
    SUBMODULE,
    BadSource,
    Layout,
    Snapshot,
    overlaid,
    read_file,
    real_path,
    without,
)
from ctxtest.runs.workspaces.project_versions import commit_version, work_tree_version
from ctxtest.runs.workspaces.solutions import Solution, leak_warnings, pin_solution, with_hidden_as_before
from ctxtest.runs.workspaces.variants import matched_by, read_overlay, source_path, with_context, without_any_context
from ctxtest.wording import located, series


class Inputs(NamedTuple):
    """All that workspaces are made of, as it was when the plan was made."""

    root: str
    start: str
    """The relative path of the folder in which agents are started."""
    machine: Machine
    commits: dict[str, str]
    """By ref."""
    layouts: dict[tuple[str, str], Layout]
    """By commit and variant name."""
    fingerprint: str
    warnings: tuple[str, ...]
    bare_variants: frozenset[str]
    """The names of those that should hold none of the project's context."""
    solutions: dict[str, Solution]
    """By the id of their case."""


def pin_inputs(
    host: Host, directory: str, spec: Spec, variants: Sequence[Variant], refs: Iterable[str], cases: Iterable[Case] = ()
) -> Inputs:
    """Return the files of each variant on each commit, and the solutions of `cases`. Raises ContextTestError."""
    directory = real_path(host.disk.native(paths.join(host.shell_folder, directory.removeprefix(host.disk.base))))
    project = open_project(directory, _on_the_real_disk(host), DiskStore())
    if project.git is None:
        raise ContextTestError(f"{directory} is in no Git repository, and eval needs one. Run git init, and commit.")
    try:
        start = paths.relative(directory, project.root)
        return _pin(project, project.git, start, spec, variants, list(dict.fromkeys(refs)), cases)
    except GitError as error:
        raise ContextTestError(
            f"Git cannot read {project.root}: {error}. Check that git status works there."
        ) from error
    except BadSource as error:
        raise ContextTestError(str(error)) from error
    except OSError as error:
        raise ContextTestError(f"{error.filename} cannot be read ({error.strerror}). Make it readable.") from error


def _on_the_real_disk(host: Host) -> Machine:
    machine, native = host.machine, host.disk.native
    return machine._replace(home=native(machine.home), system=native(machine.system), top=native(machine.top))


def _pin(
    project: Project,
    git: Git,
    start: str,
    spec: Spec,
    variants: Sequence[Variant],
    refs: list[str],
    cases: Iterable[Case],
) -> Inputs:
    solved = [(case, case.solution) for case in cases if case.solution]
    context_refs = [variant.from_ref for variant in variants if variant.from_ref]
    commits = _commits(git, spec, [*refs, *context_refs, *(ref for _, ref in solved)])
    copies = {copy: read_overlay(project, spec, copy) for variant in variants for copy in variant.copy}
    sources = [
        source_path(project, spec, copy) for variant in (*spec.eval.variants, *variants) for copy in variant.copy
    ]
    hidden_files = HiddenFiles(_relative_paths(project, spec.files), _relative_paths(project, sources), start)
    versions = {commit: commit_version(project, git, commit, hidden_files) for commit in set(commits.values())}
    work_tree = work_tree_version(project, hidden_files)
    layouts, used_patterns = {}, set()
    for commit in dict.fromkeys(commits[ref] for ref in refs):
        for variant in variants:
            giver = versions[commits[variant.from_ref]] if variant.from_ref else work_tree
            if variant.keeps_context:
                giver = versions[commit]
            layout = with_context(versions[commit], giver, is_work_tree=giver is work_tree)
            matches = {pattern: matched_by(project, pattern, layout) for pattern in variant.remove}
            used_patterns |= {(variant.name, pattern) for pattern, relative_paths in matches.items() if relative_paths}
            layout = without(layout, set().union(*matches.values()))
            if variant.removes_all_context:
                layout = without_any_context(git, layout, versions[commit].context, giver.context)
            for copy in variant.copy:
                layout = overlaid(layout, copies[copy])
            layouts[commit, variant.name] = layout
    solutions, leaks = {}, list[str]()
    own_context = work_tree.context.own.union(*(version.context.own for version in versions.values()))
    for case, ref in solved:
        commit = commits[case.settings.ref]
        before, after = versions[commit].files, versions[commits[ref]].files
        solution = solutions[case.id] = pin_solution(project, spec, case, commits[ref], before, after)
        keys = [(commit, variant.name) for variant in variants]
        layouts |= {key: with_hidden_as_before(layouts[key], solution, before, own_context) for key in keys}
        leaks += leak_warnings(case, solution, before, [layouts[key] for key in keys])
    idle = (
        f"{spec.name}:{pattern.line}: remove: {pattern.text} matches no file, so the variant {variant.name} removes"
        " nothing by it. Correct the pattern."
        for variant in variants
        for pattern in variant.remove
        if (variant.name, pattern) not in used_patterns
    )
    warnings = (*idle, *leaks, *work_tree.warnings, *_empty_submodules(layouts.values()))
    fingerprint = _fingerprint(spec, start, layouts, solutions)
    bare = frozenset(variant.name for variant in variants if variant.removes_all_context)
    return Inputs(project.root, start, project.machine, commits, layouts, fingerprint, warnings, bare, solutions)


def _commits(git: Git, spec: Spec, refs: Sequence[str]) -> dict[str, str]:
    commits = {ref: git.commit_of(ref) for ref in refs}
    if unknown := [ref for ref, commit in commits.items() if commit is None]:
        raise ContextTestError(*(_unknown_ref(git, spec, ref) for ref in unknown))
    return {ref: commit for ref, commit in commits.items() if commit}


def _unknown_ref(git: Git, spec: Spec, ref: str) -> str:
    if ref == "HEAD":
        return f"{git.folder} has no commit yet, and the code comes from one. Run git commit."
    cure = "Fetch it: this clone is shallow." if git.is_shallow() else "Name a commit, a branch or a tag."
    return f"{located(spec.name, _line_of(spec, ref))}: Git knows no commit {ref}. {cure}"


def _line_of(spec: Spec, ref: str) -> int | None:
    document = parse_yaml(read_file(spec.path).content, spec.name)
    places: dict[tuple[str | int, ...], str | None] = {
        ("eval", "ref"): spec.eval.settings.ref,
        **{("cases", index, "ref"): case.settings.ref for index, case in enumerate(spec.cases)},
        **{("cases", index, "solution"): case.solution for index, case in enumerate(spec.cases)},
        **{("eval", "variants", variant.name, "from"): variant.from_ref for variant in spec.eval.variants},
    }
    return next((document.line(place) for place, written in places.items() if written == ref), None)


def _relative_paths(project: Project, named: Iterable[str]) -> frozenset[str]:
    """Of each path itself, and of where it leads if it is a link."""
    forms = (
        form
        for path in map(with_slashes, named)
        for form in (paths.join(real_path(os.path.dirname(path)), paths.name_of(path)), real_path(path))
    )
    return frozenset(paths.relative(path, project.root) for path in forms if paths.is_inside(path, project.root))


def _empty_submodules(layouts: Iterable[Layout]) -> Iterator[str]:
    if empty := sorted({relative for layout in layouts for relative, item in layout.items() if item.mode == SUBMODULE}):
        yield f"Workspaces have no files in the submodules: {series(empty)}. If a case needs them, add them in setup."


def _fingerprint(spec: Spec, start: str, layouts: dict[tuple[str, str], Layout], solutions: dict[str, Solution]) -> str:
    """Return a hash of all the inputs. It holds no absolute path, so that the shards of other machines agree."""
    texts = [hashlib.sha256(read_file(path).content).hexdigest() for path in spec.files]
    digest = hashlib.sha256(json.dumps([start, texts]).encode())
    for key, layout in sorted(layouts.items()):
        names = [
            (relative, item.mode, hashlib.sha256(item.content).hexdigest() if isinstance(item, Snapshot) else item[1])
            for relative, item in sorted(layout.items())
        ]
        digest.update(json.dumps([key, names]).encode())
    for case, solution in sorted(solutions.items()):
        digest.update(json.dumps([case, solution.commit]).encode())
    return digest.hexdigest()
