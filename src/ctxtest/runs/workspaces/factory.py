"""The folder in which one run takes place, and the factory that hands such folders out."""

import os
import shutil
import tempfile
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Self

from ctxtest.errors import ContextTestError
from ctxtest.files.git import Git, GitError
from ctxtest.runs.records import DiffStat
from ctxtest.runs.spec.model import AgentCommand
from ctxtest.runs.workspaces.discoveries import LintResult, leftover_warnings, lint_workspace, merge_lints
from ctxtest.runs.workspaces.folders import Bin, remove_folder, temporary_base
from ctxtest.runs.workspaces.inputs import Inputs
from ctxtest.runs.workspaces.repository import History, Repository, Template, build_template
from ctxtest.runs.workspaces.solutions import Change


@contextmanager
def explained(work: str) -> Iterator[None]:
    """Turn an OSError in the block into a ContextTestError that names the `work`."""
    try:
        yield
    except OSError as error:
        raise ContextTestError(f"{work} failed ({error}). Check that the disk has room.") from error


class Workspace:
    """The checkout in which one run takes place. Its methods raise ContextTestError."""

    def __init__(self, inputs: Inputs, template: Template, top: str, private: str, waste: Bin) -> None:
        self._inputs = inputs
        self._waste = waste
        self._top, self._private = top, tempfile.mkdtemp(dir=private)
        self.path = os.path.join(top, "project")
        self.cwd = os.path.normpath(os.path.join(self.path, inputs.start))
        self.output_dir = os.path.join(top, "output")
        repository = Repository(os.path.join(self.path, ".git"), self.path, inputs.machine.env)
        # A copy: with hard links, one run could spoil the objects of the next.
        shutil.copytree(template.git_dir, repository.git_dir)
        repository.run("-c", "checkout.workers=0", "read-tree", "--reset", "-u", "HEAD")
        if os.path.realpath(self.cwd) != os.path.abspath(self.cwd):
            raise ContextTestError(f"{inputs.start} is behind a link in a workspace. Start in another folder, with -C.")
        os.makedirs(self.cwd, exist_ok=True)
        os.mkdir(self.output_dir)
        self._history = History(template, self._private, self.path, inputs.machine.env)

    def mark(self) -> None:
        """The patch starts here."""
        with explained("reading a workspace"):
            self._history.mark()

    def write_patch(self, destination: str) -> DiffStat:
        """All changes since the mark, less new files that Git ignores."""
        with explained("writing a patch"):
            return self._history.write_patch(destination)

    @property
    def changed_paths(self) -> tuple[str, ...]:
        """The relative paths of the files in the patch that was written last."""
        return self._history.changed_paths

    def apply(self, change: Change) -> None:
        """Delete and write the files of a change. Git writes them, so no link that an agent left is followed."""
        env = self._inputs.machine.env
        with explained("putting a solution's files in place"):
            for relative in change.deleted:
                path = os.path.normpath(os.path.join(self.path, relative))
                is_behind_link = os.path.realpath(os.path.dirname(path)) != os.path.dirname(path)
                if not is_behind_link and (os.path.islink(path) or os.path.isfile(path)):
                    os.unlink(path)
            if not change.written:
                return
            try:
                folder = tempfile.mkdtemp(dir=self._private)
                template = build_template(folder, change.written, Git(self._inputs.root, env), env)
            except GitError as error:
                raise ContextTestError(f"Git cannot read {self._inputs.root}: {error}.") from error
            repository = Repository(template.git_dir, self.path, env)
            repository.run("read-tree", "HEAD")
            repository.run("checkout-index", "--all", "--force")

    def keep_at(self, destination: str) -> None:
        """Moves the work tree there, in place of an earlier one."""
        with explained("keeping a workspace"):
            remove_folder(destination)
            os.makedirs(os.path.dirname(os.path.abspath(destination)), exist_ok=True)
            with suppress(shutil.Error):  # Across file systems, all but sockets and unreadable files is copied.
                shutil.move(self.path, destination)
        self.remove()

    def remove(self) -> None:
        """Remove the workspace, in the background where possible."""
        self._waste.take(self._top)
        remove_folder(self._private)


class WorkspaceFactory:
    """Builds each template once, and hands out workspaces.

    Its methods raise ContextTestError. Leaving it removes every workspace that was not kept.
    """

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._base = temporary_base(inputs.machine, inputs.root)
        self._templates: dict[tuple[str, str], Template] = {}
        self._tops: list[str] = []
        self._lock = threading.Lock()
        self._builder = ThreadPoolExecutor(1)
        self._ahead: dict[tuple[str, str], list[Future[Workspace]]] = {}

    def __enter__(self) -> Self:
        with explained("making a temporary folder"):
            self._private = self._new_folder()
        self._waste = Bin(self._private)
        return self

    def __exit__(self, *_: object) -> None:
        self._builder.shutdown(cancel_futures=True)
        self._waste.wait()
        for top in self._tops:
            remove_folder(top)

    def create(self, ref: str, variant: str) -> Workspace:
        """Return a new workspace for a ref and a variant's name. Any thread may call this."""
        try:
            ahead = self._ahead[ref, variant].pop(0)
        except (KeyError, IndexError):
            return self._create(self._inputs.commits[ref], variant)
        return self._create(self._inputs.commits[ref], variant) if ahead.cancel() else ahead.result()

    def create_ahead(self, ref: str, variant: str) -> None:
        """Starts on a workspace that a later `create` will hand out, so that its run need not wait for the checkout."""
        ahead = self._builder.submit(self._create, self._inputs.commits[ref], variant)
        self._ahead.setdefault((ref, variant), []).append(ahead)

    def lint(self, agents: Sequence[AgentCommand]) -> LintResult:
        """On the code of the first ref: all refs get the same context."""
        first = next(iter(self._inputs.layouts), ("",))[0]
        layouts = [layout for (commit, _), layout in self._inputs.layouts.items() if commit == first]
        varying = {path for layout in layouts for path, _ in layout.items() ^ layouts[0].items()}
        lints = {}
        warnings = list(self._inputs.warnings)
        for variant in (variant for commit, variant in self._inputs.layouts if commit == first):
            workspace = self._create(first, variant)
            lints[variant] = lint_workspace(workspace.cwd, self._inputs.machine, agents, varying)
            if variant in self._inputs.bare_variants:
                warnings += leftover_warnings(variant, workspace.cwd, self._inputs.machine, agents)
            workspace.remove()
        return merge_lints(lints, warnings)

    def _create(self, commit: str, variant: str) -> Workspace:
        with explained("making a workspace"):
            template = self._template(commit, variant)
            return Workspace(self._inputs, template, self._new_folder(), self._private, self._waste)

    def _new_folder(self) -> str:
        self._tops.append(top := os.path.normpath(tempfile.mkdtemp(dir=self._base)))
        return top

    def _template(self, commit: str, variant: str) -> Template:
        inputs, key = self._inputs, (commit, variant)
        with self._lock:
            if key not in self._templates:
                folder, env = tempfile.mkdtemp(dir=self._private), inputs.machine.env
                try:
                    self._templates[key] = build_template(folder, inputs.layouts[key], Git(inputs.root, env), env)
                except GitError as error:
                    raise ContextTestError(f"Git cannot read {inputs.root}: {error}.") from error
            return self._templates[key]
