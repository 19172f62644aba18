import pytest

from ctxtest.agents import ADAPTER_LOADERS
from ctxtest.analysis.people_only import is_for_people_only
from ctxtest.analysis.request import Request, resolve_request
from ctxtest.analysis.unread import unread_problems
from tests.support.workspace import skill

SHARED = {"AGENTS.md": "Be kind."}
LINKED = {"CLAUDE.md": "AGENTS.md"}
RULE = "---\npaths: ['*.py']\n---\nUse types."
COPILOT_RULE = "---\napplyTo: '*.py'\n---\n# Python\nUse types."
FOR_PEOPLE = skill("s", more="disable-model-invocation: true\n")
POLICY = "policy:\n  allow_implicit_invocation: false\n"


def unread(workspace, *targets):
    """Each finding as its severity, its target and its files."""
    arguments = [word for target in targets for word in ("--target", target)]
    return [
        (each["severity"], *each["targets"], [detail["path"] for detail in each.get("details") or [each]])
        for each in workspace.findings(*arguments, code="unread-context")
    ]


def test_a_folder_with_instructions_for_one_agent(workspace):
    workspace.write(SHARED | {"api/CLAUDE.md": "Api."}, LINKED)
    assert unread(workspace) == unread(workspace, "codex") == [("warning", "codex", ["api/CLAUDE.md"])]
    (finding,) = workspace.findings(code="unread-context")
    assert (finding["folders"], finding["fix"]) == (["api"], "Link api/AGENTS.md to api/CLAUDE.md.")


def test_one_finding_for_each_target_and_kind(workspace):
    skills = {f".claude/skills/{name}/SKILL.md": skill(name) for name in "ab"}
    workspace.write({"CLAUDE.md": "Root.", "api/CLAUDE.md": "Api."} | skills)
    assert sorted(unread(workspace, "codex", "gemini")) == [
        ("warning", target, files)
        for target in ("codex", "gemini")
        for files in (list(skills), ["CLAUDE.md", "api/CLAUDE.md"])
    ]
    findings = workspace.findings("--target", "codex", "--target", "gemini", code="unread-context")
    assert len({each["fingerprint"] for each in findings}) == 4


def test_it_is_a_warning_only_for_an_agent_that_the_team_uses(workspace):
    workspace.write({"CLAUDE.md": "Root."})
    assert unread(workspace) == [("info", "codex", ["CLAUDE.md"])]
    assert unread(workspace, "codex") == [("warning", "codex", ["CLAUDE.md"])]
    assert unread(workspace.contract(targets=["codex"])) == [("warning", "codex", ["CLAUDE.md"])]
    assert unread(workspace.contract().write({".codex/config.toml": ""})) == [("warning", "codex", ["CLAUDE.md"])]


def test_an_empty_file_gives_nothing(workspace):
    (finding,) = workspace.write({"AGENTS.md": "", "CLAUDE.md": "Rules."}).findings()
    assert (finding["severity"], finding["fix"]) == (
        "warning",
        "Replace AGENTS.md, which has no text of its own, with a link to CLAUDE.md.",
    )


def test_the_place_is_the_file_that_has_the_text(workspace):
    workspace.write({"CLAUDE.md": "@docs/a.md", "docs/a.md": "A.", "text.md": "B."}, {"api/CLAUDE.md": "../text.md"})
    assert unread(workspace, "codex") == [("warning", "codex", ["docs/a.md", "text.md"])]


def test_a_run_in_a_subfolder_sees_the_folders_above(workspace):
    workspace.write({"CLAUDE.md": "Root.", "api/x.py": "", "web/CLAUDE.md": "Web."})
    assert workspace.warnings("api", "--target", "codex") == [("unread-context", "CLAUDE.md")]


def test_a_rule_is_a_warning_only_for_a_target_that_has_rules(workspace):
    rule = ".github/instructions/py.instructions.md"
    workspace.write(SHARED | {rule: COPILOT_RULE, "a.py": ""}, LINKED)
    assert unread(workspace) == [("warning", "claude", [rule]), ("info", "codex", [rule])]
    assert unread(workspace.write({".claude/rules/py.md": RULE}), "claude") == []


