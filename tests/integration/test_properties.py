"""What holds for every tree and contract. The seed is fixed in conftest.py."""

import itertools
import json
import random
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxtest.agents import AGENTS
from ctxtest.files.project import open_project
from ctxtest.files.store import DiskStore
from ctxtest.files.versions import at_commit, isolated
from tests.support.workspace import Workspace, skill

pytestmark = pytest.mark.slow

ALL_AGENTS = [f"--target={agent}" for agent in AGENTS]
WORDS = ["ALPHA", "BETA"]
FOLDERS = ["", "a/", "a/b/", "private/"]
PROSE_FILES = [
    *("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", "TEAM.md", "notes.md"),
    *(".claude/rules/r.md", ".claude/commands/s.md", ".claude/skills/s/SKILL.md", ".agents/skills/s/SKILL.md"),
]
CONFIGS = {
    ".codex/config.toml": ["project_doc_max_bytes = 12", 'project_doc_fallback_filenames = ["TEAM.md"]', "x ="],
    ".claude/settings.json": [
        '{"claudeMdExcludes": ["**/notes.md"]}',
        '{"permissions": {"deny": ["Read(a/**)"]}}',
        "{,",
    ],
    ".gitignore": ["private/", "*.local.md"],
}
HEADS = [
    "",
    "",
    "---\npaths: a/**\n---\n",
    skill("s", "ALPHA", body=""),
    skill("s", more="disable-model-invocation: true\n"),
]
PIECES = [
    *WORDS,
    *WORDS,
    "@notes.md",
    "@../notes.md",
    "@AGENTS.md",
    "@private/notes.md",
    "@gone.md",
    "<!-- BETA -->",
    "```",
]

prose = st.builds(
    lambda head, pieces: head + "\n\n".join(pieces),
    st.sampled_from(HEADS),
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=4),
)
routes = st.builds(str.__add__, st.sampled_from(FOLDERS), st.sampled_from(PROSE_FILES))
configs = st.sampled_from(
    [(folder + name, text) for folder in FOLDERS[:2] for name in CONFIGS for text in CONFIGS[name]]
)
link_targets = st.sampled_from(["notes.md", "../notes.md", "AGENTS.md", "gone.md", ".", "../../private/notes.md"])
trees = st.tuples(
    st.builds(
        lambda files, more: files | dict(more),
        st.dictionaries(routes, prose, min_size=4, max_size=12),
        st.lists(configs, max_size=3),
    ),
    st.dictionaries(routes, link_targets, max_size=2),
)
SUBJECTS = [*({"contains": word} for word in WORDS), {"source": "notes.md"}, {"source": "private/**"}, {"name": "s"}]


@contextmanager
def built(tree):
    files, links = tree
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder)).write({"a/b/main.py": ""} | files)
        yield workspace.write({}, {name: target for name, target in links.items() if name not in files})


def verdicts(workspace, expect, **top):
    workspace.contract(*({"expect": expect, **subject} for subject in SUBJECTS), cwd=[".", "a/b"], **top)
    return [trace["status"] for trace in workspace.json(*ALL_AGENTS)["traces"]]


@settings(max_examples=25)
@given(
    trees,
    st.dictionaries(
        routes | st.sampled_from(sorted(CONFIGS)), st.binary(max_size=40) | st.text(max_size=40), max_size=3
    ),
)
def test_no_tree_causes_a_traceback(tree, noise):
    with built((tree[0] | noise, tree[1])) as workspace:
        for command in (["check"], ["show", "--text"], ["why", "ALPHA", "-C", "a"], ["init"]):
            assert workspace.run(*command, *ALL_AGENTS).code == 0


