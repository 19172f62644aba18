"""Takes each target from its prediction to its outcome."""

import os
import secrets
import shutil
import tempfile

from ctxtest.agents import AGENTS
from ctxtest.analysis.request import ResolvedRequest
from ctxtest.discovery.scenarios import StartConditions, open_scenario
from ctxtest.errors import ContextTestError
from ctxtest.files.project import Project
from ctxtest.graph import Assumption, Basis, Graph
from ctxtest.runs.agents.recipe import Body, Piece, Recipe, Refused, Role, Stage, Unrecognised, strings
from ctxtest.runs.agents.recipes import recipe_for
from ctxtest.runs.processes import unwinding_on_termination
from ctxtest.runs.verify.comparison import compare, not_compared
from ctxtest.runs.verify.process import (
    NotRecorded,
    capture,
    guarded_environment,
    search_path,
    version_of,
    with_overrides,
)
from ctxtest.runs.verify.recorder import Recorder, recording
from ctxtest.runs.verify.results import Outcome, Status, Verification, exit_code


def verify(resolved: ResolvedRequest, timeout: float) -> Verification:
    """Return, for each target, how what the real agent sends compares with the prediction."""
    project, cwd = resolved.project, resolved.directory
    if project.machine.platform == "win32":
        raise ContextTestError("verify cannot keep an agent from your settings on Windows. Run it in WSL.")
    with unwinding_on_termination():
        outcomes = tuple(_verify_target(project, cwd, agent, timeout) for agent in resolved.targets)
    return Verification(project.root, project.display_path(cwd), outcomes, exit_code(outcomes))


def predict(project: Project, cwd: str, agent: str) -> Graph:
    """Return the graph of a headless start. It asks nobody, so recorded answers apply and the contract's do not."""
    answers = ((Assumption.TRUST, recipe_for(agent).MUST_BE_TRUSTED), (Assumption.IMPORTS, False))
    return open_scenario(project, agent, StartConditions(cwd, answers, touching=())).graph


def _verify_target(project: Project, cwd: str, agent: str, timeout: float) -> Outcome:
    """Return one agent's outcome. It is started only if it is installed, would start, and is safe to start."""
    outcome = Outcome(agent, Status.NOT_RECORDED, AGENTS[agent].checked_version)
    if AGENTS[agent].basis is Basis.DOCUMENTED:
        reason = f"{AGENTS[agent].title} cannot be verified: it cannot be recorded. The prediction rests on its manual."
        return outcome._replace(status=Status.NOT_VERIFIABLE, reason=reason)
    recipe = recipe_for(agent)
    program = shutil.which(recipe.PROGRAM, path=search_path(project.machine))
    if program is None:
        return outcome._replace(status=Status.NOT_INSTALLED, reason=f"There is no {recipe.PROGRAM} on PATH.")
    if cwd == project.tree.resolve(project.machine.home):
        reason = "In the home folder it would take your own settings for the project's, and obey them. Use -C."
        return outcome._replace(status=Status.REFUSED, reason=reason)
    graph = predict(project, cwd, agent)
    if graph.refusal:
        reason = " ".join(filter(None, (graph.refusal.why, graph.refusal.fix)))
        return outcome._replace(status=Status.WILL_NOT_START, reason=reason)
    prompt = f"hello {secrets.token_hex(8)}"

    def is_wanted(body: Body) -> bool:
        return any(prompt in text for text in strings(body)) and recipe.is_main(body)

    try:
        with (
            tempfile.TemporaryDirectory(prefix="ctxtest-") as temporary,
            recording(is_wanted) as recorder,
        ):
            folder = os.path.realpath(temporary)
            env = guarded_environment(project.machine, cwd, folder, recorder.url)
            stage = Stage(project, cwd, graph, folder, recorder.url, prompt, env)
            return _run(recipe, program, stage, recorder, timeout, outcome)
    except Refused as refusal:
        return outcome._replace(status=Status.REFUSED, reason=str(refusal))
    except (OSError, UnicodeError) as error:
        return outcome._replace(reason=f"It could not be started: {error}.")


def _run(recipe: Recipe, program: str, stage: Stage, recorder: Recorder, timeout: float, outcome: Outcome) -> Outcome:
    """Return `outcome`, completed by starting the agent and comparing its request. Raises Refused."""
    start = recipe.prepare(stage)
    env = with_overrides(dict(stage.env), dict(start.env))
    outcome = outcome._replace(version=version_of(stage, program, env, timeout))
    try:
        request = capture(stage, recorder, [program, *start.arguments], env, timeout)
        sent = _extract(recipe, stage, request)
    except NotRecorded as error:
        return outcome._replace(reason=str(error))
    except Unrecognised as error:
        reason = f"Its request has a shape that this release of context-test does not know: {error}."
        return outcome._replace(status=Status.UNRECOGNISED, reason=reason)
    predicted = recipe.expect(stage)
    differences = compare(stage, predicted, sent)
    compared = [piece for piece in predicted if not piece.not_compared]
    skills = sum(piece.role is Role.SKILL for piece in compared)
    return outcome._replace(
        status=Status.DISAGREES if differences else Status.AGREES,
        predicted_sources=len(compared) - skills,
        predicted_skills=skills,
        differences=differences,
        unverified=tuple(dict.fromkeys(runtime.label for runtime in stage.graph.runtimes)),
        not_compared=not_compared(stage, predicted),
    )


def _extract(recipe: Recipe, stage: Stage, request: Body) -> list[Piece]:
    try:
        return recipe.extract(stage, request)
    except (LookupError, TypeError, AttributeError) as error:
        raise Unrecognised("a field is missing or has another type") from error
