"""The map's data, and its page as text."""

import re
from html.parser import HTMLParser

import pytest

from ctxtest.analysis.check import check_in_detail
from ctxtest.analysis.context_map import map_context
from ctxtest.analysis.request import Request, resolve_request
from ctxtest.render.html.map_page import map_view
from ctxtest.render.html.pages import environment
from tests.support.workspace import skill

LINE = "x" * 99 + "\n"


def view_of(workspace, **request):
    resolved = resolve_request(Request(**request), workspace.host)
    return map_view(map_context(resolved, check_in_detail(resolved)))


def cells(view):
    rows = (row for fold in view.folds for row in fold.rows)
    return {(each.cell.folder, each.cell.target): each for row in rows for each in row.cells}


def said(tile):
    return [text.replace("\N{NO-BREAK SPACE}", " ") for text in (tile.size, *(line.text for line in tile.lines))]


def folded(view):
    return [[row.parent + row.name for row in fold.rows] for fold in view.folds]


class Tags(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.found = []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


def test_a_cell_tells_its_size_its_budget_and_what_is_cut_or_missing(workspace):
    workspace.write({"AGENTS.md": LINE * 200, "CLAUDE.md": "@AGENTS.md", "api/AGENTS.md": LINE * 150}).track()
    by_place = cells(view_of(workspace))
    assert said(by_place[".", "codex"].tile) == ["20.0 kB", "61% of project instructions budget"]
    assert said(by_place["api", "codex"].tile) == ["32.8 kB", "2.2 kB cut", "100% of project instructions budget"]
    assert said(by_place["api", "claude"].tile) == ["10 B", "1 import missing until approved", "1 file hidden"]


def test_a_cell_has_the_figures_of_show(workspace):
    workspace.copy_demo()
    by_place = cells(view_of(workspace, targets=("all",)))
    for context in workspace.json("show", "--target", "all")["targets"]:
        sent = [(part["path"], part["bytes"]) for part in context["parts"] if part["isSent"]]
        sources = by_place[".", context["target"]].cell.sources
        assert [(source.path, source.sent_bytes) for source in sources if source.is_sent] == sent


def test_a_file_that_is_dropped_whole_keeps_its_place_in_the_load_order(workspace):
    workspace.write({"AGENTS.md": LINE * 400, "api/AGENTS.md": LINE}).track()
    view = view_of(workspace, targets=("codex",))
    order = [view.sources[number].source for number in cells(view)["api", "codex"].load_order]
    assert [(each.path, each.is_sent, each.lost_bytes) for each in order] == [
        ("AGENTS.md", True, 40_000 - 32_768),
        ("api/AGENTS.md", False, 100),
    ]


def test_folders_fold_unless_a_fault_or_a_nearly_full_budget_sets_them_apart(workspace):
    sizes = {".": 1, "pkg/a": 10, "pkg/big": 400, "pkg/c": 20, "pkg/near": 300}
    workspace.write({f"{folder}/AGENTS.md": LINE * lines for folder, lines in sizes.items()}).track()
    view = view_of(workspace, targets=("codex",))
    assert folded(view) == [["(root)"], ["pkg/a", "pkg/c"], ["pkg/big"], ["pkg/near"]]
    fold = view.folds[1]
    assert (fold.parent, fold.names) == ("pkg/", "a and c")
    assert said(fold.tiles[0]) == ["1.1–2.1 kB", "3–6% of project instructions budget"]


def test_a_finding_links_only_to_the_cells_that_meet_it(workspace):
    # Claude Code follows the import from every folder, and Gemini CLI only from one.
    files = {"shared.md": "See [this](gone.md).", "CLAUDE.md": "@shared.md", "api/GEMINI.md": "@../shared.md"}
    workspace.write(files).contract(assume={"imports": True}).track()
    view = view_of(workspace, targets=("claude", "gemini"))
    (anchor,) = [anchor for anchor, finding in view.findings.items() if finding.code == "dead-link"]
    linked = {(each.cell.folder, each.cell.target) for each in view.cells_of[anchor]}
    assert linked == {(".", "claude"), ("api", "claude"), ("api", "gemini")}


def test_a_result_has_a_cell_even_where_the_sweep_does_not_go(workspace):
    workspace.write({"AGENTS.md": "Be brief.", "src/a.py": ""})
    workspace.contract({"expect": "available", "contains": "Test first.", "cwd": "src"}).track()
    view = view_of(workspace, targets=("codex",))
    (result,) = view.results
    (linked,) = view.cells_of[result.anchor]
    assert linked.cell.folder == "src"
    assert said(linked.tile)[1:3] == ["1 assertion failed", "not swept for findings"]


def test_what_is_not_known_is_not_shown_as_healthy(workspace):
    workspace.write({"AGENTS.md": "Be brief.", "api/CLAUDE.md": ""}).track()
    by_place = cells(view_of(workspace, targets=("cursor", "claude")))
    assert said(by_place["api", "cursor"].tile) == ["nothing certain", "partly unknown"]


def test_the_page_holds_no_instruction_text_and_no_path_of_the_machine(workspace):
    files = {"AGENTS.md": "Needle\n" * 9_000, "CLAUDE.md": "Needle @gone.md", "../home/.claude/CLAUDE.md": "Needle"}
    workspace.write(files | {".claude/skills/ship/SKILL.md": skill("ship", "Needle", body="Needle")}).track()
    page = workspace.run("--format", "html").stdout
    assert ".claude/skills/ship/SKILL.md" in page
    assert [text for text in ("Needle", "/case/", "~/.claude/CLAUDE.md") if text in page] == []
    assert "~/.claude/CLAUDE.md" in workspace.run("--format", "html", "--scope", "all").stdout


def test_the_page_needs_nothing_else_and_each_link_has_its_target(workspace):
    result = workspace.copy_demo().run("--format", "html")
    assert result.code == workspace.run().code == 1
    attributes = [each for _, each in Tags(result.stdout).found]
    assert not [name for each in attributes for name in each if name in ("src", "style") or name.startswith("on")]
    ids = [each["id"] for each in attributes if "id" in each]
    links = {each["href"] for each in attributes if "href" in each}
    assert len(ids) == len(set(ids))
    assert {link.split("-")[0] for link in links} >= {"#cell", "#finding", "#result"}
    assert links <= {f"#{name}" for name in ids}


def test_names_stay_text(workspace):
    name = "\"'><forged a=1>\x1b[2J\n::error::x ##[error]{{ 7*7 }}"
    workspace.write({f"{name}/CLAUDE.md": "@gone.md", f".claude/skills/{name}/SKILL.md": skill("s")})
    page = workspace.contract({"id": name, "expect": "available", "contains": name}).run("--format", "html").stdout
    assert "&lt;forged a=1&gt;\\x1b[2J" in page
    assert not re.search("<forged|\x1b|::error|##\\[", page)


def test_an_empty_project_says_what_to_do(workspace):
    assert "Write an <code>AGENTS.md</code>" in workspace.run("--format", "html").stdout


def test_the_map_can_be_written_again(workspace):
    workspace.copy_demo()
    for _ in range(2):
        assert workspace.run("--format", "html", "--output", "map.html").stderr == ""
    assert (workspace.repo / "map.html").read_text(encoding="utf-8").startswith("<!doctype html>")


def test_another_page_can_add_to_each_cell(workspace):
    template = environment().from_string(
        '{% from "map_parts.html" import context_map %}'
        "{% call(each) context_map(view) %}<i>{{ each.cell.target }}</i>{% endcall %}"
    )
    assert re.findall("<i>(.*?)</i>", template.render(view=view_of(workspace.copy_demo()))) == ["codex", "claude"]


@pytest.mark.parametrize("text", [".agents/skills/ship/SKILL.md</code>", "<code>AGENTS.md</code>"])
def test_what_many_cells_list_is_on_the_page_once(workspace, text):
    workspace.write({f"p{number}/AGENTS.md": "Part." for number in range(5)})
    workspace.write({"AGENTS.md": "Be brief.", ".agents/skills/ship/SKILL.md": skill("ship")}).track()
    assert workspace.run("--format", "html", "--target", "codex").stdout.count(text) == 1
