"""`trace`: memory and growth on long transcripts."""

import json
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

from benchmarks.measuring import Bench, Row, cpu_ratio

SPEC = """version: 1
checks:
  - {expect: order, first: {read: docs/standards.md}, then: {write: "src/**"}}
  - {expect: unused, output: "BEGIN PRIVATE KEY"}
  - {expect: used, reply: Done}
"""
Records = Iterator[dict[str, object]]


def long_transcripts(bench: Bench) -> Iterator[Row]:
    """Yield the memory and the growth in time of `trace`, for three shapes of transcript."""
    (bench.scratch / "evals.yml").write_text(SPEC)
    for label, step in (("ordinary", _ordinary), ("huge lines", _huge), ("no results", _unanswered)):
        files = [_write(bench.scratch / f"{size}.jsonl", size, step) for size in (200, 20)]
        runs = [(bench.command("context-test", "trace", file, "--spec", "evals.yml"), bench.scratch) for file in files]
        large, small = bench.medians(1, *runs)
        yield Row(f"trace 200 MB, {label}: memory", large.megabytes, "MB", 150, f"{small.megabytes:.0f} MB for 20 MB")
        yield cpu_ratio(f"trace 200 MB, {label}, against 20 MB", large, small, 12)


def _write(path: Path, megabytes: int, step: Callable[[int], Records]) -> Path:
    """Write a Claude Code session of this size by repeating `step`, and return its path."""
    with path.open("w") as file:
        file.write(json.dumps(_record("user", "Tidy the code.")) + "\n")
        for number in count():
            file.writelines(json.dumps(record) + "\n" for record in step(number))
            if file.tell() >= megabytes * 1_000_000:
                break
        file.write(json.dumps(_record("assistant", [{"type": "text", "text": "Done."}])) + "\n")
    return path


def _ordinary(number: int) -> Records:
    """Yield a shell call and a write, each with its result."""
    yield _call(f"a{number}", "Bash", command=f"cat docs/standards.md && rg -n name_{number} src | head")
    yield _result(f"a{number}", "A line of the standards.\n" * 200)
    yield _call(f"b{number}", "Write", file_path=f"/repo/src/module_{number}.py", content="value = 1\n" * 200)
    yield _result(f"b{number}", "File created.")


def _huge(number: int) -> Records:
    """Yield a read whose result is near the limit for a line."""
    yield _call(f"a{number}", "Read", file_path="/repo/docs/standards.md")
    yield _result(f"a{number}", "A line of the standards.\n" * 257_000 + "\U0001f600")  # Four bytes a character.


def _unanswered(number: int) -> Records:
    """Yield a call that never gets a result."""
    yield _call(f"a{number}", "Write", file_path=f"/repo/src/module_{number}.py", content="value = 1\n" * 200)


def _call(call_id: str, name: str, **arguments: str) -> dict[str, object]:
    return _record("assistant", [{"type": "tool_use", "id": call_id, "name": name, "input": arguments}])


def _result(call_id: str, text: str) -> dict[str, object]:
    return _record("user", [{"type": "tool_result", "tool_use_id": call_id, "content": text}])


def _record(kind: str, content: object) -> dict[str, object]:
    common = {"sessionId": "long", "cwd": "/repo", "timestamp": "2026-01-01T00:00:00Z"}
    return {"type": kind, "message": {"role": kind, "content": content}, **common}
