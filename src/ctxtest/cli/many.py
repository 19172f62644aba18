"""`context-test DIR DIR...`: checks several repositories, on every core, and keeps only a row of each."""

import gc
import os
import textwrap
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, NamedTuple

from ctxtest.analysis.check import check_project
from ctxtest.analysis.request import Request, ResolvedRequest, resolve_request
from ctxtest.cli.destination import check_destination
from ctxtest.cli.output import deliver, output_file, save_report, show_page, write_stdout
from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.host import Host
from ctxtest.render.escaping import json_text
from ctxtest.render.json_report import SCHEMA_VERSION, render_json
from ctxtest.render.many_page import many_page
from ctxtest.render.page import Folding, Page
from ctxtest.results.many import NO_REPORT, RepositoryRow, failed_row, row_of


class _Task(NamedTuple):
    """All that a worker needs to check one repository."""

    host: Host
    request: Request
    wants_json: bool
    destination: str | None


class _Checked(NamedTuple):
    row: RepositoryRow
    json: str
    """Its item of the JSON report, if that was asked for."""
    refusal: tuple[str, ...] = ()
    """Why the report must not be written where it was asked to be."""


def run_many(host: Host, requests: Sequence[Request], options: Mapping[str, Any]) -> int:
    """Print one report of several checks, and return the worst exit code."""
    wants_json, destination = options["format"] == "json", output_file(options)
    rows: list[RepositoryRow] = []

    def checked() -> Iterator[_Checked]:
        for each in _check_all([_Task(host, request, wants_json, destination) for request in requests]):
            if each.refusal:
                raise ContextTestError(*each.refusal)
            rows.append(each.row)
            yield each

    def page() -> Page:
        return many_page(rows, Folding(options["unfolded"]), quiet=options["quiet"])

    if not wants_json:
        deque(checked(), maxlen=0)
        deliver(host, options, page, lambda _: "")
    elif destination is None:
        for piece in _json_pieces(checked()):
            write_stdout(piece)
    else:
        save_report(host, destination, _json_pieces(checked()))
        show_page(host, page(), no_color=options["no_color"])
    return max(row.exit_code for row in rows)


def _json_pieces(results: Iterator[_Checked]) -> Iterator[str]:
    """Yield the JSON report a repository at a time, so that it is never in memory whole."""
    yield f'{{\n  "schemaVersion": {SCHEMA_VERSION},\n  "repositories": ['
    separator = "\n"
    for each in results:
        yield separator + textwrap.indent(each.json.rstrip("\n"), "    ")
        separator = ",\n"
    yield "\n  ]\n}\n"


def _check_all(tasks: list[_Task]) -> Iterator[_Checked]:
    """Yield the result of each task, in order. Only a few are ahead of the reader at any time."""
    workers = min(len(tasks), os.cpu_count() or 1, 61)  # Windows allows no more.
    waiting = deque(tasks)
    while waiting:
        started: deque[tuple[_Task, Future[_Checked]]] = deque()
        pool = ProcessPoolExecutor(workers)
        try:
            while waiting or started:
                while waiting and len(started) < 4 * workers:
                    started.append((waiting[0], pool.submit(_check_one, waiting[0])))
                    waiting.popleft()
                yield started[0][1].result()
                started.popleft()
        except BrokenProcessPool:
            # One worker was killed, and took the others' work with it. Alone, each shows whether it was the cause.
            yield from (_check_alone(task) for task, _ in started)
        finally:
            pool.shutdown(cancel_futures=True)


def _check_alone(task: _Task) -> _Checked:
    try:
        with ProcessPoolExecutor(1) as pool:
            return pool.submit(_check_one, task).result()
    except BrokenProcessPool:
        return _failure(task, "its check was killed, perhaps for lack of memory.")


def _check_one(task: _Task) -> _Checked:
    """Return the result of one repository. Its errors are part of that result, so that the others go on."""
    try:
        resolved = resolve_request(task.request, task.host)
        report = check_project(resolved)
        json = render_json(report, resolved.project) if task.wants_json else ""
        return _Checked(row_of(task.request.directory, report), json, _refusal(task, resolved))
    except ContextTestError as error:
        return _failure(task, " ".join(error.messages))
    except Exception as error:
        return _failure(task, f"internal error: {error!r:.300}. Check it alone, with CONTEXT_TEST_DEBUG=1.")
    finally:
        gc.collect()  # A project's caches refer to each other, and the next repository needs the room.


def _refusal(task: _Task, resolved: ResolvedRequest) -> tuple[str, ...]:
    """Return why `--output` would harm this repository or one of its inputs, or nothing."""
    host, destination = task.host, task.destination
    if destination is None:
        return ()
    is_inside = paths.is_inside(paths.normalize(host.absolute(destination)), resolved.project.root)
    try:
        if is_inside or os.path.lexists(host.native(destination)):
            check_destination(host, destination, resolved)
    except ContextTestError as error:
        return error.messages
    return ()


def _failure(task: _Task, error: str) -> _Checked:
    root = paths.normalize(task.host.absolute(task.request.directory))
    json = json_text({"projectRoot": root, "exitCode": NO_REPORT, "error": error})
    return _Checked(failed_row(task.request.directory, error), json)
