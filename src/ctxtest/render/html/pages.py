"""What HTML pages share. Every value is escaped, and an offline page lets only its own style and script run."""

import re
from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from hashlib import sha256

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from ctxtest import wording
from ctxtest.render.escaping import visible_lines
from ctxtest.render.page import dotted

_PACKAGE = "ctxtest.render.html"


@cache
def environment(*packages: str) -> Environment:
    """Return the Jinja environment of the templates of `packages`, and of the shared ones."""
    made = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in (*packages, _PACKAGE)]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printed,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    made.globals.update(prose=wording, dotted=dotted)
    return made


def asset(templates: Environment, *names: str) -> Markup:
    """Return the style sheets or the scripts of these names as one text. They lie beside the templates."""
    assert templates.loader
    return Markup("".join(templates.loader.get_source(templates, name)[0] for name in names))


def offline_page(
    templates: Environment, name: str, styles: Sequence[str], scripts: Sequence[str], **values: object
) -> str:
    """Return the page of a template that extends `base.html`, with its style and script inside it."""
    style, script = asset(templates, "base.css", *styles), asset(templates, *scripts)
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; base-uri 'none'; form-action 'none'"
    )
    return templates.get_template(name).render(style=style, script=script, policy=policy, **values)


def page_text(text: str) -> Markup:
    """Return `text` as HTML, with its control codes written out.

    A CI runner obeys `::` and `##[` in a printed page, but not as entities.
    """
    escaped = escape(visible_lines(text))
    if "::" not in escaped and "##" not in escaped:
        return escaped
    return Markup(re.sub(r":(?=:)|#(?=#)", lambda match: f"&#{ord(match[0])};", escaped))


def _printed(value: object) -> object:
    return page_text(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
