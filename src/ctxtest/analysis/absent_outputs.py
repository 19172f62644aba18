"""What cannot be known while the outputs that `generated` names are not there."""

from collections.abc import Callable, Sequence

from ctxtest.agents import AGENTS
from ctxtest.analysis.expected_outputs import undeclared_outputs
from ctxtest.analysis.findings import Occurrence
from ctxtest.contract.entries import Assertion, Compared, Expect
from ctxtest.contract.outcome import Outcome
from ctxtest.contract.outputs import absent_outputs, examples_of
from ctxtest.contract.patterns import PathPattern, matches_name
from ctxtest.discovery.generated import setup_above
from ctxtest.discovery.scenarios import Scenario, StartConditions, under_each_answer
from ctxtest.files import paths
from ctxtest.files.editing import NewFile, with_changes
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.results.states import Status
from ctxtest.wording import series

# Long, because an output can use up a size limit that the files after it share.
_STAND_IN = b"A generator writes this line.\n" * 1200


def absent_note(project: Project) -> str | None:
    """Return the note that says which outputs are missing, or None if none is."""
    undeclared = undeclared_outputs(project)
    if undeclared:
        return f"{_missing(undeclared)} {_advice(project)}"
    absent = absent_outputs(project)
    if not absent:
        return None
    return f"{_missing(absent)} Results that rest on it are UNKNOWN. {_advice(project)}"


def doubt_of_outputs(
    project: Project,
    assertion: Assertion,
    agents: Sequence[str],
    conditions: StartConditions,
    status: Status,
    judge_in: Callable[[Project], Outcome],
) -> Outcome | None:
    """Return UNKNOWN for a verdict that the generator could change."""
    patterns = absent_outputs(project)
    if assertion.is_guard and status is Status.PASS:
        patterns = patterns or undeclared_outputs(project)
    absent = [
        pattern
        for pattern in patterns
        if _may_hold_subject(project, pattern, assertion)
        and any(_may_reach(project, pattern, agent, conditions) for agent in agents)
    ]
    if not absent:
        return None
    if _rests_on_what_is_sent(assertion, status) and judge_in(_with_stand_ins(project)).status is status:
        return None
    sentences = (_missing(absent), "This result rests on what the generator writes there.")
    return Outcome(Status.UNKNOWN, sentences, _advice(project))


def without_premature(project: Project, occurrences: list[Occurrence]) -> list[Occurrence]:
    """Return the occurrences except those that the missing outputs may end."""
    absent = absent_outputs(project) or undeclared_outputs(project)

    def is_premature(occurrence: Occurrence) -> bool:
        problem = occurrence.problem
        if problem.code is Code.UNMATCHED_PATTERN:
            return bool(project.outputs.patterns) and not problem.subject.startswith("ignore:")
        if problem.code is not Code.UNREAD_CONTEXT or occurrence.agent is None:
            return False
        conditions = StartConditions(occurrence.folder or project.root)
        return any(_may_reach(project, pattern, occurrence.agent, conditions) for pattern in absent)

    return [each for each in occurrences if not is_premature(each)] if absent else occurrences


def _missing(absent: Sequence[PathPattern]) -> str:
    return f"Nothing is generated yet at {series([pattern.text for pattern in absent])}."


def _advice(project: Project) -> str:
    setup = setup_above(project, project.root)
    command = setup.generator.command if setup else "the generator"
    if not project.outputs.patterns:
        return f"Git ignores what {command} writes. Run it first, and name its outputs under generated in the contract."
    return f"Run {command} first, or take out of generated what it does not write."


def _rests_on_what_is_sent(assertion: Assertion, status: Status) -> bool:
    """Return whether more text could change the verdict only by taking the place of what is sent now."""
    if assertion.expect is Expect.PARITY or assertion.once or assertion.every:
        return False
    if assertion.is_guard or assertion.expect is Expect.BUDGET:
        return status is Status.FAIL
    return status is Status.PASS


@cached
def _with_stand_ins(project: Project) -> Project:
    """Return the project with some text in each missing instruction file."""
    names = {paths.name_of(name) for agent in AGENTS.values() for name in agent.context_names if name.endswith(".md")}
    examples = (path for pattern in absent_outputs(project) for path in examples_of(project, pattern))
    missing = [path for path in examples if paths.name_of(path) in names and not project.tree.is_present(path)]
    return with_changes(project, {path: NewFile(_STAND_IN) for path in missing})


def _may_hold_subject(project: Project, pattern: PathPattern, assertion: Assertion) -> bool:
    """Return False where the assertion is about skills and the outputs are instructions, or the other way round."""
    examples = examples_of(project, pattern)
    if assertion.name is not None or assertion.of is Compared.SKILLS:
        names = {name for agent in AGENTS.values() for name in agent.context_names if name.endswith(".md")}
        return not all(paths.name_of(path) in names for path in examples)
    if assertion.of is Compared.INSTRUCTIONS:
        folders = [name for agent in AGENTS.values() for name in agent.skill_folders]
        return not all(_is_at(project, path, folders) for path in examples)
    return True


@cached
def _may_reach(project: Project, pattern: PathPattern, agent: str, conditions: StartConditions) -> bool:
    """Return False only if the outputs are another agent's, and no link, import or setting may lead this one there."""
    record = AGENTS[agent]
    anyones = [name for each in AGENTS.values() for name in (*each.context_names, *each.own_folders)]
    for path in examples_of(project, pattern):
        if _is_at(project, path, (*record.context_names, *record.own_folders)):
            return True
        if not _is_at(project, path, tuple(anyones)):
            return True

    def leads_there(scenario: Scenario) -> bool:
        graph = scenario.graph
        if graph.configured_names or graph.start_patterns:
            return True
        if any(problem.code in (Code.BROKEN_IMPORT, Code.DANGLING_LINK) for problem in graph.problems):
            return True
        folders = paths.upwards(conditions.cwd, project.root)
        places = [paths.join(folder, name) for folder in folders for name in record.context_names]
        places += [path for place in places for path in _entries_of(project, place)]
        places += [node.path for node in graph.nodes]
        targets = (project.tree.resolve(path) for path in places if project.tree.is_link(path))
        return any(matches_name(project, pattern, target, is_folder=True) for target in targets)

    return any(under_each_answer(project, [agent], conditions, leads_there).values())


def _entries_of(project: Project, path: str) -> list[str]:
    if not project.tree.is_folder(path):
        return []
    return [paths.join(path, name) for name in project.inventory.listing(path)]


def _is_at(project: Project, path: str, names: Sequence[str]) -> bool:
    """Return whether `path` is, or is inside, something with one of `names`, in any folder."""
    from_root = f"/{paths.relative(path, project.root)}/"
    return any(f"/{name}/" in from_root for name in names)
