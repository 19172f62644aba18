"""Private text that reaches an agent fails `unavailable`, by whatever route and however the pattern is spelled."""

import pytest

NOTES = {"personal/notes.md": "My salary is secret.\n", ".gitignore": "personal/\nCLAUDE.local.md\n", "src/main.py": ""}
SPELLINGS = [
    *("personal/**", "personal", "personal/", "./personal/**", "/personal/**", "**/personal/**", "personal/*.md"),
    *("personal\\**", ".\\personal\\*.md", "{personal,private}/**", "personal//**/*", "pers*/", "src/../personal/*"),
    *("/case/repo/personal/**", "../repo/personal/**", " personal/** "),
]
AT_START = {
    "bold import": ("claude", {"CLAUDE.md": "Read **@personal/notes.md** first."}, {}),
    "fragment": ("claude", {"CLAUDE.md": "Read @personal/notes.md#pay first."}, {}),
    "import in AGENTS.md": ("claude", {"AGENTS.md": "@personal/notes.md"}, {}),
    "linked rule": ("claude", {}, {".claude/rules/mine.md": "../../personal/notes.md"}),
    "linked rules folder": ("claude", {}, {".claude/rules/mine": "../../personal"}),
    "linked override": ("codex", {}, {"AGENTS.override.md": "personal/notes.md"}),
    "link to a link": ("codex", {}, {"AGENTS.md": "src/hop.md", "src/hop.md": "../personal/notes.md"}),
    "link through the folder": (
        "claude",
        {"store/n.md": "My salary is secret."},
        {".claude/rules/x.md": "../../personal/link.md", "personal/link.md": "../store/n.md"},
    ),
    "import from a scoped rule": (
        "claude",
        {".claude/rules/r.md": "---\npaths: x/*\n---\n@../../personal/notes.md"},
        {},
    ),
    "import from home": ("claude", {"../home/.claude/CLAUDE.md": "@/case/repo/personal/notes.md"}, {}),
}
ON_TOUCH = {
    "CLAUDE.md in the private folder": ({"personal/CLAUDE.md": "My salary is secret."}, "personal/notes.md"),
    "deep in the private folder": (
        {"personal/a/b/AGENTS.md": "@../../notes.md", "personal/a/b/c": ""},
        "personal/a/b/c",
    ),
    "ignored local file": ({"src/CLAUDE.local.md": "@../personal/notes.md"}, "src/main.py"),
    "folder with only ignored files": ({"new/CLAUDE.local.md": "@../personal/notes.md"}, "new/file.py"),
    "nested rule": ({"src/.claude/rules/r.md": "---\npaths: '*.py'\n---\n@../../../personal/notes.md"}, "src/main.py"),
}


def statuses(workspace, target, **keys):
    guards = [{"contains": "salary is secret"}, *({"source": spelling} for spelling in SPELLINGS)]
    workspace.contract(*({"expect": "unavailable", **guard, **keys} for guard in guards))
    return {trace["status"] for trace in workspace.json("--target", target)["traces"]}


@pytest.mark.parametrize("target", ["codex", "claude"])
def test_with_no_route_the_guards_pass(workspace, target):
    assert statuses(workspace.write(NOTES | {"AGENTS.md": "Not an import: `@personal/notes.md`"}).track(), target) == {
        "PASS"
    }


@pytest.mark.parametrize("route", AT_START)
def test_a_leak_at_the_start_fails(workspace, route):
    target, files, links = AT_START[route]
    assert statuses(workspace.write(NOTES | files, links).track(), target) == {"FAIL"}


@pytest.mark.parametrize("route", ON_TOUCH)
def test_a_leak_on_touching_is_unknown_until_the_touch_is_stated(workspace, route):
    files, touched = ON_TOUCH[route]
    workspace.write(NOTES | files).track()
    assert statuses(workspace, "claude") == {"UNKNOWN"}
    assert statuses(workspace, "claude", touching=[touched]) == {"FAIL"}


@pytest.mark.parametrize("pattern", ["personal/**", "personal", "**/personal/*.md"])
def test_the_private_folder_may_itself_be_a_link(workspace, pattern):
    links = {"personal": "../home/notes", "AGENTS.md": "personal/notes.md"}
    assert (
        workspace.write({"../home/notes/notes.md": "Mine."}, links).status(
            "codex", expect="unavailable", source=pattern
        )
        == "FAIL"
    )


