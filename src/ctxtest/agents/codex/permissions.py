"""The permission profile that `default_permissions` names: Codex reads the project's own files through it."""

import re
from typing import NamedTuple

from ctxtest.agents.codex.config import Config
from ctxtest.agents.kit.nodes import combine, refuses_to_start, withheld
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.formats.braces import PatternTooLarge
from ctxtest.formats.shell_globs import shell_matcher
from ctxtest.graph import Cause, Excerpt, Gap, Graph, Kind, Node, Place, Reason, Scope, State

_DENIALS = ("deny", "none")
_WORKSPACE_NAMES = (":workspace_roots", ":project_roots")
_FIX = "Let the profile read it."
_QUOTED = Reason(Cause.CONFIGURED, "Codex tells the model the paths of its permission profile.")


class _Grant(NamedTuple):
    """One entry of a profile's `filesystem` table."""

    path: str
    """An absolute path or pattern."""
    access: str
    place: Place
    scope: Scope

    @property
    def denies(self) -> bool:
        return self.access in _DENIALS

    @property
    def is_pattern(self) -> bool:
        return re.search(r"[*?\[]", self.path) is not None


class Profile:
    """The chosen profile, with those that it extends, as it applies in one start folder."""

    def __init__(self, project: Project, config: Config, cwd: str) -> None:
        self._project = project
        self._config = config
        self._cwd = cwd
        self._grants: dict[str, _Grant] = {}
        self._add_required_denials()
        name = _chosen_name(config)
        seen = set()
        while name in config.table("permissions") and name not in seen:
            seen.add(name)
            self._add_grants(name)
            name = config.get("permissions", name, "extends", default="")
        self._reads_the_rest = not seen or name.startswith(":")  # The built-in profiles read every file.

    def _add_required_denials(self) -> None:
        file = self._config.requirements
        keys = ("permissions", "filesystem", "deny_read")
        denied = file.get(*keys)
        for written in denied if isinstance(denied, list) else ():
            path = self._project.machine.path_from(str(written), paths.parent(file.path))
            self._grants[path] = _Grant(path, "deny", file.place(*keys), Scope.MANAGED)

    def faults(self) -> Graph:
        """Return the refusal that a name causes which no profile has."""
        config = self._config
        name = _chosen_name(config)
        is_defined = name in config.table("permissions") or config.requirements.get("permissions", name) is not None
        if not name or name.startswith(":") or is_defined:
            return Graph()
        why = f"default_permissions names `{name}`, and there is no such permission profile."
        return refuses_to_start(
            why, "Define it under [permissions], or remove the key.", config.place("default_permissions")
        )

    def _add_grants(self, name: str) -> None:
        keys = ("permissions", name, "filesystem")
        for written, value in self._config.get(*keys, default=dict[str, object]()).items():
            base = self._folder_for(written)
            setters = self._config.setters(*keys, written)
            if base is None or not setters:
                continue
            place = setters[0].file.place(*keys, written)
            for below, access in value.items() if isinstance(value, dict) else [(".", value)]:
                path = self._project.machine.path_from(below, base)
                if isinstance(access, str):
                    self._grants.setdefault(path, _Grant(path, access, place, setters[0].scope))

    def _folder_for(self, written: str) -> str | None:
        """Return the path that a key means, or None for a special one that holds no project, such as `:minimal`."""
        if written == ":root":
            return paths.upwards(self._cwd)[-1]
        if written in _WORKSPACE_NAMES:
            return self._cwd
        return None if written.startswith(":") else self._project.machine.path_from(written, self._cwd)

    def opening_text(self) -> Graph:
        """Return the writable and the denied paths, which come before the instruction files."""
        if not self._config.get("include_permissions_instructions", default=True):
            return Graph()
        writable = [grant for grant in self._grants.values() if grant.access == "write"]
        return _quoted(writable + [grant for grant in self._grants.values() if grant.denies])

    def closing_text(self) -> Graph:
        """Return all of the profile's paths, which come with the description of the environment."""
        if not self._config.get("include_environment_context", default=True):
            return Graph()
        return _quoted(sorted(self._grants.values()))

    def applied_to(self, graph: Graph) -> Graph:
        """Return a graph of instruction files or skills without the project's that the profile keeps from Codex."""
        parts = [self._judge(node) for node in graph.nodes]
        return combine([graph._replace(nodes=()), *parts])

    def _judge(self, node: Node) -> Graph:
        if node.scope is not Scope.PROJECT or node.state not in (State.SENT, State.MANUAL):
            return Graph((node,))
        shown = self._project.display_path(node.path)
        names = {node.path, self._project.tree.resolve(node.path)}
        grants = [grant for grant in self._grants.values() if any(_covers(grant, name) for name in names)]
        denials = [grant for grant in grants if grant.denies]
        if not denials:
            if grants or self._reads_the_rest:
                return Graph((node,))
            why = f"Codex's permission profile grants no read of {shown}, so Codex does not see it."
            return Graph(
                (withheld(node, Reason(Cause.EXCLUDED, why, _FIX, self._config.place("default_permissions"))),)
            )

        denial = max(denials, key=lambda grant: (grant.is_pattern, len(grant.path)))
        why = f"Codex's permission profile denies reading {shown}."
        if not denial.is_pattern and any(len(grant.path) > len(denial.path) for grant in grants):
            why += " A nearer entry allows it, and whether that works depends on the system's sandbox."
            reason = Reason(Cause.UNREADABLE, why, "Deny only paths that do not hold it.", denial.place)
            return Graph((node,), gaps=(Gap(reason, instructions=True, skills=True, removes=True),))
        if node.kind is Kind.SKILL:
            return Graph((withheld(node, Reason(Cause.EXCLUDED, why, _FIX, denial.place)),))
        return refuses_to_start(why, _FIX, denial.place)._replace(nodes=(node,))


def _chosen_name(config: Config) -> str:
    """Return the name of the profile, or nothing if a higher layer chooses a `sandbox_mode` in its place."""
    for layer in reversed(config.layers):
        if "default_permissions" in layer.values:
            return config.get("default_permissions", default="")
        if "sandbox_mode" in layer.values:
            break
    return ""


def _covers(grant: _Grant, path: str) -> bool:
    if not grant.is_pattern:
        return paths.is_inside(path, grant.path)
    try:
        return any(map(shell_matcher(grant.path), paths.upwards(path)))
    except PatternTooLarge:  # Taking the file for sent keeps a guard from passing.
        return False


def _quoted(grants: list[_Grant]) -> Graph:
    nodes = []
    for grant in grants:
        text = Excerpt(grant.path, ((0, grant.place.line or 1),))
        nodes.append(Node(grant.place.path, Kind.CONFIG_TEXT, grant.scope, State.SENT, _QUOTED, text, is_mention=True))
    return Graph(tuple(nodes))
