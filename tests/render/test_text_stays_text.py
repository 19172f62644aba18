import json
import re
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from ctxtest.render.markdown import escape
from ctxtest.render.page import Entry, Line, Table, Tone
from ctxtest.render.terminal import paint_terminal
from tests.support.workspace import skill

HOSTILE = [
    "\x1b[2J\x1b]0;x\x07\x9b31m\rover\u202e",
    "x\n::error::forged\n::stop-commands::t",
    "::warning::forged",
    "##[error]forged %0A::error::forged",
    "a | b <img src=x> [l](u) ![i](u) **b** `c` # h",
    '"/><forged>&amp;]]>\x01',
    "[bold red]rich[/] :smile:",
]
OUR_TAGS = {"h2", "h3", "p", "table", "thead", "tbody", "tr", "th", "td", "ul", "li", "strong", "code"}
CONTROL = re.compile("[\0-\x09\x0b-\x1f\x7f-\x9f\u202e]")


@pytest.fixture
def hostile(workspace):
    names = [text.replace("/", "") for text in HOSTILE]
    workspace.write({"AGENTS.md": "Plain."}).commit()
    workspace.write({f"{name}/CLAUDE.md": "@gone.md" for name in names})
    workspace.write({f".claude/skills/{name}/SKILL.md": skill("s") for name in names})
    workspace.write({f".claude/rules/{name}.md": "\n".join(HOSTILE) for name in names})
    assertions = ({"id": text, "description": text, "expect": "available", "contains": f"{text}?"} for text in HOSTILE)
    return workspace.contract(*assertions, task=HOSTILE[1])


def assert_inert(output, own_commands=""):
    assert not CONTROL.search(output)
    assert "##[" not in output
    commands = [line for line in output.splitlines() if line.lstrip().startswith("::")]
    assert [line for line in commands if not (own_commands and re.match(own_commands, line))] == []


@pytest.mark.parametrize(
    "command", [("check",), ("show",), ("show", "--text"), ("diff",), ("why", "::warning::forged")]
)
@pytest.mark.parametrize("format_name", ["terminal", "markdown", "json"])
def test_nothing_reaches_the_terminal_or_the_runner(hostile, command, format_name):
    result = hostile.run(*command, "--all", "--format", format_name)
    assert "forged" in result.stdout
    assert_inert(result.stdout)


def test_errors_are_inert_too(workspace):
    result = workspace.contract(*({text: 1} for text in HOSTILE)).run(HOSTILE[1])
    assert_inert(result.stderr + workspace.run().stderr)


def test_a_wrapped_line_cannot_start_a_command_and_rich_reads_no_markup():
    page = [Line("x" * 75 + " ::error::forged"), Entry("FAIL", Tone.BAD, HOSTILE[-1]), Table(("", HOSTILE[0]), ())]
    output = paint_terminal(page, 80, color=False)
    assert_inert(output)
    assert HOSTILE[-1] in output


def test_an_annotation_stays_one_command(hostile, monkeypatch):
    monkeypatch.setattr("ctxtest.render.github._MAX_OF_A_LEVEL", 50)
    output = hostile.run("--format", "github").stdout
    assert_inert(output, own_commands=r"::(error|warning) file=[^:,]+,line=\d+,title=[^:,]+::")
    assert output.count("\n::error ") + 1 == 2 * len(HOSTILE)


def test_json_keeps_the_text_exactly(hostile):
    assert [trace["assertionId"] for trace in hostile.json("--target", "codex")["traces"]] == HOSTILE


def test_xml_and_sarif_keep_their_shape(hostile):
    junit, sarif = (hostile.run("--format", name).stdout for name in ("junit", "sarif"))
    assert_inert(junit + sarif)
    assert {each.tag for each in ElementTree.fromstring(junit.encode()).iter()} == {
        "testsuites",
        "testsuite",
        "testcase",
        "failure",
    }
    uris = [
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        for result in json.loads(sarif)["runs"][0]["results"]
    ]
    assert all(re.fullmatch(r"[\w./%~-]+", uri) for uri in uris)


def test_markdown_gains_no_elements(hostile):
    html = MarkdownIt("gfm-like", {"linkify": False}).render(hostile.run("--format", "markdown", "--all").stdout)
    assert set(re.findall(r"<(\w+)", html)) <= OUR_TAGS
    assert all(span.startswith("@") for span in re.findall("<code>(.*?)</code>", html))


@pytest.mark.parametrize(
    "text", [*HOSTILE[2:5], "1. one", "- two", "+ three", "a_b _c_ ~~d~~ \\", "www.x.org https://x.org"]
)
def test_markdown_renders_as_it_was_written(text):
    (_, inline, _) = MarkdownIt("gfm-like", {"linkify": False}).parse(escape(text))
    assert [(child.type, child.content) for child in inline.children] == [("text", text)]


def test_a_handle_notifies_nobody():
    assert escape("ask @team, see `@a.md` or a@b.c") == "ask `@team`, see `@a.md` or a@b.c"
