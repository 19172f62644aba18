"""What the recordings cannot show: lines, reasons, findings, and hard input."""

import itertools
import json
import os
import re

import pytest

from ctxtest.agents import adapter_for
from ctxtest.agents.gemini.imports import code_spans
from ctxtest.agents.kit.adapter import Launch
from ctxtest.graph import Assumption, Cause, State
from tests.support.cases import open_case
from tests.support.workspace import Workspace, skill

TARGET = ("--target", "gemini")
SETTINGS = ".gemini/settings.json"


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path)


def discover(tmp_path, files):
    project, cwd = open_case({"files": {f"repo/{name}": text for name, text in files.items()}}, tmp_path)
    return adapter_for("gemini").discover(Launch(project, cwd, [Assumption.TRUST]))


def naming(*names):
    return json.dumps({"context": {"fileName": names}})


def test_pieces_around_an_import_keep_their_lines(tmp_path):
    graph = discover(tmp_path, {"GEMINI.md": "one\n@a.md\nask @someone\nfour\n", "a.md": "inner"})
    assert [os.path.basename(node.path) for node in graph.nodes] == ["GEMINI.md", "a.md", "GEMINI.md"]
    tail = graph.nodes[2].text
    assert tail.line_at(tail.text.index("four")) == 4
    assert "@someone" not in tail.text
    assert graph.nodes[1].imported_by.line == 2


@pytest.mark.parametrize(
    ("level", "cause", "is_asked"),
    [(None, Cause.NEEDS_TRUST, True), ("DO_NOT_TRUST", Cause.EXCLUDED, False), ("MAYBE", Cause.INVALID, False)],
)
def test_trust_is_asked_for_only_where_nothing_is_recorded(tmp_path, level, cause, is_asked):
    rules = json.dumps({"{root}": level} if level else {})
    launch = Launch(*open_case({"files": {"home/.gemini/trustedFolders.json": rules, "repo/GEMINI.md": "x"}}, tmp_path))
    graph = adapter_for("gemini").discover(launch)
    assert (graph.refusal.cause, bool(launch.asked)) == (cause, is_asked)
    assert [node.state for node in graph.nodes] == [State.IGNORED]


def test_a_folder_counts_as_trusted_unless_the_contract_says_otherwise(workspace):
    workspace.write({"GEMINI.md": "Be brief."})
    assertion = {"expect": "available", "contains": "Be brief."}
    assert workspace.status("gemini", **assertion) == "PASS"
    assert workspace.status("gemini", top={"assume": {"trust": False}}, **assertion) == "FAIL"


@pytest.mark.parametrize("folder", ["src", "private", "../lib/deep"])
def test_a_listed_name_that_a_read_could_load_is_not_ruled_out(workspace, folder):
    settings = json.dumps({"context": {"fileName": "TEAM.md", "includeDirectories": ["../lib"]}})
    workspace.write({SETTINGS: settings, ".gitignore": "private/", f"{folder}/TEAM.md": "Secret."})
    assert workspace.status("gemini", expect="unavailable", contains="Secret.") == "UNKNOWN"


def test_a_refused_read_names_the_ignore_files(workspace):
    workspace.write({".geminiignore": "*.ts", "src/GEMINI.md": "Be brief.", "src/a.ts": ""})
    trace = workspace.trace("gemini", expect="available", contains="Be brief.", touching=["src/a.ts"])
    assert trace["status"] == "FAIL"
    assert ".geminiignore" in trace["suggestedFix"]


