"""The app lets nobody else in."""

import os
import re

import psutil
import pytest

from ctxtest.app.site import create_site
from ctxtest.app.state import AppState


def routes(app, method):
    """The path of every view that takes `method`, with `x` or `1` for each of its parameters."""
    site = create_site(AppState(app.state.host, app.state.request))
    rules = [rule.rule for rule in site.url_map.iter_rules() if method in rule.methods]
    return [re.sub(r"<[^>]+>", "x", re.sub(r"<int[^>]+>", "1", rule))[1:] for rule in rules]


def every_request(app):
    return [(method, path) for method in ("GET", "POST") for path in routes(app, method)]


def files_in(folder):
    return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


def test_it_listens_on_the_loopback_address_alone(app):
    listening = [each for each in psutil.Process(os.getpid()).net_connections() if each.status == psutil.CONN_LISTEN]
    assert [each.laddr.ip for each in listening if each.laddr.port == app.parts.port] == ["127.0.0.1"]


def test_each_start_has_a_long_token_of_its_own(app, serve, workspace):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[\w-]{32}/", app.address)
    assert app.get(serve(workspace).parts.path).status == 403


@pytest.mark.parametrize("prefix", ["/", "/wrong/", "/%C3%A9/", "{short}/", "{whole}x/"])
def test_every_page_and_action_is_refused_without_the_token(app, prefix):
    token = app.parts.path.rstrip("/")
    for method, path in every_request(app):
        answer = app.send(method, prefix.format(short=token[:-1], whole=token) + path)
        assert answer.status == 403
        assert token not in answer.text + str(answer.headers)


@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("Host", "other.invalid:{port}"),
        ("Host", "127.0.0.1.other.invalid:{port}"),
        ("Host", "127.0.0.1:1"),
        ("Host", ""),
        ("Origin", "http://other.invalid"),
        ("Origin", "http://127.0.0.1:1"),
        ("Origin", "https://127.0.0.1:{port}"),
        ("Origin", "null"),
    ],
)
def test_every_page_and_action_is_refused_with_a_foreign_host_or_origin(app, header, value):
    headers = {header: value.format(port=app.parts.port)}
    assert {app.send(method, path, headers=headers).status for method, path in every_request(app)} == {403}


def test_our_own_origin_is_let_in(app):
    assert app.get("fixes/", {"Origin": f"http://{app.parts.netloc}"}).status == 200


def test_nothing_changes_on_a_get(workspace, app):
    workspace.copy_demo()
    before = files_in(workspace.base)
    for path in routes(app, "GET") + routes(app, "POST"):
        assert app.get(path).status < 500
    assert files_in(workspace.base) == before


@pytest.mark.parametrize("path", ["AGENTS.md", "static/../guard.py", "static/%2e%2e/guard.py", "static/{file}"])
def test_no_file_is_served_by_its_path(workspace, app, path):
    workspace.write({"AGENTS.md": "Be brief."})
    assert app.get(path.format(file=(workspace.repo / "AGENTS.md").as_posix().lstrip("/"))).status == 404


@pytest.mark.parametrize("path", ["fixes/", "static/app.css", "missing", "/"])
def test_every_answer_has_a_strict_policy(app, path):
    headers = app.get(path).headers
    assert headers["Content-Security-Policy"].startswith("default-src 'none'; style-src 'self'; script-src 'self';")
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
    assert (headers["Referrer-Policy"], headers["X-Content-Type-Options"]) == ("same-origin", "nosniff")