KEYS = [
    "id",
    "expect",
    "contains",
    "source",
    "name",
    "cwd",
    "touching",
    "targets",
    "manual",
    "max_bytes",
    "of",
    "path",
    "finding",
    "1",
]
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.text("a/*.{},[]\\~! \0é(", max_size=6)
    | st.sampled_from(["available", "budget", "codex"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    max_leaves=4,
)
assertions = st.builds(
    dict.__or__,
    st.sampled_from(
        [{"id": "x", "expect": "unavailable", "source": "a"}, {"id": "y", "expect": "available", "contains": "a"}]
    ),
    st.dictionaries(st.sampled_from(KEYS), values, max_size=2),
)
contracts = st.builds(
    lambda items, top: json.dumps({"version": 1, "assertions": items} | top),
    st.lists(assertions, max_size=2),
    st.dictionaries(
        st.sampled_from(["cwd", "touching", "ignore", "allow", "assume", "targets", "assertions"]), values, max_size=1
    ),
)


def test_no_contract_causes_a_traceback(workspace):
    workspace.write({"AGENTS.md": "a", "a/CLAUDE.md": "a"})

    @settings(max_examples=150)
    @given(contracts | st.text("-:? \n\t[]{},&*!|>'\"%#<a1", max_size=25) | st.binary(max_size=20))
    def check(text):
        result = workspace.write({".context-tests.yml": text}).run()
        assert bool(result.stdout) == (result.code != 2)
        assert all(line.startswith("error: .context-tests.yml:") for line in result.stderr.splitlines())

    check()


@settings(max_examples=20)
@given(trees)
def test_available_and_unavailable_never_both_pass(tree):
    with built(tree) as workspace:
        assert ("PASS", "PASS") not in zip(
            verdicts(workspace, "available"), verdicts(workspace, "unavailable"), strict=True
        )


@settings(max_examples=12)
@given(trees, st.sampled_from(["available", "unavailable"]))
def test_settling_an_assumption_never_flips_a_verdict(tree, expect):
    # An agent that needs trust to start is judged as trusted, so `trust: false` is a different question for it.
    starts = {"GEMINI_CLI_TRUST_WORKSPACE": "true"}
    with built(tree) as workspace:
        unsettled = verdicts(workspace.with_env(**starts), expect)
        choices = [
            {"assume": {"trust": trust, "imports": imports}}
            for trust, imports in itertools.product([True, False], repeat=2)
        ]
        for top in (*choices, {"touching": ["a/b/main.py", "private/notes.md"]}):
            pairs = set(zip(unsettled, verdicts(workspace, expect, **top), strict=True))
            assert {(before, after) for before, after in pairs if before not in ("UNKNOWN", after)} == set()


def losses(findings, folder):
    """What a run says of one start folder, whether or not it shares a finding with other folders."""
    parts = ((finding, part) for finding in findings for part in finding["details"] or [finding])
    return {(finding["code"], part["path"], part.get("line")) for finding, part in parts if folder in part["folders"]}


@settings(max_examples=15)
@given(trees)
def test_the_sweep_equals_single_runs(tree):
    with built(tree) as workspace:
        sweep = workspace.json(*ALL_AGENTS)
        for folder in sweep["startFolders"]:
            assert losses(sweep["findings"], folder) == losses(workspace.findings(folder, *ALL_AGENTS), folder)


def contents(project):
    def describe(path):
        tree = project.tree
        return tree.link_target(path) if tree.is_link(path) else (tree.size(path), tree.read(path)), tree.entry(path)

    return {project.display_path(path): describe(path) for path in project.inventory.files()}, [
        *map(project.display_path, project.inventory.folders)
    ]


@settings(max_examples=12)
@given(trees)
def test_a_commits_tree_equals_a_clean_checkout(tree):
    with built(tree) as workspace:
        commit = workspace.commit().git("rev-parse", "HEAD")
        workspace.git("clone", "-q", "--template=", ".", "../clone")
        workspace.git("rm", "-qrf", ".")
        machine, disk, _ = workspace.host
        project, clone = (open_project(f"/case/{name}", machine, disk) for name in ("repo", "clone"))
        with at_commit(project, project.git, commit) as committed:
            assert contents(committed) == contents(clone) == contents(isolated(clone))


@settings(max_examples=15)
@given(trees, st.integers())
def test_the_order_of_a_listing_changes_nothing(tree, seed):
    class Shuffled(DiskStore):
        def listing(self, folder):
            entries = list(super().listing(folder).items())
            return dict(random.Random(seed).sample(entries, len(entries)))

    with built(tree) as workspace:
        report = workspace.contract(*({"expect": "available", **subject} for subject in SUBJECTS)).json(*ALL_AGENTS)
        workspace.host = workspace.host._replace(disk=Shuffled(str(workspace.base)))
        assert workspace.json(*ALL_AGENTS) == report
