"""Damaged files and stray context, for every agent and kind of file."""

import pytest

from tests.support.workspace import skill

CONFLICT = "<<<<<<< HEAD\nTabs.\n=======\nSpaces.\n>>>>>>> topic\n"
IN_FRONTMATTER = "---\nname: s\n<<<<<<< HEAD\ndescription: A.\n=======\ndescription: B.\n>>>>>>> topic\n---\nSteps.\n"
GIT_CRYPT = b"\0GITCRYPT\0\x9c\xff\xb3z\x98\x9c\xa5D\xe6\xbbx\n,x\x90"
LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12\n"
APPLE_DOUBLE = b"\0\x05\x16\x07\0\x02\0\0Mac OS X        \0\x02\0\0\0\t\xb0\xff"

SKILLS = [
    ("claude", ".claude/skills"),
    ("codex", ".agents/skills"),
    ("gemini", ".gemini/skills"),
    ("opencode", ".opencode/skills"),
    ("copilot", ".github/skills"),
]
SEARCHED_FILES = [
    ("claude", ".claude/rules/s.md"),
    ("claude", ".claude/commands/s.md"),
    ("claude", ".claude/agents/s.md"),
    ("opencode", ".opencode/agents/s.md"),
    ("copilot", ".github/instructions/s.instructions.md"),
    ("copilot", ".github/agents/s.agent.md"),
]
FILES = [
    ("claude", "CLAUDE.md"),
    ("codex", "AGENTS.md"),
    ("gemini", "GEMINI.md"),
    ("opencode", "AGENTS.md"),
    ("copilot", ".github/copilot-instructions.md"),
    ("codex", ".codex/agents/s.toml"),
    *SEARCHED_FILES,
    *((agent, f"{folder}/s/SKILL.md") for agent, folder in SKILLS),
]


@pytest.mark.parametrize("content", [IN_FRONTMATTER, GIT_CRYPT, LFS_POINTER], ids=["conflict", "git-crypt", "lfs"])
@pytest.mark.parametrize(("agent", "path"), FILES)
def test_a_damaged_file_is_one_finding(workspace, agent, path, content):
    assert workspace.write({path: content}).warnings("--target", agent) == [("damaged-file", path)]


@pytest.mark.parametrize(
    ("agent", "path"), [("claude", "CLAUDE.md"), ("gemini", "GEMINI.md"), ("copilot", "AGENTS.md")]
)
@pytest.mark.parametrize("content", [CONFLICT, GIT_CRYPT, LFS_POINTER], ids=["conflict", "git-crypt", "lfs"])
def test_a_damaged_import(workspace, agent, path, content):
    workspace.write({path: "@docs/a.md\n", "docs/a.md": content})
    assert workspace.warnings("--target", agent) == [("damaged-file", "docs/a.md")]


@pytest.mark.parametrize(
    "content",
    [
        "age-encryption.org/v1\n-> X25519 abc\n",
        "-----BEGIN PGP MESSAGE-----\n\nhQEM\n",
        b"\x85\x01\x0c\x03\xaa\xbb",
        b"\x84\x5e\x03\xaa\xbb",
        b"\x8c\x0d\x04\xaa\xbb",
        b"Salted__\xaa\xbb",
        "$ANSIBLE_VAULT;1.1;AES256\n6231\n",
        "U2FsdGVkX1+abc\n",
        '{\n\t"data": "ENC[AES256_GCM,data:abc]"\n}',
        "/annex/objects/SHA256E-s12--abc.md\n",
    ],
)
def test_other_stand_ins(workspace, content):
    assert workspace.write({"AGENTS.md": content}).warnings("--target", "codex") == [("damaged-file", "AGENTS.md")]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (f"Title\n\n{CONFLICT}", 3),
        (f"Title\n\n{CONFLICT}".replace("\n", "\r\n"), 3),
        ("Tabs.\n>>>>>>> topic\n", 2),
        (f"Build:\n```sh\nmake\n{CONFLICT}```\n", 4),
        (f"A conflict:\n```\n{CONFLICT}```\n{CONFLICT}", 9),
        (f"Resolve a conflict:\n```js\nlet a;\n{CONFLICT}```\n", None),
        (f"So sieht es aus:\n~~~\n{CONFLICT}~~~\n", None),
        ("Look for `<<<<<<< HEAD`.\n\n    <<<<<<< HEAD\n\nTitle\n=======\n", None),
        ("<<<<<<< SEARCH\nold\n=======\nnew\n>>>>>>> REPLACE\n", None),
        ("<<<<<<< NOTE >>>>>>>\n", None),
        (f"A pointer:\n\n{LFS_POINTER}", None),
    ],
)
def test_a_marker_is_a_fault_unless_it_is_an_example(workspace, text, line):
    findings = workspace.write({"AGENTS.md": text}).findings(code="damaged-file")
    assert [finding["line"] for finding in findings] == ([line] if line else [])


