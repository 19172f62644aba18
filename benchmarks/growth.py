"""How the linter's cost grows with scoped rules, with nested instructions, and with faults to fix."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Bench, Row, cpu_ratio

MAX_GROWTH = 12
FILES_A_RULE = 5
ALL_TARGETS = ["--target", "all"]


def scoped_rules(bench: Bench) -> Iterator[Row]:
    """Yield the growth of each command, from 60 rules and 300 files to ten times that."""
    projects = [_project(bench, f"rules-{count}", files_with_rules(count)) for count in (600, 60)]
    for project in projects:
        _edit(project / ".claude/rules/area-0.md")
    for arguments in (["check"], ["diff", "HEAD"], ["why", "Area 7 owns"], ["init"]):
        yield _growth(bench, f"600 scoped rules, against 60: {arguments[0]}", arguments + ALL_TARGETS, projects)


def nested_folders(bench: Bench) -> Iterator[Row]:
    """Yield the growth of `check` and `diff`, for folders side by side and for folders each inside the last."""
    for shape, is_chain in (("sibling", False), ("nested", True)):
        projects = [_project(bench, f"{shape}-{count}", files_in_folders(count, is_chain)) for count in (100, 10)]
        for project in projects:
            _edit(project / "AGENTS.md")
        for arguments in (["check"], ["diff", "HEAD"]):
            work = f"100 {shape} folders, against 10: {arguments[0]}"
            yield _growth(bench, work, arguments + ALL_TARGETS, projects)


def many_faults(bench: Bench) -> Iterator[Row]:
    """Yield the growth of `fix --diff` with the number of faults."""
    projects = [_project(bench, f"faults-{count}", files_with_faults(count)) for count in (100, 10)]
    arguments = ["fix", "--diff", "--target", "codex", "--target", "claude"]
    yield _growth(bench, "300 faults, against 30: fix --diff", arguments, projects)


def files_with_rules(count: int) -> dict[str, str]:
    """Return a project with this many rules, half for Claude Code and half for Copilot, each for its own folder."""
    files = {"AGENTS.md": "Keep changes small.\n", "CLAUDE.md": "@AGENTS.md\n"}
    for number in range(count):
        pattern = f"src/area{number}/**/*.py"
        text = f"Area {number} owns its tables.\n"
        if number % 2 == 0:
            files[f".claude/rules/area-{number}.md"] = f'---\npaths: ["{pattern}"]\n---\n{text}'
        else:
            files[f".github/instructions/area-{number}.instructions.md"] = f'---\napplyTo: "{pattern}"\n---\n{text}'
        for index in range(FILES_A_RULE):
            files[f"src/area{number}/module{index}.py"] = ""
    return files


def files_in_folders(count: int, is_chain: bool) -> dict[str, str]:
    """Return a project with this many folders that have instructions for every agent."""
    files = {}
    folder = ""
    for number in range(count):
        files[f"{folder}AGENTS.md"] = f"Part {number} owns its tables.\n"
        files[f"{folder}CLAUDE.md"] = "@AGENTS.md\n"
        files[f"{folder}GEMINI.md"] = "@./AGENTS.md\n"
        files[f"{folder}main.py"] = ""
        parent = folder if is_chain else "packages/"
        folder = f"{parent}p{number}/"
    return files


def files_with_faults(count: int) -> dict[str, str]:
    """Return a project with this many packages, each with three faults."""
    files = {"AGENTS.md": "Keep changes small.\n", "CLAUDE.md": "@AGENTS.md\n"}
    for number in range(count):
        files[f"packages/p{number}/AGENTS.md"] = f"Package {number} owns its tables.\n"
        skill = f"\ufeff---\nname: deploy-{number}\ndescription: Deploy package {number}.\n---\nRun the script.\n"
        files[f"packages/p{number}/.agents/skills/deploy-{number}/SKILL.md"] = skill
    return files


def _project(bench: Bench, name: str, files: dict[str, str]) -> Path:
    root = bench.scratch / name
    for relative_path, text in files.items():
        (root / relative_path).parent.mkdir(parents=True, exist_ok=True)
        (root / relative_path).write_text(text, encoding="utf-8")
    return bench.commit_all(root)


def _edit(file: Path) -> None:
    """Add a line, so that `diff` has a change to report."""
    file.write_text(file.read_text() + "Write a test.\n")


def _growth(bench: Bench, work: str, arguments: list[str], projects: list[Path]) -> Row:
    command = bench.command("context-test", *arguments)
    if arguments[0] == "init":  # It does not write over a contract.
        command = ["sh", "-c", '"$@" && rm .context-tests.yml', "sh", *command]
    large, small = bench.medians(7, *((command, project) for project in projects))
    return cpu_ratio(work, large, small, MAX_GROWTH)
