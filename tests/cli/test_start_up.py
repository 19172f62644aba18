"""A check with no options skips the parser, and imports only what the repository needs."""

import os
import subprocess
import sys

import pytest

from ctxtest.analysis.request import Request
from ctxtest.candidates.providers import PROVIDERS, load_provider
from ctxtest.cli import check
from ctxtest.cli.checking import PLAIN_OPTIONS
from ctxtest.cli.options import request_from
from ctxtest.files.git import Git
from tests.support.workspace import skill

NOT_NEEDED = """
    jinja2 ctxtest.render.html ctxtest.analysis.context_map
    flask waitress ctxtest.app
    click rich yaml ruamel markdown_it jsonschema_rs tomllib dataclasses inspect difflib urllib.parse hashlib
    ctxtest.runs ctxtest.fixes ctxtest.contract.loading ctxtest.analysis.assertions ctxtest.files.versions
    ctxtest.candidates.frontmatter ctxtest.candidates.imports ctxtest.candidates.references
    ctxtest.api ctxtest.results.fix ctxtest.contract.outcome ctxtest.contract.setting_aside
    ctxtest.agents.claude.plugins ctxtest.agents.claude.subagents ctxtest.agents.gemini.adapter
    ctxtest.agents.copilot.adapter ctxtest.agents.cursor.adapter ctxtest.agents.cline.adapter ctxtest.agents.pi.adapter
    ctxtest.render.remarks ctxtest.render.verdict_entries ctxtest.results.verdicts ctxtest.analysis.suppressions
    ctxtest.contract.entries ctxtest.contract.patterns ctxtest.discovery.text ctxtest.files.editing
    ctxtest.files.mounted ctxtest.agents.claude.skills ctxtest.agents.codex.roles
"""


def test_a_plain_check_has_the_defaults_of_the_command():
    options = check.command.make_context("check", []).params
    assert {name: options[name] for name in PLAIN_OPTIONS} == PLAIN_OPTIONS
    assert request_from(options) == Request()


@pytest.mark.parametrize("arguments", [(), (".",), ("./db",), ("db",), ("./missing",), ("AGENTS.md",)])
def test_a_plain_check_does_what_the_command_does(workspace, arguments):
    workspace.copy_demo()
    assert workspace.run(*arguments) == workspace.run("check", *arguments)


def test_a_folder_does_not_hide_the_command_or_option_of_its_name(workspace):
    workspace.write({"AGENTS.md": "Be brief.", "show/a.txt": "", "--contract=a.yml/a.txt": ""})
    assert workspace.run("show") == workspace.run("show", "-C", ".")
    assert "--contract a.yml was not found" in workspace.run("--contract=a.yml").stderr


def test_a_shell_still_gets_completions(workspace):
    env = os.environ | {"_CONTEXT_TEST_COMPLETE": "bash_complete", "COMP_WORDS": "context-test wh", "COMP_CWORD": "1"}
    command = [sys.executable, "-m", "ctxtest"]
    done = subprocess.run(command, cwd=workspace.repo, env=env, capture_output=True, text=True)
    assert done.stdout == "plain,why\n"


def test_each_provider_that_is_imported_late_exists():
    assert all(callable(load_provider(name)) for names in PROVIDERS.values() for name in names)


def test_a_plain_check_imports_only_what_it_needs(workspace):
    files = {"AGENTS.md": "Be brief.", "CLAUDE.md": "Test first.", ".agents/skills/ship/SKILL.md": skill("ship")}
    workspace.write(files).track()
    script = (
        "import sys; before = set(sys.modules); from ctxtest.cli import run;"
        "from ctxtest.host import Host, DiskStore, Machine;"
        "base, home, repo = sys.argv[1:];"
        "code = run([], Host(Machine(home, {'PATH': sys.stdin.read()}, sys.platform), DiskStore(base), repo));"
        "print(code, *set(sys.modules) - before)"
    )
    host = workspace.host
    command = [sys.executable, "-c", script, host.disk.base, host.machine.home, host.shell_folder]
    done = subprocess.run(command, input=os.environ["PATH"], capture_output=True, text=True)
    code, *imported = done.stdout.splitlines()[-1].split()
    assert code == "0"
    assert "ctxtest.agents.codex.adapter" in imported
    assert set(imported).intersection(NOT_NEEDED.split()) == set()


@pytest.fixture
def git_commands(monkeypatch):
    commands = []
    start = Git.start

    def recorded(self, *arguments, **options):
        commands.append(arguments)
        return start(self, *arguments, **options)

    monkeypatch.setattr(Git, "start", recorded)
    return commands


def test_a_fresh_clone_starts_git_three_times_however_many_warnings_it_has(workspace, git_commands):
    skills = {f".agents/skills/s{number}/SKILL.md": skill(f"s{number}") for number in range(8)}
    workspace.write({"AGENTS.md": "Be brief.", "CLAUDE.md": "Test first.", **skills}).track()
    assert "unread-context" in workspace.run().stdout
    assert [command[0] for command in git_commands] == ["ls-files", "config", "check-ignore"]


def test_untracked_files_do_not_each_start_git(workspace, git_commands):
    workspace.write({"AGENTS.md": "Be brief.", ".gitignore": "p7/AGENTS.md"}).track()
    workspace.write({f"p{number}/AGENTS.md": f"Part {number}." for number in range(30)})
    assert "30 start folders" in workspace.run().stdout
    assert len(git_commands) < 10


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_output_that_cannot_be_flushed_ends_with_an_error_and_no_traceback():
    env = {name: value for name, value in os.environ.items() if name not in ("PYTHONUNBUFFERED", "CONTEXT_TEST_DEBUG")}
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "ctxtest", "--help"]
        done = subprocess.run(command, env=env, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode not in (0, 1)
    assert "Traceback" not in done.stderr
