"""One plugin: its manifest, and the folders and files that each of its parts comes from."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ctxtest.agents.claude.extensions import reasons
from ctxtest.agents.claude.extensions.plugin_faults import Fault, manifest_fault
from ctxtest.agents.claude.extensions.skill_folder import MANIFEST
from ctxtest.agents.claude.settings import read_config
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.findings import Code
from ctxtest.formats.json_file import JsonFile
from ctxtest.graph import Cause, Gap, Graph, Place, Problem, Reason, Scope


class Plugin(NamedTuple):
    prefix: str
    root: str
    scope: Scope
    boundary: str
    """Links that lead out of this folder are skipped."""
    skills: tuple[str, ...]
    commands: tuple[str, ...]
    agents: tuple[str, ...]
    styles: tuple[str, ...]
    off: Reason | None
    rest: Graph
    dependencies: tuple[str, ...]
    """Each is `NAME` or `NAME@MARKETPLACE`."""


def read_plugin(project: Project, name: str, root: str, boundary: str, entry: Mapping[str, Any]) -> Plugin:
    """`entry` is what the marketplace says about it."""
    path = paths.join(root, MANIFEST)
    found = read_config(project, path)
    manifest = found or JsonFile(path, {})
    off = _fault(project, root, manifest) if found else None

    def part(key: str, default: str) -> tuple[str, ...]:
        listed = _paths(root, manifest.values.get(key))
        return tuple(
            dict.fromkeys(
                [*(listed if key in manifest.values else [paths.join(root, default)]), *_paths(root, entry.get(key))]
            )
        )

    skills = [*_paths(root, manifest.values.get("skills")), *_paths(root, entry.get("skills"))]
    if not (entry.get("source") == "./" and entry.get("skills")):
        default = paths.join(root, "skills")
        skills.insert(0, default if project.tree.exists(default) or skills else root)
    prefix = manifest.values.get("name")
    report = _report(project, manifest, off)
    gaps = report.gaps if off else (*report.gaps, *_version_gaps(project, manifest))
    return Plugin(
        prefix=prefix if isinstance(prefix, str) and prefix else name,
        root=root,
        scope=Scope.PROJECT if paths.is_inside(root, project.root) else Scope.USER,
        boundary=project.tree.resolve(boundary),
        skills=tuple(dict.fromkeys(skills)),
        commands=part("commands", "commands"),
        agents=part("agents", "agents"),
        styles=part("outputStyles", "output-styles"),
        off=off,
        rest=report._replace(gaps=gaps, configs=(path,) if found else ()),
        dependencies=tuple(map(_dependency, _written(manifest.values.get("dependencies")))),
    )


def failed(project: Project, plugin: Plugin, fault: Fault, place: Place) -> Plugin:
    """Only a fault in the project is for its maintainer to mend."""
    reason = _failure(project, plugin.root, fault, place)
    problems = [Problem(Code.SKIPPED_SKILL, place, reason.why, fault.fix)] * paths.is_inside(place.path, project.root)
    return plugin._replace(off=reason, rest=Graph(problems=tuple(problems), configs=plugin.rest.configs))


def _version_gaps(project: Project, manifest: JsonFile) -> tuple[Gap, ...]:
    """Return a gap if a dependency has a `version`. Claude Code ignores a range that is written as `NAME@^1.0.0`."""
    if not any(isinstance(item, dict) and "version" in item for item in _written(manifest.values.get("dependencies"))):
        return ()
    why = (
        f"{project.display_path(manifest.path)} asks for a version of a dependency, "
        f"and the plugin fails if another is installed."
    )
    reason = Reason(Cause.UNREADABLE, why, "Check with `context-test verify`.", manifest.place("dependencies"))
    return (Gap(reason, skills=True, removes=True),)


def _dependency(item: object) -> str:
    if isinstance(item, dict):
        return "@".join(str(item[key]) for key in ("name", "marketplace") if key in item)
    return str(item).partition("@^")[0]


def _written(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None or isinstance(value, dict) else [value]


def _paths(root: str, value: object) -> list[str]:
    found = (paths.normalize(paths.join(root, item)) for item in _written(value) if isinstance(item, str))
    return [path for path in found if paths.is_inside(path, root)]


def _fault(project: Project, root: str, manifest: JsonFile) -> Reason | None:
    if manifest.unreadable:
        return reasons.unreadable(project, manifest.path, manifest.unreadable)
    if manifest.fault:
        invalid = Fault("", "its plugin.json is no valid JSON object", "Make it strict JSON.")
        return _failure(project, root, invalid, Place(manifest.path, manifest.fault_line))
    fault = manifest_fault(manifest.values)
    return _failure(project, root, fault, manifest.place(fault.key)) if fault else None


def _failure(project: Project, root: str, fault: Fault, place: Place) -> Reason:
    why = f"Claude Code loads nothing of the plugin in {project.display_path(root)}, because {fault.because}."
    return Reason(Cause.INVALID, why, fault.fix, place)


def _report(project: Project, manifest: JsonFile, off: Reason | None) -> Graph:
    if off and off.cause is Cause.UNREADABLE:
        return Graph(gaps=(Gap(off, instructions=True, skills=True),))
    if off:
        return Graph(problems=(Problem(Code.SKIPPED_SKILL, off.place or Place(manifest.path), off.why, off.fix or ""),))
    if isinstance(manifest.values.get("commands"), dict):
        why = f"{project.display_path(manifest.path)} defines its commands in a map, a form that is not modelled."
        reason = Reason(Cause.UNREADABLE, why, "List the command files instead.", manifest.place("commands"))
        return Graph(gaps=(Gap(reason, skills=True),))
    return Graph()
