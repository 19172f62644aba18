"""Trees that are built to hurt. The tests check the answers, and the benchmark measures the slowest."""

import json
import os

from tests.support.workspace import skill

STARS = "*a" * 40 + "b"
EXTGLOBS = "+(a|aa)" * 40 + "b"
LONG_NAME = "a" * 120
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))
CONTEXT_FILES = (
    *("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/rules/r.md", ".claude/settings.json", ".codex/config.toml"),
    *(".claude/skills/s/SKILL.md", ".agents/skills/s/SKILL.md", ".claude/commands/c.md", ".claude/agents/a.md"),
    *("imported.md", ".mcp.json", ".gemini/settings.json", "opencode.json", ".github/instructions/i.instructions.md"),
)


def _each_file(make):
    def build(workspace):
        workspace.write({"bad/CLAUDE.local.md": "@imported.md"})
        for name in CONTEXT_FILES:
            (workspace.repo / "bad" / name).parent.mkdir(parents=True, exist_ok=True)
            make(workspace.repo / "bad" / name)

    return build


def _sparse(path):
    path.write_text("Head.\n")
    os.truncate(path, 3 * 1024**3)


def _files(files, links=None):
    return lambda workspace: workspace.write({f"bad/{name}": text for name, text in files.items()}, links)


def _markdown(text):
    return _files({"CLAUDE.md": text, "AGENTS.md": text, "GEMINI.md": text})


def _frontmatter(text):
    names = (".claude/skills/s/SKILL.md", ".agents/skills/s/SKILL.md", ".claude/rules/r.md", ".claude/agents/a.md")
    return _files(dict.fromkeys(names, skill("s", more=text)) | {".agents/skills/s/agents/openai.yaml": text})


def _patterns(pattern):
    def build(workspace):
        settings = {
            "claudeMdExcludes": [f"**/{pattern}", f"**/{pattern}/**"],
            "permissions": {"deny": [f"Read({pattern})"]},
        }
        scoped = f"paths: '{pattern}'\n"
        _files(
            {
                f"{LONG_NAME}/CLAUDE.md": "Text.",
                f"{LONG_NAME}/{LONG_NAME}": "",
                ".claude/settings.json": json.dumps(settings),
                ".claude/rules/r.md": f"---\n{scoped}---\nRule.",
                ".claude/skills/s/SKILL.md": skill("s", more=scoped),
                "opencode.json": json.dumps({"instructions": [f"**/{pattern}"]}),
            }
        )(workspace)
        (workspace.repo / "bad" / LONG_NAME[1:]).mkdir()
        guard = {"expect": "unavailable", "source": pattern, "touching": [f"bad/{LONG_NAME}/{LONG_NAME}"]}
        workspace.contract(guard | {"cwd": ["bad", f"bad/{pattern[:-1]}"]}, folder="bad", ignore=[pattern])

    return build


def _deep_folders(workspace):
    folder = workspace.repo / "bad/.agents/skills"
    folder.mkdir(parents=True)
    for _ in range(400):
        (folder := folder / "d").mkdir()
    (folder / "SKILL.md").write_text(skill("deep"))
    workspace.write({}, {"bad/.claude/rules": "../.agents/skills", "bad/.claude/commands": "../.agents/skills"})


def _failing_assertions(workspace):
    workspace.write({f"bad/docs/{n}.md": "Some ordinary words about rule number seven.\n" * 200 for n in range(100)})
    workspace.contract(
        *({"expect": "available", "contains": f"words about rule {n}"} for n in range(3000)), folder="bad"
    )


def _fifo_for_git(workspace):
    (workspace.repo / "bad").mkdir()
    os.mkfifo(workspace.repo / "bad/.gitignore")


def _link_maze(workspace):
    """Each level links twice to the next, so there are 2**30 routes."""
    workspace.write({"bad/maze/30/SKILL.md": skill("end")})
    links = {f"bad/maze/{n}/{side}": f"../{n + 1}" for n in range(30) for side in "ab"}
    roots = (".claude/rules", ".claude/commands", ".claude/agents", ".claude/skills", ".agents/skills")
    workspace.write({}, links | {f"bad/{root}": "../maze/0" for root in roots})


HARD_INPUTS = {
    "fifo": _each_file(os.mkfifo),
    "fifo as .gitignore": _fifo_for_git,
    "link to /dev/zero": _each_file(lambda path: path.symlink_to("/dev/zero")),
    "sparse 3 GB": _each_file(_sparse),
    "link loop": _each_file(lambda path: path.symlink_to(path.name)),
    "folder in a file's place": _each_file(lambda path: path.mkdir()),
    "random bytes": _each_file(lambda path: path.write_bytes(bytes(range(256)) * 100)),
    "folders that link to themselves": _files(
        {"AGENTS.md": "Text."},
        {
            f"bad/{root}/{name}": target
            for root in (".claude/rules", ".claude/skills", ".claude/commands", ".agents/skills", ".")
            for name, target in (("self", "."), ("up", ".."))
        },
    ),
    "maze of links": _link_maze,
    "dots after an @": _markdown("@" + "." * 200_000 + "x @a" + "." * 200_000),
    "unclosed comments": _markdown("<!--" * 200_000),
    "unclosed comments, a line each": _markdown("<!--\n" * 200_000),
    "missing imports": _markdown("".join(f"@docs/missing{n}.md\n" for n in range(20_000))),
    "nested markdown": _markdown(">" * 20_000 + " @a.md\n\n" + "[" * 20_000 + " @a.md " + "*a " * 20_000),
    "failing assertions": _failing_assertions,
    "stars": _patterns(STARS),
    "extglobs": _patterns(EXTGLOBS),
    "alias bomb in frontmatter": _frontmatter(BOMB + "paths: *a40\nmetadata: *a40\nwhen_to_use: *a40\n"),
    "nested frontmatter": _frontmatter("paths: " + "[" * 20_000 + "]" * 20_000 + "\n"),
    "nested config": _files(
        dict.fromkeys(
            (".claude/settings.json", ".mcp.json", ".gemini/settings.json", "opencode.json"),
            '{"a":' * 100_000 + "1" + "}" * 100_000,
        )
        | {".codex/config.toml": "a = " + "[" * 100_000 + "]" * 100_000}
    ),
    "nested folders": _deep_folders,
    "names that are not UTF-8": _files(
        {"\udcff/AGENTS.md": "Text.", "\udcff/CLAUDE.md": "@gone.md", ".claude/rules/\udcfe.md": "Rule."}
        | {f"{root}/skills/\udcfd/SKILL.md": "---\ndescription: D.\n---\n" for root in (".claude", ".agents")}
    ),
}


def build(workspace, name):
    """The hard input is under bad/. Beside it are one plain fault and one plain PASS, which it must not hide."""
    workspace.write({"good/AGENTS.md": "Be kind.", "other/CLAUDE.md": "@docs/gone.md"})
    workspace.contract(
        {"id": "plain", "expect": "available", "contains": "Be kind.", "cwd": "good", "targets": ["codex", "claude"]},
        {"id": "guard", "expect": "unavailable", "contains": "A secret.", "cwd": "**"},
        {"id": "absent", "expect": "available", "contains": "Head of the list.", "cwd": "**"},
    )
    HARD_INPUTS[name](workspace)
