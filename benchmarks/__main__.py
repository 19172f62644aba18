"""`make bench`. Exits 1 if a figure misses its limit."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import growth, linter, runner, transcripts
from benchmarks.measuring import Bench

BENCHMARKS = {
    each.__name__: each
    for each in (
        linter.real_repository,
        linter.start_up,
        linter.growth,
        growth.scoped_rules,
        growth.nested_folders,
        growth.many_faults,
        linter.many_repositories,
        linter.hard_input,
        transcripts.long_transcripts,
        runner.cost_of_a_run,
    )
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the bin folder that has context-test, python and agnix")
    parser.add_argument("--prefect", type=Path, help="a checkout, or a tar archive, of PrefectHQ/prefect")
    parser.add_argument("--only", action="append", choices=BENCHMARKS)
    options = parser.parse_args()
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.programs, Path(scratch), options.prefect)
        for name in options.only or BENCHMARKS:
            for work, measured, unit, must_reach, detail in BENCHMARKS[name](bench):
                missed |= measured > must_reach
                verdict = "MISSED" if measured > must_reach else "ok"
                print(f"{work:44} {measured:7.2f}{unit:3} {verdict:6} limit {must_reach}{unit}  {detail}", flush=True)
    return int(missed)


sys.exit(main())