def test_a_damaged_file_behind_a_link_is_one_finding(workspace):
    workspace.write({"AGENTS.md": CONFLICT}, {"CLAUDE.md": "AGENTS.md"})
    assert workspace.warnings() == [("damaged-file", "AGENTS.md")]


@pytest.mark.parametrize(
    ("agent", "folder", "copy"),
    [
        *((*row, copy) for row in SKILLS for copy in ("s.bak", "a.orig")),
        *((*SKILLS[0], copy) for copy in ("s.backup-20260101", "s-old", "s copy", "s 2", "s~")),
        *((*SKILLS[0], copy) for copy in ("s.DISABLED", "s(1)", "s-copy", "s.sync-conflict-20260101", "s_BASE_12")),
    ],
)
def test_a_backup_of_a_skill_is_one_finding(workspace, agent, folder, copy):
    workspace.write({f"{folder}/s/SKILL.md": skill("s", "New."), f"{folder}/{copy}/SKILL.md": skill("s", "Old.")})
    assert workspace.warnings("--target", agent) == [("stray-context", f"{folder}/{copy}/SKILL.md")]


@pytest.mark.parametrize(
    ("agent", "path", "name", "content"),
    [
        *((*row, "s.old.", skill("t")) for row in SEARCHED_FILES),
        # Copilot CLI skips hidden names.
        *((*row, "._s.", APPLE_DOUBLE) for row in SEARCHED_FILES if row[0] != "copilot"),
    ],
)
def test_a_stray_file_is_one_finding(workspace, agent, path, name, content):
    stray = path.replace("/s.", f"/{name}")
    workspace.write({path: skill("s"), stray: content})
    assert workspace.warnings("--target", agent) == [("stray-context", stray)]


@pytest.mark.parametrize(("agent", "folder"), [("codex", ".agents/skills"), ("opencode", ".opencode/skills")])
@pytest.mark.parametrize("inside", ["s/node_modules", "_archive", "archived"])
def test_all_skills_of_a_stray_folder_are_one_finding(workspace, agent, folder, inside):
    workspace.write({f"{folder}/s/SKILL.md": skill("s")})
    workspace.write({f"{folder}/{inside}/{name}/SKILL.md": skill(name) for name in "ab"})
    assert workspace.warnings("--target", agent) == [("stray-context", f"{folder}/{inside}")]


@pytest.mark.parametrize(
    ("files", "links"),
    [
        ({".claude/skills/db/SKILL.md": skill("db"), ".claude/skills/db-backup/SKILL.md": skill("db-backup")}, {}),
        ({".claude/skills/backup/SKILL.md": skill("backup")}, {}),
        ({".claude/commands/backup/create.md": "Dump.", ".claude/commands/create.md": "Start."}, {}),
        ({".claude/rules/marketing copy.md": "Be brief."}, {}),
        ({".claude/rules/step.md": "One.", ".claude/rules/step 2.md": "Two."}, {}),
        ({".claude/rules/a.md": "A.", ".claude/rules/a.md.bak": "A."}, {}),
        ({"CLAUDE.md": "@node_modules/a/rules.old.md", "node_modules/a/rules.old.md": "A."}, {}),
        ({"node_modules/a/SKILL.md": skill("a")}, {".agents/skills/a": "../../node_modules/a"}),
        ({"backup/CLAUDE.md": "A.", "CLAUDE.md": "A."}, {}),
    ],
)
def test_what_is_meant_or_does_not_load_is_not_stray(workspace, files, links):
    assert workspace.write(files, links).findings("--target", "all", code="stray-context") == []
