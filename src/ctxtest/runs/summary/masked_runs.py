"""Keeps out of a report the secrets that a run folder still holds, as those of earlier releases can."""

from collections.abc import Sequence

from msgspec.structs import replace

from ctxtest.runs.records import CheckRecord, Manifest, Row
from ctxtest.runs.run_folder import RunData
from ctxtest.runs.secrets import MASK, Masker, find_secrets
from ctxtest.runs.spec.model import AgentCommand, Case, Eval, Settings, Spec
from ctxtest.runs.summary.outcomes import check_ids


def masker_for(manifest: Manifest) -> Masker:
    """Return a masker of the secrets in the parts of the eval file that the manifest repeats."""
    agents = tuple(AgentCommand(agent.name, agent.command) for agent in manifest.agents)
    cases = tuple(Case(case.id, case.prompts, settings=Settings(validate=case.validate)) for case in manifest.cases)
    secrets = find_secrets({}, Spec(path="", name="", cases=cases, eval=Eval(agents)))
    return Masker(secret for secret in secrets if secret.value != MASK)


def masked_run(run: RunData) -> RunData:
    """Return the run with the secrets masked in all of its text, except the names that identify a run."""
    masker = masker_for(run.manifest)

    def texts(originals: Sequence[str]) -> tuple[str, ...]:
        return tuple(map(masker.text, originals))

    manifest = replace(
        run.manifest,
        agents=tuple(replace(agent, command=texts(agent.command)) for agent in run.manifest.agents),
        cases=tuple(
            replace(case, prompts=texts(case.prompts), validate=texts(case.validate)) for case in run.manifest.cases
        ),
    )
    metadata = tuple(replace(each, warnings=tuple(map(masker.message, each.warnings))) for each in run.metadata)
    ids = masker.ids(check_ids({case.id: case for case in run.manifest.cases}, run.rows))
    rows = tuple(_masked_row(row, ids, masker) for row in run.rows)
    return run._replace(manifest=manifest, metadata=metadata, rows=rows)


def _masked_check(check: CheckRecord, ids: dict[str, str], masker: Masker) -> CheckRecord:
    mask = masker.message
    return replace(
        check,
        id=ids.get(check.id, check.id),
        explanation=mask(check.explanation),
        looked_for=mask(check.looked_for),
        events=tuple(replace(quote, summary=mask(quote.summary), text=mask(quote.text)) for quote in check.events),
    )


def _masked_row(row: Row, ids: dict[str, str], masker: Masker) -> Row:
    checks = tuple(_masked_check(check, ids, masker) for check in row.checks)
    return replace(row, checks=checks, error=row.error and masker.message(row.error))
