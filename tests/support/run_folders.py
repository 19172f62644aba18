"""Run folders with given rows and artifacts, written as `eval` writes them."""

from msgspec.structs import replace

from ctxtest.runs.records import (
    AgentRecord,
    CaseRecord,
    CheckRecord,
    DiffStat,
    Discovery,
    Manifest,
    Metadata,
    Row,
    RowStatus,
    VariantRecord,
)
from ctxtest.runs.run_folder import append_row, read_runs, start_folder

_VALIDATION = {"passed": "passed", "unknown": "passed", "failed": "failed", "timeout": "failed", "error": None}
_LETTERS = {"P": "passed", "F": "failed", "T": "timeout", "U": "unknown", "E": "error"}


def row(variant="current", trial=1, status="passed", *, case="fix", agent="claude", checks=None, **fields):
    """`checks` maps ids to PASS, FAIL, UNKNOWN or SKIP. `fields` replace those of the Row."""
    records = tuple(CheckRecord(name, verdict, f"{name}: {verdict}") for name, verdict in (checks or {}).items())
    names = ("".join(c if c.isalnum() or c == "-" else "_" for c in name) for name in (case, agent, variant))
    folder = f"cases/{'/'.join(names)}/{trial}"
    usage = (None,) * 6 if status == "error" else (30.0, 1000, 0.1, 4, 0, DiffStat(1, 2, 1))
    made = Row(case, variant, agent, trial, RowStatus(status), _VALIDATION[status], records, *usage, folder)
    return replace(made, **fields)


def rows(variant, letters, **fields):
    """One trial a letter: Passed, Failed, Timeout, Unknown or Error."""
    return [row(variant, trial, _LETTERS[letter], **fields) for trial, letter in enumerate(letters, 1)]


def case_record(name, **fields):
    return replace(
        CaseRecord(name, (f"Do {name}.",), (), ("pytest -q",), "c0ffee" * 6 + "c0ff", 600.0, None, None, None), **fields
    )


def plan(all_rows, *cases, **fields):
    """A plan of just these rows, where the first row's variant is the baseline. `cases` replace the default ones."""
    given = {case.id: case for case in cases}
    ids, agents, variants = (dict.fromkeys(getattr(r, key) for r in all_rows) for key in ("case", "agent", "variant"))
    return replace(
        Manifest(
            "f" * 64,
            max((each.trial for each in all_rows), default=1),
            tuple(given.get(name) or case_record(name) for name in ids),
            tuple(AgentRecord(name, (name, "-p"), ()) for name in agents),
            tuple(
                VariantRecord(name, "no context" if name == "none" else "the work tree's context") for name in variants
            ),
            tuple(dict.fromkeys(each.slot for each in all_rows)),
        ),
        **fields,
    )


def write_run(folder, all_rows, manifest=None, artifacts=None, **metadata):
    """`artifacts` maps a row to {file name: text or bytes}, as a function. Returns the folder as a string."""
    folder.mkdir(parents=True, exist_ok=True)
    about = replace(Metadata("0.1.0", "2026-01-01T00:00:00Z", None, (), (), ()), **metadata)
    start_folder(str(folder), manifest or plan(all_rows), about)
    for each in all_rows:
        append_row(str(folder), each)
        for name, value in (artifacts(each) if artifacts else {}).items():
            (folder / each.folder).mkdir(parents=True, exist_ok=True)
            (folder / each.folder / name).write_bytes(value if isinstance(value, bytes) else value.encode())
    return str(folder)


def run_data(folder, all_rows, manifest=None, artifacts=None, **metadata):
    return read_runs([write_run(folder, all_rows, manifest, artifacts, **metadata)])


def sample():
    """The rows, plan and metadata of a run that has some of everything."""
    letters = {
        "add-endpoint": {"none": "FFPFF", "current": "PPPPP", "short": "PPFPU"},
        "fix-rounding": {"none": "PFFTF", "current": "PPPFP", "short": "FPEFP"},
    }
    made = [
        _sample_row(each, index)
        for case, variants in letters.items()
        for index, (variant, text) in enumerate(variants.items())
        for each in rows(variant, text, case=case)
    ]
    triggers = []
    for case, expect, should in (("release-should-1", "used", True), ("release-should-not-1", "unused", False)):
        triggers.append(case_record(case, validate=(), trigger_skill="release", should_trigger=should))
        for each in rows("current", "PPFPP" if should else "PPPPP", case=case, validation=None):
            verdict = "PASS" if each.status == "passed" else "FAIL"
            made.append(replace(each, checks=(CheckRecord(f"{expect} skill release", verdict, "See line 3."),)))
    discoveries = (
        Discovery("claude", "none", (), (), 0),
        Discovery("claude", "current", ("CLAUDE.md", "AGENTS.md"), ("release",), 5120),
        Discovery("claude", "short", ("CLAUDE.md", "AGENTS.md"), (), 840),
    )
    return made, plan(made, *triggers), {"discoveries": discoveries, "shared_context": ("~/.claude/CLAUDE.md",)}


def _sample_row(made, index):
    if made.status == "error":
        return replace(made, error="setup failed with exit code 1.")
    verdict = "UNKNOWN" if made.status == "unknown" else "FAIL" if made.status == "failed" and not index else "PASS"
    tokens = (40_000, 49_000, 43_000)[index] + (made.trial * 7 + index * 3 + len(made.case)) % 5 * 2_300
    return replace(
        made,
        checks=(CheckRecord("standards-first", verdict, "See line 3."),),
        tokens=tokens,
        cost_usd=round(tokens * 4e-6, 4),
        seconds=600.0 if made.status == "timeout" else tokens / 800,
        denied=int(made.slot == ("add-endpoint", "claude", "none", 2)),
    )