def test_subfolders_that_codex_does_not_load_from_the_root_are_one_info(workspace):
    workspace.write(SHARED | {"api/AGENTS.md": "Api.", "web/AGENTS.md": "Web."})
    assert unread(workspace) == [("info", "codex", ["api/AGENTS.md", "web/AGENTS.md"])]


@pytest.mark.parametrize(
    ("files", "links"),
    [
        ({"api/CLAUDE.md": " \n"}, {}),
        ({"api/CLAUDE.md": "<!-- To do. -->"}, {}),
        ({"api/CLAUDE.md": "Be kind."}, {}),
        ({"api/CLAUDE.md": "See ../AGENTS.md."}, {}),
        ({"api/CLAUDE.local.md": "Mine."}, {}),
        ({"api/CLAUDE.md": "Mine.", ".gitignore": "api/CLAUDE.md"}, {}),
        ({"GEMINI.md": "Other words."}, {}),
        ({"node_modules/x/CLAUDE.md": "Theirs."}, {}),
        ({".claude/commands/c.md": "A command."}, {}),
        ({".agents/skills/s/SKILL.md": skill("s")}, {".claude/skills": "../.agents/skills"}),
        ({".agents/skills/s/SKILL.md": skill("s"), ".claude/skills/s/SKILL.md": skill("other")}, {}),
        ({".claude/skills/s/SKILL.md": FOR_PEOPLE}, {}),
        ({".agents/skills/s/SKILL.md": FOR_PEOPLE}, {}),
        ({".claude/skills/s/SKILL.md": skill("s"), ".claude/skills/s/agents/openai.yaml": POLICY}, {}),
        ({"../home/.claude/skills/s/SKILL.md": skill("s")}, {}),
    ],
)
def test_nothing_is_lacking(workspace, files, links):
    assert unread(workspace.write(SHARED | files, LINKED | links).track()) == []


@pytest.mark.parametrize(
    ("code", "files", "links"),
    [
        ("shadowed-instructions", {"api/AGENTS.md": "Api."}, {}),
        ("misplaced-file", {"api/CLAUDE.md": "Api.", "api/AGENTS.md.txt": "Api too."}, {}),
        ("dangling-link", {"api/CLAUDE.md": "Api."}, {"api/AGENTS.md": "gone.md"}),
        ("dangling-link", {".agents/skills/s/SKILL.md": skill("s")}, {".claude/skills": "../gone"}),
        ("dangling-link", {".agents/skills/s/SKILL.md": skill("s")}, {".claude/skills/s": "../gone"}),
        ("link-as-text", {".agents/skills/s/SKILL.md": skill("s"), ".claude/skills": "../.agents/skills"}, {}),
        ("skipped-skill", {".claude/skills/s/SKILL.md": "No frontmatter."}, {".agents/skills": "../.claude/skills"}),
        ("skipped-skill", {".claude/skills/s/SKILL.md": skill("s"), ".agents/skills/s/skill.md": skill("s")}, {}),
        ("codex-instruction-limit", {"AGENTS.md": "x" * 40_000, "a/AGENTS.md": "A."}, {"a/CLAUDE.md": "AGENTS.md"}),
        ("external-import-approval", {"a/AGENTS.md": "A.", "a/CLAUDE.md": "@../b.md", "b.md": "A."}, {}),
        ("agent-will-not-start", {"api/CLAUDE.md": "Api.", "../home/.codex/config.toml": "x ="}, {}),
    ],
)
def test_a_loss_that_another_finding_explains_is_not_repeated(workspace, code, files, links):
    codes = {found for found, _ in workspace.write(SHARED | files, LINKED | links).warnings()}
    assert code in codes
    assert "unread-context" not in codes


def test_a_personal_skill_does_not_stand_in_for_the_projects(workspace):
    workspace.write({".agents/skills/s/SKILL.md": skill("s"), "../home/.claude/skills/s/SKILL.md": skill("s")})
    assert unread(workspace, "claude") == [("warning", "claude", [".agents/skills/s/SKILL.md"])]