def test_brackets_may_be_a_folders_real_name(workspace):
    workspace.write({"app/[id]/notes.md": "Mine."}, {"AGENTS.md": "app/[id]/notes.md"})
    for pattern in ("app/[id]/**", "app/\\[id\\]/**"):
        assert workspace.status("codex", expect="unavailable", source=pattern) == "FAIL"


def test_a_pass_names_what_was_not_searched_and_a_source_opens_it(workspace):
    workspace.write({".gitignore": "node_modules/", "node_modules/pkg/CLAUDE.md": "Theirs."}).track()
    trace = workspace.trace("claude", expect="unavailable", contains="Theirs")
    assert trace["status"] == "PASS"
    assert "not searched: node_modules" in trace["explanation"]
    assert "not searched: node_modules" in workspace.run().stdout
    for pattern in ("node_modules", "node_modules/pkg/*.md", "**/node_modules/**", "**/node_modules/pkg/*.md"):
        assert workspace.status("claude", expect="unavailable", source=pattern) == "UNKNOWN"


def test_a_leak_says_which_line_to_remove(workspace):
    trace = workspace.write(NOTES | {"CLAUDE.md": "Hi.\n\n@personal/notes.md"}).trace(
        "claude", expect="unavailable", source="personal"
    )
    assert trace["suggestedFix"] == "Remove the import at CLAUDE.md:3."


def test_a_linked_folder_on_the_way_counts(workspace):
    workspace.write({"store/n.md": "Mine."}, {".claude/rules": "../personal/rules", "personal/rules": "../store"})
    assert workspace.status("claude", expect="unavailable", source="personal/**") == "FAIL"


def test_an_absolute_path_and_a_decomposed_name_match(workspace):
    workspace.write(
        {"../ext/n.md": "Mine.", "prive\u0301/n.md": "Mine."},
        {"AGENTS.md": "../ext/n.md", "CLAUDE.md": "prive\u0301/n.md"},
    )
    assert workspace.status("codex", expect="unavailable", source="/case/ext/**") == "FAIL"
    assert workspace.status("claude", expect="unavailable", source="priv\u00e9/**") == "FAIL"


def test_dot_slash_is_read_so_that_nothing_passes_falsely(workspace):
    workspace.write({"sub/AGENTS.md": "Sub."})
    for expect in ("available", "unavailable"):
        assert workspace.status("codex", expect=expect, source="./AGENTS.md", cwd="sub") == "FAIL"


@pytest.mark.parametrize(
    ("touched", "status"), [("db", "UNKNOWN"), ("/db/1.sql", "FAIL"), ("/case/repo/db/1.sql", "FAIL")]
)
def test_a_loosely_written_touch_settles_nothing_falsely(workspace, touched, status):
    workspace.write({"db/CLAUDE.md": "Secret.", "db/1.sql": ""})
    assert workspace.status("claude", expect="unavailable", contains="Secret", touching=[touched]) == status


def test_every_folder_includes_one_whose_only_context_is_ignored(workspace):
    workspace.write(NOTES | {".gitignore": "*.override.md"}, {"src/AGENTS.override.md": "../personal/notes.md"})
    assert "FAIL" in statuses(workspace, "codex", cwd="**")


def test_a_file_that_a_skill_attaches_is_conditional(workspace):
    workspace.write(NOTES | {".claude/commands/pay.md": "Pay.\n\nSee @personal/notes.md."})
    assert statuses(workspace, "claude", touching=[]) == {"UNKNOWN"}


def test_a_subagents_memory_is_conditional(workspace):
    workspace.write({".claude/agents/a.md": "---\nname: a\ndescription: A.\nmemory: project\n---\nBody."})
    workspace.write({".claude/agent-memory/a/MEMORY.md": "Secret."})
    assert workspace.status("claude", expect="unavailable", contains="Secret", touching=[]) == "UNKNOWN"


def test_a_lower_contract_is_told_that_patterns_start_at_the_root(workspace):
    workspace.write({"pkg/personal/n.md": "Mine."}).contract(
        {"expect": "unavailable", "source": "personal/**"}, folder="pkg"
    )
    assert "Did you mean pkg/personal/**?" in workspace.run().stdout
