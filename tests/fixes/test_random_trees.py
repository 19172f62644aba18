"""What `fix` promises, on random trees. The judge is the disk, Git and the public API, never the proof's own code."""

import errno
import itertools
import os
import shutil
import stat
import subprocess
from collections import Counter
from typing import NamedTuple

import pytest

import ctxtest
from ctxtest import host
from tests.support.cases import MARKER
from tests.support.faulty_trees import FOLDERS, SOURCE_FILES, FaultyTree
from tests.support.workspace import Workspace

QUICK_SEEDS = range(4)
SLOW_SEEDS = range(4, 150)  # A tree takes about four seconds.
FLAGS = ((), ("--unsafe",), ("--no-links",), ("--unsafe", "--no-links"))
OWN_FILES = {"CLAUDE.md": "claude", "GEMINI.md": "gemini", ".github/copilot-instructions.md": "copilot"}
BEST_FIRST = ("PASS", "UNKNOWN", "FAIL")


class File(NamedTuple):
    content: bytes
    mode: int

    @property
    def markers(self):
        return MARKER.findall(self.content.decode())


class Start(NamedTuple):
    agent: str
    folder: str
    trust: bool
    imports: bool
    reads_files: bool


class Delivery(NamedTuple):
    lines: Counter
    """How often each marker of an instruction is sent."""
    descriptions: set
    """The markers of the skills that are listed."""
    skills: set
    commands: set
    """The skills that a person can invoke."""
    is_refused: bool


def disk(repo):
    """Return each file, or each link's text, in and beside the repository."""
    found = {}
    for path in repo.parent.rglob("*"):
        name = os.path.relpath(path, repo)
        if path.is_symlink():
            found[name] = os.readlink(path)
        elif path.is_file():
            found[name] = File(path.read_bytes(), stat.S_IMODE(path.stat().st_mode))
    return found


def files_of(state):
    return {path: file for path, file in state.items() if isinstance(file, File) and not path.startswith(".git/")}


def as_git_sees(state):
    """Return the state without the modes that a patch cannot hold."""
    return state | {path: file._replace(mode=file.mode & stat.S_IXUSR) for path, file in files_of(state).items()}


