"""`eval`: what one more run costs, with an agent that does nothing."""

import shutil
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Bench, Row

SPEC = """version: 1
cases: [{id: idle, prompt: Do nothing.}]
eval:
  setup: ["true"]
  agents: {idle: {command: ["true"]}}
  variants: {current: {}}
"""
FILES, FURTHER_RUNS, ROUNDS = 5000, 10, 5


def cost_of_a_run(bench: Bench) -> Iterator[Row]:
    project = _project(bench)
    runs, clones = [], []
    for _ in range(ROUNDS):
        few, many = (_eval(bench, project, trials) for trials in (1, 1 + FURTHER_RUNS))
        runs.append((many - few) / FURTHER_RUNS)
        clones.append(statistics.mean(_clone(bench, project) for _ in range(FURTHER_RUNS)))
    run, clone = statistics.median(runs), statistics.median(clones)
    detail = f"{run * 1000:,.0f} ms against {clone * 1000:,.0f} ms, wall time"
    yield Row("eval: a run on 5,000 files, against git clone", run / clone, "x", 1.5, detail)


def _project(bench: Bench) -> Path:
    project = bench.scratch / "evaluated"
    for number in range(FILES):
        path = project / f"src/package_{number // 20}/module_{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"value_{number}_{line} = {number * line}\n" for line in range(150)))
    (project / "AGENTS.md").write_text("Run the tests.\n")
    (project / ".context-evals.yml").write_text(SPEC)
    # Packed, as a real repository is. Loose objects would make the clone slower.
    subprocess.run(["git", "gc", "--quiet"], cwd=bench.commit_all(project), env=bench.env, check=True)
    return project


def _eval(bench: Bench, project: Path, trials: int) -> float:
    return bench.once(bench.command("context-test", "eval", "--trials", trials), project).wall_seconds


def _clone(bench: Bench, project: Path) -> float:
    cost = bench.once(["git", "clone", "--quiet", str(project), "clone"], bench.scratch)
    shutil.rmtree(bench.scratch / "clone")
    return cost.wall_seconds
