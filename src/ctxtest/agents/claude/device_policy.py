"""The managed settings that a device manager sets: a plist on macOS, and the registry on Windows.

This follows Claude Code's manual, and has not been recorded.
"""

import json

from ctxtest.files.project import Project
from ctxtest.files.tree import Unreadable
from ctxtest.formats.json_file import JsonDialect, JsonFile, parse_json_file

_PREFERENCES = "/Library/Managed Preferences"
_PLIST = "com.anthropic.claudecode.plist"
_KEY = "SOFTWARE/Policies/ClaudeCode"


def administrators_policy(project: Project) -> JsonFile | None:
    """Return the policy that takes the place of the managed files, or None."""
    machine = project.machine
    if machine.platform != "darwin":
        return _from_registry(project, "HKEY_LOCAL_MACHINE")
    preferences = machine.system + _PREFERENCES
    candidates = (f"{preferences}/{machine.env.get('USER', '.')}/{_PLIST}", f"{preferences}/{_PLIST}")
    policies = (
        _from_plist(project, project.tree.resolve(path)) for path in candidates if project.tree.is_present(path)
    )
    return next(filter(None, policies), None)


def users_policy(project: Project) -> JsonFile | None:
    """Return the policy that applies only where an administrator has set none, or None."""
    return _from_registry(project, "HKEY_CURRENT_USER")


def _from_registry(project: Project, hive: str) -> JsonFile | None:
    read_registry = project.machine.read_registry
    text = read_registry(f"{hive}/{_KEY}", "Settings") if read_registry else None
    return _policy(f"/{hive}/{_KEY}", text) if text else None


def _from_plist(project: Project, path: str) -> JsonFile | None:
    import plistlib
    from xml.parsers.expat import ExpatError

    try:
        text = json.dumps(plistlib.loads(project.tree.read(path)), default=str, ensure_ascii=False)
    except Unreadable as error:
        return JsonFile(path, {}, unreadable=error)
    except (ValueError, ExpatError):
        return JsonFile(path, {}, unreadable=Unreadable("not a valid plist"))
    return _policy(path, text)


def _policy(path: str, text: str) -> JsonFile | None:
    """Return the settings in `text`, or None if it has none. What Claude Code does with a faulty policy is unknown."""
    file = parse_json_file(path, text, JsonDialect())
    if file.fault:
        return JsonFile(path, {}, unreadable=Unreadable(f"it {file.fault}"))
    if not file.values and not file.unreadable:
        return None
    return file._replace(text="")  # Its lines are not those of a file.