@pytest.mark.parametrize(
    ("guard", "left"),
    [
        ({"source": "api/CLAUDE.md", "targets": ["codex"]}, ["web/CLAUDE.md"]),
        ({"contains": "Api.", "targets": ["codex"], "cwd": "api"}, ["web/CLAUDE.md"]),
        ({"source": "api/CLAUDE.md", "cwd": "web"}, ["api/CLAUDE.md", "web/CLAUDE.md"]),
        ({"source": "api/CLAUDE.md", "targets": ["gemini"]}, ["api/CLAUDE.md", "web/CLAUDE.md"]),
    ],
)
def test_a_guard_says_that_a_difference_is_meant(workspace, guard, left):
    workspace.write(SHARED | {"api/CLAUDE.md": "Api.", "web/CLAUDE.md": "Web."}, LINKED)
    assert unread(workspace.contract({"expect": "unavailable"} | guard)) == [("warning", "codex", left)]


def test_allow_and_guards_accept_skills_one_by_one(workspace):
    workspace.write({f".agents/skills/{name}/SKILL.md": skill(name) for name in "abc"})
    allow = [{"finding": "unread-context", "path": ".agents/skills/a/SKILL.md"}]
    workspace.contract({"expect": "unavailable", "name": "b"}, allow=allow, targets=["claude"])
    assert unread(workspace) == [("warning", "claude", [".agents/skills/c/SKILL.md"])]


def test_only_the_adapters_that_have_files_here_are_run(workspace, monkeypatch):
    for agent in set(ADAPTER_LOADERS) - {"codex", "claude"}:
        monkeypatch.delitem(ADAPTER_LOADERS, agent)
    workspace.write({"CLAUDE.md": "Root.", ".claude/skills/s/SKILL.md": skill("s"), "api/CLAUDE.md": "Api."})
    resolved = resolve_request(Request(targets=("codex",)), workspace.host)
    problems = [each.problem for each in unread_problems(resolved, [resolved.directory])]
    assert [problem.subject for problem in problems] == ["instructions", "skills"]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"SKILL.md": FOR_PEOPLE}, True),
        ({"agents/openai.yaml": "policy: {allow_implicit_invocation: false}"}, True),
        ({"../../settings.json": '{"skillOverrides": {"s": "user-invocable-only"}}'}, True),
        ({"SKILL.md": skill("s", more="disable-model-invocation: false\n")}, False),
        ({"SKILL.md": skill("s", body="disable-model-invocation: true")}, False),
    ],
)
def test_which_skills_are_for_people_only(workspace, files, expected):
    workspace.write({f".claude/skills/s/{name}": text for name, text in ({"SKILL.md": skill("s")} | files).items()})
    project = resolve_request(Request(), workspace.host).project
    assert is_for_people_only(project, f"{project.root}/.claude/skills/s/SKILL.md") is expected


def duplicates(workspace):
    return workspace.findings("--target", "copilot", code="duplicate-context")


def test_an_import_of_a_file_that_loads_by_itself_sends_it_twice(workspace):
    (finding,) = duplicates(workspace.write(SHARED | {"CLAUDE.md": "@AGENTS.md"}))
    assert (finding["severity"], finding["path"]) == ("info", "AGENTS.md")
    assert finding["message"].endswith("That wastes 8 bytes.")
    assert finding["fix"] == "CLAUDE.md holds only this import, so make it a link to AGENTS.md."


def test_a_file_with_text_of_its_own_is_not_simply_replaced(workspace):
    (finding,) = duplicates(workspace.write(SHARED | {"CLAUDE.md": "@AGENTS.md\nOwn words."}))
    assert finding["fix"].startswith("Move the other text of CLAUDE.md into AGENTS.md")


@pytest.mark.parametrize(("text", "paths"), [("Own.\nBe kind.", ["AGENTS.md"]), ("Be kind. Always.", [])])
def test_a_copy_inside_another_file_counts_by_whole_lines(workspace, text, paths):
    assert [each["path"] for each in duplicates(workspace.write(SHARED | {"CLAUDE.md": text}))] == paths


def test_a_link_arrives_once(workspace):
    assert duplicates(workspace.write(SHARED, LINKED)) == []
