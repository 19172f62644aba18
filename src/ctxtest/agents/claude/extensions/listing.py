"""Which skills the model is offered: who is hidden, who wins a name, and which aliases count."""

import re
from collections.abc import Collection, Iterable, Sequence

from ctxtest.agents.claude.extensions import bundled, reasons
from ctxtest.agents.claude.extensions.budget import Listed, fit
from ctxtest.agents.claude.extensions.graphs import withheld
from ctxtest.agents.claude.extensions.policy import Override, Policy
from ctxtest.agents.claude.extensions.skill import Skill
from ctxtest.agents.kit.nodes import combine
from ctxtest.files.project import Project
from ctxtest.findings import Code
from ctxtest.graph import Cause, Graph, Node, Place, Problem, Reason, Scope, State

_OVERRIDE_CAUSES = {"off": Cause.EXCLUDED, "user-invocable-only": Cause.MANUAL_ONLY, "name-only": Cause.EXCLUDED}


class Listing:
    """The names handed out so far in one conversation."""

    def __init__(self, project: Project, policy: Policy) -> None:
        self._project, self._policy = project, policy
        self._overrides = {override.name: override for override in policy.overrides}
        self._listed: dict[str, Skill] = {}
        self._first: dict[str, Skill] = {}
        self._aliases: set[str] = set()
        self._reserved: set[str] = set()

    def copy(self) -> "Listing":
        other = Listing(self._project, self._policy)
        other._listed, other._first, other._aliases = dict(self._listed), dict(self._first), set(self._aliases)
        other._reserved = set(self._reserved)
        return other

    def preview(self, skill: Skill) -> Graph:
        """What announcing `skill` would give, without handing out its name."""
        other = Listing(self._project, self._policy)
        other._listed = {name: self._listed[name] for name in (skill.name,) if name in self._listed}
        other._first = {name: self._first[name] for name in (skill.name, skill.alias) if name in self._first}
        other._aliases = self._aliases & {skill.alias}
        return other.announce([skill])

    def is_taken(self, name: str) -> bool:
        """Whether a nested skill of this name needs a prefix, whatever other nested skills there are."""
        return name in bundled.NAMES or name in self._reserved

    def release(self, name: str) -> None:
        """Takes back a nested skill's bare name, now that it has a prefix."""
        for holders in (self._first, self._listed):
            if name in holders and holders[name].origin.scope is Scope.NESTED:
                del holders[name]

    def announce(self, skills: Sequence[Skill], *, is_first: bool = False, inserted: Iterable[int] = ()) -> Graph:
        """One message to the model. Hidden skills go first, and then the first of each name stays."""
        names = {skill.name for skill in skills}
        self._reserved.update(name for skill in skills for name in _reserved_by(skill))
        entries, others, insertions = [], [], iter(inserted)
        for skill in skills:
            skill, shown_alias = self._with_alias(skill, names)
            insertion, override = next(insertions, 0), self._override(skill)
            hidden = self._hidden(skill, override)
            winner = (self._first if hidden or skill.paths else self._listed).get(skill.name)
            self._first.setdefault(skill.name, skill)
            if hidden and (hidden.cause is Cause.EXCLUDED or not winner):
                others.append(Graph((withheld(skill.node, hidden),)))
            elif winner:
                others.append(shadow(self._project, skill, winner))
            else:
                self._listed[skill.name] = skill
                name_only = _override_reason(override) if override and override.mode == "name-only" else None
                entries.append(Listed(skill, shown_alias, name_only, insertion))
        return combine([fit(self._project, entries, self._policy, self._bundled_lines() if is_first else {}), *others])

    def _with_alias(self, skill: Skill, names: Collection[str]) -> tuple[Skill, str]:
        alias = skill.alias
        if not alias or alias in names or alias in self._first or alias in self._aliases:
            return skill, ""
        self._aliases.add(alias)
        if alias in bundled.NAMES:
            return skill, ""
        node = skill.node._replace(aliases=(*skill.node.aliases, alias))
        return skill._replace(node=node), alias if re.fullmatch(r"[\w.:-]+", alias) else ""

    def _override(self, skill: Skill) -> Override | None:
        if skill.origin.plugin:
            return None
        bare_name = skill.path.rsplit("/", 2)[1] if skill.origin.scope is Scope.NESTED else skill.name
        return self._overrides.get(skill.name) or self._overrides.get(bare_name)

    def _hidden(self, skill: Skill, override: Override | None) -> Reason | None:
        if override and override.mode == "off":
            return _override_reason(override)
        is_manual = override and override.mode == "user-invocable-only"
        hidden = skill.hidden or (_override_reason(override) if override and is_manual else self._policy.no_listing)
        if hidden and not skill.user_invocable:
            return hidden._replace(cause=Cause.EXCLUDED, why=f"{hidden.why} `user-invocable` keeps it from people too.")
        return hidden

    def _bundled_lines(self) -> dict[str, int]:
        modes = {name: override.mode for name, override in self._overrides.items()}
        names = [name for name in self._policy.bundled if name not in self._listed]
        whole = {name: bundled.LINE_LENGTHS[name] for name in names if modes.get(name, "on") == "on"}
        return whole | {name: len(f"- {name}") for name in names if modes.get(name) == "name-only"}


def shadow(project: Project, skill: Skill, winner: Skill) -> Graph:
    if is_same(project, skill.node, winner.node):
        return Graph((withheld(skill.node, reasons.duplicate(project, winner.path)),))
    noun = "command" if skill.origin.is_command else "skill"
    reason = reasons.shadowed(project, noun, skill.name, winner.path)
    return Graph((withheld(skill.node, reason),), (shadow_problem(skill.node, reason),))


def is_same(project: Project, one: Node, other: Node) -> bool:
    """Whether nothing is lost when one hides the other."""
    same_text = one.text.text == other.text.text and one.body.text.split() == other.body.text.split()
    return same_text or project.tree.resolve(one.path) == project.tree.resolve(other.path)


def shadow_problem(node: Node, reason: Reason, *, harmless: bool = False) -> Problem:
    return Problem(Code.SHADOWED_SKILL, Place(node.path), reason.why, reason.fix or "", harmless)


def as_conditional(graph: Graph) -> Graph:
    nodes = (node._replace(state=State.CONDITIONAL) if node.state is State.SENT else node for node in graph.nodes)
    return Graph(tuple(nodes), gaps=graph.gaps)


def _reserved_by(skill: Skill) -> tuple[str, ...]:
    """Only a plugin's alias counts, and without its prefix."""
    if skill.origin.scope is Scope.NESTED:
        return ()
    return (skill.name, skill.alias.removeprefix(f"{skill.origin.plugin}:")) if skill.origin.plugin else (skill.name,)


def _override_reason(override: Override) -> Reason:
    why = f"`skillOverrides` sets `{override.name}` to `{override.mode}`."
    return Reason(_OVERRIDE_CAUSES[override.mode], why, "Remove that entry, or set it to `on`.", override.place)
