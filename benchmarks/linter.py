"""The linter: start-up, a real repository, growth, and hard input."""

import shutil
import tarfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Bench, Cost, Row, cpu_ratio
from tests.support.cases import FIXTURES
from tests.support.hard_inputs import HARD_INPUTS, build
from tests.support.workspace import Workspace, skill

FILES_A_SERVICE = 200


def real_repository(bench: Bench) -> Iterator[Row]:
    if bench.prefect is None:
        print("prefect: not measured. Pass ARGS='--prefect PATH', a checkout or an archive of PrefectHQ/prefect.")
        return
    folder = bench.prefect
    if folder.is_file():
        with tarfile.open(folder) as archive:
            archive.extractall(folder := bench.scratch / "prefect", filter="tar")
        bench.commit_all(folder)
    ours, theirs = bench.medians(31, (bench.command("context-test"), folder), (bench.command("agnix", "."), folder))
    yield cpu_ratio("prefect, against agnix", ours, theirs, 1.0)
    commands = (bench.command("context-test", "fix", "--diff"), bench.command("context-test"))
    fix, check = bench.medians(5, *((command, folder) for command in commands))
    yield cpu_ratio("prefect, fix --diff against check", fix, check, 5)


def start_up(bench: Bench) -> Iterator[Row]:
    without, having = (shutil.copytree(FIXTURES / "demo", bench.scratch / name) for name in ("bare", "contract"))
    (without / ".context-tests.yml").unlink()
    runs = [(bench.command("context-test"), bench.commit_all(folder)) for folder in (without, having)]
    python, *ours = bench.medians(30, (bench.command("python", "-c", "pass"), without), *runs)
    yield cpu_ratio("small, no contract, against python", ours[0], python, 8)
    yield cpu_ratio("small, with a contract, against python", ours[1], python, 20)


def growth(bench: Bench) -> Iterator[Row]:
    runs = [(bench.command("context-test"), bench.commit_all(_monorepo(bench.scratch, size))) for size in (500, 50)]
    large, small = bench.medians(3, *runs)
    yield cpu_ratio("100,000 files, against a tenth: time", large, small, 12)
    detail = f"{large.megabytes:.0f} MB against {small.megabytes:.0f} MB"
    yield Row("100,000 files, against a tenth: memory", large.megabytes / small.megabytes, "x", 12, detail)
    yield Row("100,000 files: memory", large.megabytes, " MB", 300, "")


def _monorepo(scratch: Path, services: int) -> Path:
    root = scratch / f"monorepo-{services}"
    files = {"AGENTS.md": "Keep changes small.\n" * 100}
    for number in range(services):
        top, name = f"services/s{number}", f"deploy-{number}"
        own = {
            f"{top}/AGENTS.md": f"Service {number} owns its tables.\n" + "Write a test.\n" * 50,
            f"{top}/.agents/skills/{name}/SKILL.md": skill(name),
            f"{top}/.context-tests.yml": "version: 1\nassertions:\n"
            f"  - {{id: tables, expect: available, contains: Service {number} owns}}\n"
            f"  - {{id: deploy, expect: skill, name: {name}}}\n",
        }
        files |= own | {f"{top}/src/p{n % 10}/f{n}.py": "" for n in range(FILES_A_SERVICE - len(own))}
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def hard_input(bench: Bench) -> Iterator[Row]:
    costs = {}
    for number, name in enumerate(HARD_INPUTS):
        (base := bench.scratch / f"hard-{number}").mkdir()
        build(workspace := Workspace(base), name)
        costs[name] = bench.once(bench.command("context-test"), workspace.repo)
    slowest, largest = max(costs, key=lambda n: costs[n].wall_seconds), max(costs, key=lambda n: costs[n].megabytes)
    yield Row("the slowest hard input", costs[slowest].wall_seconds, " s", 10, slowest)
    yield Row("the largest hard input", costs[largest].megabytes, " MB", 300, largest)


def many_repositories(bench: Bench) -> Iterator[Row]:
    if bench.prefect is None or not bench.prefect.is_file():
        print("many repositories: not measured. Pass --prefect an archive that lies beside those of the others.")
        return
    folders = []
    for path in sorted(bench.prefect.parent.glob("*.tar.xz")):
        folder = bench.scratch / "many" / path.name.removesuffix(".tar.xz")
        with tarfile.open(path) as archive:
            archive.extractall(folder, filter="tar")
        folders.append(str(bench.commit_all(folder)))

    def check(*directories: str) -> Cost:
        options = ("--contract", str(FIXTURES.parent / "docs/examples/policy.yml"), "--format", "json")
        return bench.once(bench.command("context-test", *directories, *options), bench.scratch)

    singly = sum(check(folder).cpu_seconds for folder in folders)
    together, four_times = check(*folders), check(*folders * 4)
    detail = f"{together.cpu_seconds:.1f} s against {singly:.1f} s"
    yield Row(f"{len(folders)} repositories, against single runs", together.cpu_seconds / singly, "x", 1, detail)
    detail = f"{four_times.megabytes:.0f} MB against {together.megabytes:.0f} MB"
    yield Row("four times as many: memory", four_times.megabytes / together.megabytes, "x", 1.25, detail)
