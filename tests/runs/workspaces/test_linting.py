from ctxtest.runs.records import Discovery
from tests.support.workspace import skill

SECTION = """
  agents: {claude: {command: [wrapper]}, fast: {command: [/opt/codex]}, own: {command: [mine]}}
  variants: {bare: {remove: [CLAUDE.md, .claude/, typo.md]}, current: {}}"""


def test_each_agent_is_linted_as_its_adapter(project):
    files = {"CLAUDE.md": "Be brief.", "api/CLAUDE.md": "More.", ".claude/skills/tidy/SKILL.md": skill("tidy", "Tidy.")}
    project.source.write({**files, "../home/.claude/CLAUDE.md": "Mine."}).commit()
    lint = project.open(SECTION).lint(project.spec.eval.agents)
    found = {(each.agent, each.variant): each for each in lint.discoveries}
    for agent in ("claude", "own"):
        assert (found[agent, "current"].sources, found[agent, "current"].skills) == (("CLAUDE.md",), ("tidy",))
    assert found["fast", "current"] == Discovery("fast", "current", (), (), 0)
    assert lint.shared_context == ("~/.claude/CLAUDE.md",)
    assert lint.skills == {"bare": set(), "current": {"tidy"}}
    unmatched, alike = lint.warnings
    assert unmatched.startswith("evals.yml:5: remove: typo.md matches no file")
    assert alike.startswith("The variants bare and current look the same to fast")


def test_variants_that_differ_in_a_skills_helper_do_not_look_the_same(project):
    project.source.write({".claude/skills/a/SKILL.md": skill("a"), ".claude/skills/a/notes.txt": "x"}).commit()
    factory = project.open("{agents: {claude: {command: [c]}}, variants: {a: {}, b: {remove: [notes.txt]}}}")
    assert factory.lint(project.spec.eval.agents).warnings == ()
