import pytest

from ctxtest.errors import ContextTestError
from ctxtest.runs.workspaces import WorkspaceFactory
from tests.support.workspace import skill


def test_code_comes_from_the_ref_and_context_from_the_work_tree(project):
    guide = "@docs/style.md\nSee [it](docs/api.md) and [the code](app.py).\n"
    old = dict.fromkeys(["app.py", "docs/style.md", "docs/api.md", "docs/other.md", "api/GEMINI.md"], "old")
    project.source.write({**old, "CLAUDE.md": guide, ".gitignore": "*.local.md\n"}).commit()
    added = {".agents/skills/a/SKILL.md": skill("a"), ".agents/skills/a/run.sh": "new", ".mcp.json": "{}"}
    project.source.write({**dict.fromkeys([*old, "new.py", "CLAUDE.local.md"], "new"), **added})
    (project.source.repo / "api/GEMINI.md").unlink()
    inputs = project.pin("{variants: {now: {}, before: {from: HEAD}}}")
    project.source.write({"CLAUDE.md": "edited during the run"})
    common = {"CLAUDE.md": guide, ".gitignore": "*.local.md\n", "app.py": "old", "docs/other.md": "old"}
    with WorkspaceFactory(inputs) as factory:
        now = {**common, **added, "docs/style.md": "new", "docs/api.md": "new"}
        assert project.files(factory.create("HEAD", "now")) == now
        assert project.files(factory.create("HEAD", "before")) == {**common, **old}
    assert not list((project.source.base / "tmp").iterdir())


def test_none_removes_guidance_and_links_to_it_but_not_what_it_points_at(project):
    kept = {
        "docs/style.md": "style",
        "docs/guide.md": "guide",
        "shared/b/SKILL.md": skill("b"),
        ".codex/config.toml": 'project_doc_fallback_filenames = ["TEAM.md"]\n',
    }
    gone = ["web/AGENTS.md", "api/TEAM.md", ".claude/rules/a.md", ".github/instructions/a.instructions.md"]
    gone += [".claude/agents/scout.md"]
    skills = {".opencode/skill/c/SKILL.md": skill("c"), ".opencode/skill/c/helper.py": "x"}
    links = {"GEMINI.md": "docs/guide.md", "docs/alias.md": "../CLAUDE.md", ".agents/skills/b": "../../shared/b"}
    project.source.write({**kept, **dict.fromkeys(gone, "x"), **skills, "CLAUDE.md": "@docs/style.md"}, links).commit()
    assert project.files(project.open().create("HEAD", "none")) == kept


def test_inputs_of_the_eval_are_hidden_unless_they_are_context(project):
    kept = {"AGENTS.md": "root", "api/AGENTS.md": "api", "api/app.py": "code"}
    hidden = ["variants/short.md", "variants/a/AGENTS.md", "variants/b/.claude/rules/x.md"]
    runs = ["out/1/run_manifest.json", "out/1/run_metadata.json", "out/1/cases/AGENTS.md", ".context-evals.yml"]
    project.source.write({**kept, **dict.fromkeys(hidden + runs, "secret")}).commit()
    copies = "{a: variants/short.md, b: variants/a/AGENTS.md, .: variants/b, c: AGENTS.md, d: api/AGENTS.md}"
    factory = project.open(f"{{variants: {{plain: {{}}, other: {{copy: {copies}}}}}}}")
    assert project.files(factory.create("HEAD", "plain")) == kept
    copied = {"a": "secret", "b": "secret", ".claude/rules/x.md": "secret", "c": "root", "d": "api"}
    assert project.files(factory.create("HEAD", "other")) == kept | copied


def test_copy_replaces_links_and_never_writes_through_them(project):
    outside = project.source.repo.parent / "outside"
    links = {"CLAUDE.md": "AGENTS.md", "out": outside, "self": project.source.repo / "AGENTS.md"}
    project.source.write({"AGENTS.md": "long", "v.md": "short", "../outside/a.md": "mine"}, links).commit()
    factory = project.open("{variants: {v: {copy: {CLAUDE.md: v.md, out/a.md: v.md}}}}")
    expected = {"AGENTS.md": "long", "CLAUDE.md": "short", "out/a.md": "short", "self": "-> AGENTS.md"}
    assert project.files(factory.create("HEAD", "v")) == expected
    assert (outside / "a.md").read_text() == "mine"


def test_guidance_that_is_linked_from_outside_is_copied(project):
    project.source.write({"../team/AGENTS.md": "team"}, {"AGENTS.md": "../team/AGENTS.md"}).commit()
    factory = project.open()
    assert [project.files(factory.create("HEAD", name)) for name in ("current", "none")] == [{"AGENTS.md": "team"}, {}]


@pytest.mark.parametrize(
    ("variant", "message"),
    [
        ("{copy: {a.md: gone.md}}", "the source gone.md does not exist"),
        ("{copy: {a: linked}}", "linked/out is a link that leads nowhere, or out of the project"),
        ("{copy: {sub/.git/config: a.md}}", "copy cannot write to sub/.git/config"),
        ("{from: nope}", "Git knows no commit nope. Name a commit"),
    ],
)
def test_a_bad_variant_is_refused_with_its_line(project, variant, message):
    project.source.write({"a.md": "a"}, {"linked/out": "../../home"}).commit()
    with pytest.raises(ContextTestError, match=f"evals.yml:5: {message}"):
        project.pin(f"\n  variants:\n    v: {variant}")


def test_the_fingerprint_follows_the_inputs_alone(project):
    project.source.write({"AGENTS.md": "a", "app.py": "a"}).commit()
    first = project.pin().fingerprint
    project.source.write({"app.py": "b"})
    assert project.pin().fingerprint == first
    project.source.write({"AGENTS.md": "b"})
    assert project.pin().fingerprint != first