def ignored_among(workspace, names):
    command = ["git", "check-ignore", "--no-index", "-z", "--stdin"]
    done = subprocess.run(command, cwd=workspace.repo, input="\0".join(names), capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    return set(done.stdout.split("\0")) - {""}


def starts_of(tree, agents):
    """Yield two starts for each agent and folder: one that may get all, and one that reads no file."""
    for agent, folder in itertools.product(agents, FOLDERS):
        if any(path.startswith(folder) and path not in SOURCE_FILES for path in tree.files):
            yield Start(agent, folder, trust=True, imports=True, reads_files=True)
            yield Start(agent, folder, trust=tree.chance(0.5), imports=tree.chance(0.3), reads_files=False)


def deliver(start):
    touching = [f"/case/repo/{name}" for name in SOURCE_FILES if start.reads_files]
    graph = ctxtest.discover(
        start.agent, start.folder or ".", trust=start.trust, imports=start.imports, touching=touching
    )
    sent = [node for node in graph.nodes if node.state is ctxtest.State.SENT]
    skills = [node for node in sent if node.kind is ctxtest.Kind.SKILL]
    return Delivery(
        lines=Counter(marker for node in sent if node not in skills for marker in MARKER.findall(node.text.text)),
        descriptions={marker for node in skills for marker in MARKER.findall(node.text.text)},
        skills={node.name for node in skills},
        commands={node.name for node in graph.nodes if node.state is ctxtest.State.MANUAL},
        is_refused=graph.refusal is not None,
    )


class View:
    """The repository at one moment: its disk, what each agent gets, and what `check` says."""

    def __init__(self, workspace, tree, starts):
        self.disk = disk(workspace.repo)
        self.files = files_of(self.disk)
        self.deliveries = {start: deliver(start) for start in starts}
        report = workspace.json(*(f"--target={target}" for target in tree.targets))
        self.verdicts = {(trace["assertionId"], trace["target"]): trace["status"] for trace in report["traces"]}
        self.warnings = [
            (finding["code"], target, self._names_of(workspace, place["path"]))
            for finding in report["findings"]
            for place in finding.get("details") or [finding]
            for target in finding["targets"] or [None]
            if finding["severity"] == "warning"
        ]

    def _names_of(self, workspace, path):
        """Return all that tells a file even after a rename: its path, its real path and its markers."""
        real = os.path.relpath((workspace.repo / path).resolve(), workspace.repo)
        return {path, real, *(self.files[real].markers if real in self.files else ())}


def assert_no_agent_is_harmed(tree, before, after, private):
    for start, old in before.deliveries.items():
        new = after.deliveries[start]
        kept_out = tree.excluded if start.reads_files else tree.excluded | tree.scoped
        assert old.lines.keys() - new.lines.keys() <= kept_out, f"{start} loses text"
        assert old.skills <= new.skills, f"{start} loses a skill"
        assert old.descriptions <= new.descriptions, f"{start} gets another skill of the same name"
        assert old.commands <= new.commands | new.skills, f"{start} loses a command"
        twice = [marker for marker, times in new.lines.items() if times > max(1, old.lines[marker])]
        assert not twice, f"{start} gets text twice"
        assert tree.manual_skills.isdisjoint(new.descriptions - old.descriptions), f"{start} gets a manual skill"

    for start, new in after.deliveries.items():
        if not before.deliveries[start].is_refused:  # An agent that now starts gets its own personal files too.
            gained = {*new.lines, *new.descriptions} - markers_for(before, start.agent)
            assert private.isdisjoint(gained), f"{start} gets ignored text"


def markers_for(view, agent):
    deliveries = [delivery for start, delivery in view.deliveries.items() if start.agent == agent]
    return {marker for delivery in deliveries for marker in (*delivery.lines, *delivery.descriptions)}


def assert_check_is_no_worse(before, after):
    for code, target, names in after.warnings:
        is_known = any((code, target) == old[:2] and names & old[2] for old in before.warnings)
        assert is_known, f"{code} is new for {target} in {names}"
    for assertion, status in before.verdicts.items():
        assert BEST_FIRST.index(after.verdicts[assertion]) <= BEST_FIRST.index(status), f"{assertion} gets worse"


def assert_the_gains_are_real(report, after):
    for gained in report["gains"]:
        # Where the project's config stops an agent, it still starts, and gains, without trust.
        deliveries = [
            deliver(start._replace(trust=False)) if delivery.is_refused else delivery
            for start, delivery in after.deliveries.items()
            if start.agent == gained["target"]
        ]
        assert set(gained["skills"]) <= {name for each in deliveries for name in each.skills | each.commands}
        sent = {marker for each in deliveries for marker in (*each.lines, *each.descriptions)}
        for source in gained["sources"]:
            markers = after.files[source].markers if source in after.files else []
            assert not markers or sent.intersection(markers), f"{source} is no gain"


def assert_no_text_is_lost(before, after, may_move_text):
    lines = {line for file in after.files.values() for line in lines_of(file)}
    for path, old in before.files.items():
        prose = [line for line in lines_of(old) if b"ZZ_" in line and not line.startswith(b"description")]
        assert set(prose) <= lines or not path.endswith(".md"), f"a line of {path} is deleted or reworded"
        heirs = [new for new in after.files.values() if set(old.markers) <= set(new.markers)]
        assert heirs, f"{path} is torn apart"
        if old.markers and not may_move_text:
            assert any(new.markers == old.markers and style(new) == style(old) for new in heirs), f"{path} is restyled"
        elif old.markers and path in after.files and after.files[path].markers[:1] == old.markers[:1]:
            assert style(after.files[path])[0] == old.mode, f"{path} has another mode"
    for path, new in after.files.items():
        if new != before.files.get(path) and not any(len(style(old)[1]) > 1 for old in before.files.values()):
            assert len(style(new)[1]) <= 1, f"{path} has mixed line ends"


def lines_of(file):
    return file.content.removeprefix("\ufeff".encode()).splitlines()


def style(file):
    """Return a file's mode, and the kinds of line end in it. One that has a single line counts as LF."""
    ends = {line.endswith(b"\r") for line in file.content.split(b"\n")[:-1]}
    return file.mode, ends or {False}


def assert_protected_files_are_left(workspace, tree, before, after, private):
    changed = {path for path in before.disk | after.disk if before.disk.get(path) != after.disk.get(path)}
    assert not [path for path in changed if path.startswith(("../", ".git/"))]
    behind_links = {path for path in changed for parent in (workspace.repo / path).parents if parent.is_symlink()}
    assert not ignored_among(workspace, changed - behind_links)
    assert changed.isdisjoint(tree.generated)
    if "rulesync.jsonc" in tree.files:
        assert not [path for path in changed if path.startswith(".") or path.endswith(tuple(OWN_FILES))]
    for path in changed & after.files.keys():
        assert private.isdisjoint(after.files[path].markers), f"{path} holds ignored text"


def private_markers(workspace, before):
    """Return the markers that only ignored files hold, or those outside the root."""
    inside = [path for path in before.files if not path.startswith("../")]
    shared = set(inside) - ignored_among(workspace, inside)
    everything = {marker for file in before.files.values() for marker in file.markers}
    return everything - {marker for path in shared for marker in before.files[path].markers}


def assert_a_failed_write_changes_nothing(workspace, arguments, failing_call, monkeypatch):
    start, calls, rename = disk(workspace.repo), itertools.count(), os.rename

    def rename_or_fail(source, destination):
        if next(calls) == failing_call:
            raise OSError(errno.ENOSPC, "No space left on device")
        rename(source, destination)

    with monkeypatch.context() as patched:
        patched.setattr(os, "rename", rename_or_fail)
        assert workspace.run(*arguments).code == 2
    assert disk(workspace.repo) == start


@pytest.mark.parametrize("seed", [*QUICK_SEEDS, *(pytest.param(seed, marks=pytest.mark.slow) for seed in SLOW_SEEDS)])
def test_fix_keeps_its_promises(seed, tmp_path, monkeypatch):
    tree, flags = FaultyTree(seed), FLAGS[seed % len(FLAGS)]
    workspace = Workspace(tmp_path / "machine").write(tree.files, tree.links)
    for path, mode in tree.modes.items():
        (workspace.repo / path).chmod(mode)
    workspace.track()
    monkeypatch.setattr(host, "current_host", lambda: workspace.host)
    arguments = ("fix", *flags, *(f"--target={target}" for target in tree.targets))
    if tree.chance(0.2):
        arguments += ("--only=duplicate-context", "--only=unread-context", "--only=shadowed-instructions")

    untouched = disk(workspace.repo)
    plan = workspace.json(*arguments, "--diff")
    assert disk(workspace.repo) == untouched
    agents = [*plan["targets"], *plan["protectedAgents"]]
    tracked = workspace.git("ls-files").splitlines()
    assert {agent for name, agent in OWN_FILES.items() if name in tracked} <= set(agents)
    if not plan["patch"]:
        assert plan["fixes"] == []
        return

    starts = list(starts_of(tree, agents))
    before = View(workspace, tree, starts)
    private = private_markers(workspace, before)
    patched = shutil.copytree(workspace.repo.parent, tmp_path / "patched", symlinks=True) / "repo"
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=plan["patch"].encode(), cwd=patched, check=True)
    if seed % 7 == 0:
        last_move = plan["patch"].count("diff --git ") - 1
        assert_a_failed_write_changes_nothing(workspace, arguments, last_move, monkeypatch)
    report = workspace.json(*arguments)
    after = View(workspace, tree, starts)

    assert as_git_sees(disk(patched)) == as_git_sees(after.disk)
    assert_no_text_is_lost(before, after, may_move_text="--unsafe" in flags)
    assert_protected_files_are_left(workspace, tree, before, after, private)
    assert_no_agent_is_harmed(tree, before, after, private)
    assert_check_is_no_worse(before, after)
    assert_the_gains_are_real(report, after)
    if "--no-links" in flags:
        assert len(after.disk) - len(after.files) <= len(before.disk) - len(before.files)
    assert workspace.json(*arguments, "--diff")["patch"] == ""
