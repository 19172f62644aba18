"""The variables that Gemini CLI sees: the machine's, and under them those of the nearest `.env` file."""

import re
from collections.abc import Mapping
from contextlib import suppress

from ctxtest.agents.gemini.parts import locate
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable

_ASSIGNMENT = r"""(?m)^[ \t]*+(?:export[ \t]++)?([\w.-]++)(?:[ \t]*+=|: )[ \t]*+(?:(["'`])(.*?)\2|([^#\r\n]*+))"""
_REFERENCE = r"(?a)\$(?:(\w+)|\{([^}]{1,1000}+)\})"


def gemini_home(project: Project, cwd: str) -> str:
    """The folder that holds the user's `.gemini` and `.agents`."""
    return locate(cwd, project.machine.env.get("GEMINI_CLI_HOME") or project.machine.home)


def env_file(project: Project, cwd: str, *, skip_plain: bool = False) -> str | None:
    home = gemini_home(project, cwd)
    for folder in (*project.machine.upwards(cwd), home):
        for name in (".gemini/.env",) if skip_plain and folder != home else (".gemini/.env", ".env"):
            if project.tree.exists(path := paths.join(folder, name)):
                return path
    return None


@cached
def variables(project: Project, path: str | None) -> Mapping[str, str]:
    text = ""
    with suppress(Unreadable):  # Often a virtual environment's folder, or a password manager's pipe.
        text = project.tree.read(path).decode("utf-8-sig", errors="replace") if path else ""
    assignments = re.finditer(_ASSIGNMENT, text) if text else ()
    return {**{found[1]: found[3] if found[2] else found[4].strip() for found in assignments}, **project.machine.env}


def expand(text: str, env: Mapping[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        name, has_default, default = (found[1] or found[2]).partition(":-")
        return (env.get(name) or default) if has_default else env.get(name, found[0])

    return re.sub(_REFERENCE, value, text) if "$" in text else text
