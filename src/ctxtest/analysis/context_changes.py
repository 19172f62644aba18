"""What one agent gains and loses in one start folder, between two forms of a project."""

from ctxtest.analysis.inspection import cut_line
from ctxtest.discovery.comparing import INSTRUCTION_KINDS, Delivery, content_lines
from ctxtest.discovery.scenarios import Scenario, StartConditions, open_scenario
from ctxtest.discovery.view import viewed_nodes
from ctxtest.files.project import Project
from ctxtest.graph import Cause, Kind, Node, Reason, Scope, State
from ctxtest.results.diff import Change

_ORDER = ("lost", "cut", "gained", "restored", "moved", "changed")
_REACH = {State.SENT: 2, State.CONDITIONAL: 1, State.MANUAL: 1}
Key = tuple[str, str]


def changes_between(
    before: Project, after: Project, agent: str, conditions: StartConditions, *, nested: bool
) -> tuple[Change, ...]:
    """With `nested`, only in what waits below the start folder; without, in all the rest."""
    old, new = (_by_item(project, agent, conditions, nested) for project in (before, after))
    scenario = open_scenario(after, agent, conditions)
    changes = (_change(scenario, key, old.get(key), new.get(key)) for key in {**old, **new})
    return tuple(sorted(filter(None, changes), key=lambda change: _ORDER.index(change.change)))


def _by_item(project: Project, agent: str, conditions: StartConditions, nested: bool) -> dict[Key, Node]:
    items: dict[Key, Node] = {}
    for node in viewed_nodes(project, agent, conditions):
        if (node.scope is Scope.NESTED and conditions.touching is None) == nested and not node.is_mention:
            item = project.display_path(node.path) + (f" ({node.name})" if node.name else "")
            key = ("skill", node.name or item) if node.kind is Kind.SKILL else ("source", item)
            if key not in items or _reach(node) > _reach(items[key]):
                items[key] = node
            elif node.state is items[key].state is State.SENT:  # Two texts of one config, or two skills of one name.
                first = items[key]
                text, body = first.text.text + node.text.text, first.body.text + node.body.text
                items[key] = first._replace(text=first.text._replace(text=text), body=first.body._replace(text=body))
    return items


def _reach(node: Node | None) -> int:
    return _REACH.get(node.state, 0) if node else 0


def _sent_bytes(node: Node | None) -> int:
    return node.sent_bytes if node and node.state is State.SENT else 0


def _change(scenario: Scenario, key: Key, old: Node | None, new: Node | None) -> Change | None:
    word, reason = _classify(scenario, old, new)
    if word is None:
        return None
    return Change(
        change=word,
        kind=key[0],
        item=key[1],
        conditional=max(_reach(old), _reach(new)) == 1,
        byte_change=_sent_bytes(new) - _sent_bytes(old),
        lost_bytes=(new.lost_bytes or None) if new else None,
        cut_line=cut_line(new) if new and new.state is State.SENT else None,
        reason=reason.why if reason else None,
        fix=reason.fix if reason else None,
    )


def _classify(scenario: Scenario, old: Node | None, new: Node | None) -> tuple[str | None, Reason | None]:
    if old and _reach(new) < _reach(old):
        return (
            ("moved", None)
            if _arrives_anyway(scenario, old)
            else ("lost", new.reason if new else _why_gone(scenario, old))
        )
    if new is None or not _reach(new):
        return None, None
    if old is None or _reach(new) > _reach(old):
        return "gained", _cut(new)
    if new.lost_bytes != old.lost_bytes:
        return ("cut", _cut(new)) if new.lost_bytes > old.lost_bytes else ("restored", None)
    if old.text.text and not new.text.text and (reason := _cut(new)):  # A skill that is now listed by name alone.
        return "cut", reason
    if new.state is old.state is State.CONDITIONAL and old.reason.why != new.reason.why:  # Such as a rule's scope.
        return "changed", new.reason._replace(fix=None)
    return ("changed" if (old.text.text, old.body.text) != (new.text.text, new.body.text) else None), None


def _cut(node: Node) -> Reason | None:
    return next(
        (each.reason for each in node.omissions if each.reason.cause in (Cause.OVER_BUDGET, Cause.TOO_LARGE)), None
    )


def _arrives_anyway(scenario: Scenario, old: Node) -> bool:
    if old.kind not in INSTRUCTION_KINDS or not content_lines(scenario.project, old.text.text):
        return False
    return Delivery(scenario.project, scenario.graph.nodes).has_lines_of(old.text.text)


def _why_gone(scenario: Scenario, old: Node) -> Reason:
    if not scenario.project.tree.exists(old.path):
        return Reason(Cause.NOT_SEARCHED, "The file is gone.")
    if any(node.path == old.path for node in scenario.graph.nodes):
        return Reason(Cause.NOT_LISTED, "It has another name now.")
    return scenario.graph.refusal or scenario.adapter.why_unread(scenario.launch, old.path)
