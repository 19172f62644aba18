"""The first eval file, which `init --evals` writes: a stand-in agent, and a sample case or cases made from commits."""

import io
import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.files.git import SUBMODULE_MODE, Git, GitError
from ctxtest.files.project import Project
from ctxtest.runs.agents.experiments import EXPERIMENT_RULES
from ctxtest.runs.evaluation.launcher import find_program
from ctxtest.runs.workspaces.hidden_files import HiddenFiles

_TEST_FOLDER = re.compile(r"(?i)(^|/)(tests?|__tests__|__snapshots__|__mocks__|testdata|e2e)/")
_TEST_NAME = re.compile(r"test_.*\.py|conftest\.py|.+[._](test|spec)\.\w+|.+Tests?\.(java|kt|cs|swift|php)")
_TRAILER = re.compile(r"(?im)^([\w-]+-by|Change-Id): .*\n?")
_TEST_COMMANDS = {
    "python -m pytest -q": (".py",),
    "npm test --": (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx"),
    "bundle exec rspec": ("_spec.rb",),
}
_HEAD = """\
# Does the context help? `context-test eval` runs each case without your instructions and skills, and with them.
version: 1
cases:
"""
_SAMPLE_CASE = """\
  - id: sample  # Put a task of your own here.
    prompt: Create stand-in.txt with the word hello in it.
    validate: [grep -q hello stand-in.txt]
"""
_EVAL = """\
eval:
  trials: 5
  # setup: [npm ci]  # What a fresh checkout needs before the agent starts.
  agents:
    stand-in:  # It costs nothing, and writes one file whatever the prompt. Remove it when you use a real agent.
      command:
        - sh
        - -c
        - |
          echo hello > stand-in.txt
          echo '{"format": "context-test-events", "version": 1}'
          echo '{"kind": "tool", "name": "write", "writes": ["stand-in.txt"]}'
          echo '{"kind": "end", "cost_usd": 0}'
"""


class CommitCase(NamedTuple):
    """A case made from a real change."""

    commit: str
    parent: str
    prompt: str
    tests: list[str]
    """The relative paths of the test files that the commit adds or changes."""

    @property
    def id(self) -> str:
        """The first words of the prompt, and the start of the commit's name."""
        words = re.findall(r"[a-z0-9]+", self.prompt.partition("\n")[0].lower())
        return "-".join([*words[:4], self.commit[:8]])


class Starter(NamedTuple):
    """A first eval file, with the cases and the installed agents that went into it."""

    text: str
    cases: list[CommitCase]
    agents: list[str]


def make_starter(project: Project, directory: str, refs: Sequence[str], env: Mapping[str, str]) -> Starter:
    """Return the first eval file for `directory`, with a case for each commit. Raises ContextTestError."""
    if project.git is None:
        raise ContextTestError(f"{project.root} is in no Git repository, and eval needs one. Run git init, and commit.")
    cases, agents = commit_cases(project.git, refs), installed_agents(env)
    return Starter(starter_text(cases, agents, paths.relative(directory, project.root)), cases, agents)


def commit_cases(git: Git, refs: Sequence[str]) -> list[CommitCase]:
    """Return one case for each commit that `refs` name. Raises ContextTestError."""
    try:
        cases = [_commit_case(git, ref) for ref in refs]
    except GitError as error:
        raise ContextTestError(f"Git cannot read {git.folder}: {error}.") from error
    return list({case.commit: case for case in cases}.values())


def _commit_case(git: Git, ref: str) -> CommitCase:
    commit = git.commit_of(ref)
    parent = commit and git.commit_of(f"{commit}^")
    if not (commit and parent):
        problem = f"{ref} has no parent to start from" if commit else f"Git knows no commit {ref}"
        advice = "Fetch more: this clone is shallow." if git.is_shallow() else "Name another commit."
        raise ContextTestError(f"--from-commit: {problem}. {advice}")
    prompt = _TRAILER.sub("", git.message_of(commit).replace("\r\n", "\n")).strip()
    if not prompt:
        raise ContextTestError(f"--from-commit: {ref} has no message to use as the prompt. Name another commit.")
    before, after = git.files_of(parent, with_sizes=False), git.files_of(commit, with_sizes=False)
    changed = {
        relative for relative, row in after.items() if before.get(relative) != row and row.mode != SUBMODULE_MODE
    }
    changed -= HiddenFiles(frozenset(), frozenset(), ".").among(after)
    return CommitCase(commit, parent, prompt, sorted(filter(_is_test, changed)))


def _is_test(relative: str) -> bool:
    return bool(_TEST_FOLDER.search(relative) or _TEST_NAME.fullmatch(paths.name_of(relative)))


def installed_agents(env: Mapping[str, str]) -> list[str]:
    """Return the agents whose command is known, and whose program is on the PATH."""
    known = {agent: rules.command for agent, rules in EXPERIMENT_RULES.items() if rules.command}
    return [agent for agent, command in known.items() if find_program(command[0], os.devnull, env)]


def starter_text(cases: Sequence[CommitCase], agents: Sequence[str], start: str) -> str:
    """Return an eval file for the folder `start`. Real agents are in comments, so that as it is it costs nothing."""
    written = "".join(_case_text(case, start) for case in cases)
    commands = "".join(f"    # {line}\n" for agent in agents for line in _agent_lines(agent))
    if commands:
        commands = f"    # These are installed. Each runs with your rights, and at your cost.\n{commands}"
    return _HEAD + (written or _SAMPLE_CASE) + _EVAL + commands


def _case_text(case: CommitCase, start: str) -> str:
    is_block = "\n" in case.prompt and re.sub(r"[\n\t]", "", case.prompt).isprintable()
    style = LiteralScalarString if is_block else DoubleQuotedScalarString
    entry = {"id": case.id, "prompt": style(case.prompt), "ref": case.parent, "solution": case.commit}
    hidden = {"hidden": [DoubleQuotedScalarString(_pattern(test)) for test in case.tests]} if case.tests else {}
    writer, text = YAML(), io.StringIO()
    writer.indent(mapping=2, sequence=4, offset=2)
    writer.width = 4096
    writer.dump([{**entry, **hidden}], text)
    command = json.dumps(
        _test_command([paths.relative(f"/{test}", paths.normalize(f"/{start}")) for test in case.tests])
    )
    return f"{text.getvalue()}    # validate: [{command}]  # A guess: correct it, and remove the first #.\n"


def _pattern(relative: str) -> str:
    """Return a pattern for one file, from the Git root. A `?` stands for each character that it could not hold."""
    escaped = re.sub(r"[\[\]]", r"\\\g<0>", re.sub(r"[{}*\\\x00-\x1f\ud800-\udfff]| $", "?", relative))
    is_anchored = "/" in escaped and not escaped.startswith(("!", "~", " "))
    return escaped if is_anchored else f"/{escaped}"


def _test_command(tests: Sequence[str]) -> str:
    """Return the command that most likely runs these tests."""
    if any(test.endswith("_test.go") for test in tests):
        return "go test ./..."
    named = [test for test in tests if _TEST_NAME.fullmatch(paths.name_of(test))]
    for command, endings in _TEST_COMMANDS.items():
        files = [test for test in named if test.endswith(endings)]
        if files:
            return f"{command} {shlex.join(files)}"
    return "make test"


def _agent_lines(agent: str) -> Iterator[str]:
    rules = EXPERIMENT_RULES[agent]
    yield f"{agent}:"
    yield f"  command: {json.dumps(rules.command)}"
    if rules.env:
        yield f"  env: {json.dumps(rules.env)}"