@pytest.mark.parametrize(
    ("files", "code", "path"),
    [
        ({"GEMINI.md": "See @docs/gone.md"}, "broken-import", "GEMINI.md"),
        ({"GEMINI.md": "See @a.md.", "a.md": "x"}, "unexpanded-import", "GEMINI.md"),
        ({"GEMINI.md": "\ufeff@a.md", "a.md": "x"}, "unexpanded-import", "GEMINI.md"),
        ({"GEMINI.md": "@../out.md", "../out.md": "x"}, "unexpanded-import", "GEMINI.md"),
        ({"GEMINI.md": "@./1"} | {f"{n}": f"@./{n + 1}" for n in range(1, 7)}, "unexpanded-import", "5"),
        ({"GEMINI.md": "text".encode("utf-16")}, "unreadable-surface", "GEMINI.md"),
        ({"GEMINI.md": b"caf\xe9"}, "unreadable-surface", "GEMINI.md"),
        ({".gemini/GEMINI.md": "x"}, "misplaced-file", ".gemini/GEMINI.md"),
        ({SETTINGS: '{"contextFileName": "AGENTS.md"}'}, "ignored-setting", SETTINGS),
        ({SETTINGS: naming("docs/*.md")}, "ignored-setting", SETTINGS),
        ({SETTINGS: "{,}"}, "agent-will-not-start", SETTINGS),
        ({".gemini/skills/a/SKILL.md": "Body."}, "skipped-skill", ".gemini/skills/a/SKILL.md"),
        ({".gemini/skills/g/a/SKILL.md": skill("a")}, "skipped-skill", ".gemini/skills/g/a/SKILL.md"),
        (
            {".gemini/skills/a/SKILL.md": skill("a"), ".agents/skills/a/SKILL.md": skill("a", "Other.")},
            "shadowed-skill",
            ".gemini/skills/a/SKILL.md",
        ),
        ({"GEMINI.md": "x", "sub/GEMINI.md": "y", "sub/.git": ""}, "root-boundary", "sub/.git"),
    ],
)
def test_a_loss_is_one_warning(workspace, files, code, path):
    assert workspace.write(files).warnings(*TARGET) == [(code, path)]


@pytest.mark.parametrize(
    "files",
    [
        {"GEMINI.md": "Ask @someone about @scope/pkg.js and @/lib/db.ts, not `@gone.md`."},
        {"GEMINI.md": "@a.md\nAs said in @a.md.", "a.md": "x"},
        {"GEMINI.md": "@.gemini/GEMINI.md\n", ".gemini/GEMINI.md": "x"},
        {SETTINGS: naming("GEMINI.local.md"), "GEMINI.local.md": "x"},
        {".gemini/skills/a/SKILL.md": skill("a"), ".agents/skills/a/SKILL.md": skill("a")},
        {"docs/gemini.md": "x"},
    ],
)
def test_no_warning_where_nothing_is_lost(workspace, files):
    assert workspace.write(files).warnings(*TARGET) == []


def test_code_spans_are_those_of_the_plain_pattern():
    for letters in itertools.product("`a", repeat=11):
        text = "".join(letters)
        assert list(code_spans(text)) == [found.span() for found in re.finditer(r"(`+).*?\1", text)]


def test_imports_that_multiply_end_in_a_gap(tmp_path):
    graph = discover(tmp_path, {"GEMINI.md": "@./1 " * 60} | {f"{n}": f"@./{n + 1} " * 60 for n in range(1, 6)})
    assert [gap.instructions for gap in graph.gaps] == [True]


@pytest.mark.parametrize(
    "files",
    [
        {"GEMINI.md": "@" + "." * 200_000},
        {"GEMINI.md": "`" * 200_001 + " @a"},
        {"GEMINI.md": "".join(f"@gone{n}.md\n" for n in range(20_000))},
        {SETTINGS: '{"a":' * 100_000},
        {".agents/skills/a/SKILL.md": skill("a", "[" * 100_000)},
    ],
    ids=["dots", "ticks", "missing", "json", "yaml"],
)
def test_hard_input_hides_nothing_else(tmp_path, files):
    graph = discover(tmp_path, files | {".agents/skills/fine/SKILL.md": skill("fine")})
    assert "fine" in [node.name for node in graph.nodes if node.state is State.SENT]
    assert len(graph.problems) < 60
