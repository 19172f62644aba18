import pytest

from tests.support.workspace import skill


@pytest.fixture
def project(workspace):
    return workspace.write(
        {
            "AGENTS.md": "Shared rules.\n" + "Filler line.\n" * 2500,
            "api/AGENTS.md": "Start of the API rules.\n" + "More.\n" * 50 + "Never drop a column.\n",
            "CLAUDE.md": "# Claude\n\n@docs/a.md\n@docs/c.md\n\n<!-- Hidden note. -->\n",
            "docs/a.md": "@b.md\n",
            "docs/b.md": "Deep rule.\n",
            "docs/c.md": "Last import.\n",
            ".claude/skills/ship/SKILL.md": skill("ship", "Ships it."),
        }
    ).track()


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("why-import.txt", ("why", "Deep rule.")),
        ("why-cut.txt", ("why", "-C", "api", "Never drop a column")),
        ("why-file.txt", ("why", "--file", "CLAUDE.md")),
        ("why-skill.txt", ("why", "--skill", "ship")),
        ("why-typo.txt", ("why", "Never drop a colunm")),
        ("show.txt", ("show",)),
        ("show-cut.txt", ("show", "-C", "api", "--target", "codex")),
        ("show-text.txt", ("show", "--text", "--target", "claude")),
    ],
)
def test_whole_outputs(project, snapshot, name, arguments):
    result = project.run(*arguments)
    assert result.code == 0
    snapshot(name, result.stdout)
    assert project.json(*arguments)["targets"]


def test_why_follows_the_chain_of_imports(project):
    (answer,) = project.json("why", "--file", "docs/b.md", "--target", "claude")["targets"]
    assert [(step["path"], step.get("line")) for step in answer["chain"]] == [
        ("CLAUDE.md", 3),
        ("docs/a.md", 1),
        ("docs/b.md", None),
    ]


def test_why_names_the_setting_that_stops_a_file(project):
    project.write({".claude/settings.json": '{\n"claudeMdExcludes": ["**/docs/b.md"]}'})
    (answer,) = project.json("why", "Deep rule.", "--target", "claude")["targets"]
    assert (answer["status"], ".claude/settings.json") == ("FAIL", answer["chain"][-2]["path"])


def test_why_takes_a_file_name_literally(workspace):
    workspace.write({"app/[id] x/AGENTS.md": "Rule.", "app/i x/AGENTS.md": "Other."})
    answers = [
        workspace.json("why", "-C", f"app/{cwd} x", "--file", "app/[id] x/AGENTS.md")["targets"][0]
        for cwd in ("[id]", "i")
    ]
    assert [answer["status"] for answer in answers] == ["PASS", "FAIL"]


@pytest.mark.parametrize("arguments", [(), (" ",), ("text", "--skill", "ship"), ("text", "-C", "gone")])
def test_a_bad_question_is_exit_2(project, arguments):
    assert project.run("why", *arguments).code == 2
