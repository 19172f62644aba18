"""Puts the pages together as one Flask application."""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

from flask import Blueprint, Flask, Response, abort, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from ctxtest.app import context, experiments, fixes
from ctxtest.app.state import EXTENSION, AppState
from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.render.html.pages import environment

MAX_REQUEST_BYTES = 8 * 1024 * 1024


class Page(NamedTuple):
    """An entry of the navigation. It leads to the view `index` of its blueprint."""

    title: str
    blueprint: Blueprint


PAGES = (
    Page("Context", context.blueprint),
    Page("Fixes", fixes.blueprint),
    Page("Experiments", experiments.blueprint),
)
_TEMPLATE_PACKAGES = ("ctxtest.app", "ctxtest.runs.html")
"""The templates of the offline pages can be used too."""
_SHARED_OPTIONS = ("loader", "autoescape", "undefined", "finalize", "trim_blocks", "lstrip_blocks")
_ASSET_FOLDERS = ("app/static", "render/html/templates", "runs/html/templates")
_ASSET_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


def create_site(state: AppState) -> Flask:
    """Return the application with all pages. It lets anyone in, so serve it only behind a `Guard`."""
    site = Flask("ctxtest.app", static_folder=None)
    site.extensions[EXTENSION] = state
    site.config.update(MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES, MAX_FORM_MEMORY_SIZE=MAX_REQUEST_BYTES)
    shared = environment(*_TEMPLATE_PACKAGES)
    site.jinja_options = {name: getattr(shared, name) for name in _SHARED_OPTIONS}
    folder = paths.normalize(state.host.absolute(state.request.directory))
    site.jinja_env.globals.update(shared.globals, pages=PAGES, folder=folder)
    for page in PAGES:
        site.register_blueprint(page.blueprint)
    site.add_url_rule("/", "home", _home)
    site.add_url_rule("/static/<filename>", "static", _asset)
    site.register_error_handler(ContextTestError, _project_error)
    site.register_error_handler(HTTPException, _request_error)
    return site


def _home() -> ResponseReturnValue:
    return redirect(url_for(f"{PAGES[0].blueprint.name}.index"))


@cache
def _assets() -> dict[str, tuple[bytes, str]]:
    """Return the content and type of each of our own styles, scripts and pictures, by its name."""
    assets = {}
    for folder in _ASSET_FOLDERS:
        for file in files("ctxtest").joinpath(folder).iterdir():
            extension = file.name.rpartition(".")[2]
            if extension in _ASSET_TYPES:
                assets[file.name] = (file.read_bytes(), _ASSET_TYPES[extension])
    return assets


def _asset(filename: str) -> Response:
    """Return an asset. The name from the request is only a key, and never becomes a path."""
    if filename not in _assets():
        abort(404)
    content, mimetype = _assets()[filename]
    return Response(content, mimetype=mimetype)


def _project_error(error: ContextTestError) -> ResponseReturnValue:
    """Return the page for what a command would print as an error."""
    return render_template("error.html", heading="This page cannot be made", messages=error.messages), 422


def _request_error(error: HTTPException) -> ResponseReturnValue:
    return render_template("error.html", heading=error.name, messages=[error.description]), error.code or 500
