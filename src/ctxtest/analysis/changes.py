"""What one agent gains and loses in one start folder, between two versions of a project."""

from collections import Counter
from typing import NamedTuple

from ctxtest.analysis.inspection import cut_line
from ctxtest.discovery.comparing import INSTRUCTION_KINDS, Delivery, content_lines
from ctxtest.discovery.scenarios import Scenario, StartConditions, open_scenario
from ctxtest.discovery.view import NodesByAnswer, nodes_by_answer, view_of, viewed_nodes
from ctxtest.files.project import Project
from ctxtest.graph import Cause, Kind, Node, Reason, Scope, State
from ctxtest.results.diff import Change, ChangeType

_MIN_WORDS = 3
"""A shorter line, such as a heading or a code fence, may be in two files by chance."""
_ORDER = tuple(ChangeType)
_REACH = {State.SENT: 2, State.CONDITIONAL: 1, State.MANUAL: 1}
Key = tuple[str, str]


class Changes(NamedTuple):
    """What one agent gains and loses in one start folder."""

    own: tuple[Change, ...]
    below: tuple[Change, ...]
    """Of what waits for a read below the start folder."""


def changes_between(before: Project, after: Project, agent: str, conditions: StartConditions) -> Changes:
    """Return what one agent gains and loses in one start folder."""
    old, new = _views_of_differing_files(before, after, agent, conditions)
    deferred = {}
    if _unsent_lines(before, after, old, new):
        old, new = viewed_nodes(before, agent, conditions), viewed_nodes(after, agent, conditions)
        deferred = _deferred_lines(before, after, old, new)
    scenario = open_scenario(after, agent, conditions)

    def changes(*, nested: bool) -> tuple[Change, ...]:
        old_items, new_items = _by_item(before, old, conditions, nested), _by_item(after, new, conditions, nested)
        return _item_changes(scenario, deferred, old_items, new_items)

    return Changes(changes(nested=False), changes(nested=True))


def _views_of_differing_files(
    before: Project, after: Project, agent: str, conditions: StartConditions
) -> tuple[list[Node], list[Node]]:
    """Return the views of both sides, without the files that are the same on both. Most are."""
    old, new = nodes_by_answer(before, agent, conditions), nodes_by_answer(after, agent, conditions)
    if list(old) != list(new):
        return view_of(old), view_of(new)
    differing = {path for granted in old for path in _differing_paths(old[granted], new[granted])}
    if not differing:
        return [], []
    return _view_of_files(old, differing), _view_of_files(new, differing)


def _differing_paths(old: list[Node], new: list[Node]) -> set[str]:
    """Return a set of paths without whose nodes the two lists are equal."""
    if len(old) == len(new):
        return {node.path for pair in zip(old, new, strict=True) if pair[0] != pair[1] for node in pair}
    differing = {node.path for node in set(old).symmetric_difference(new)}
    old_rest, new_rest = ([node for node in nodes if node.path not in differing] for nodes in (old, new))
    return differing if old_rest == new_rest else {node.path for node in (*old, *new)}


def _view_of_files(by_answer: NodesByAnswer, files: set[str]) -> list[Node]:
    """Return the view of these files and of all skills, since skills of one name in several files are one item."""
    skill = Kind.SKILL
    chosen = {
        granted: [node for node in nodes if node.path in files or node.kind is skill]
        for granted, nodes in by_answer.items()
    }
    return view_of(chosen)


def _item_changes(
    scenario: Scenario, deferred: dict[str, Node], old: dict[Key, Node], new: dict[Key, Node]
) -> tuple[Change, ...]:
    if old == new:
        return ()
    # An item that is the same on both sides can only have lost text to one that waits.
    keys = [key for key in {**old, **new} if deferred or old.get(key) != new.get(key)]
    changes = (_change(scenario, deferred, key, old.get(key), new.get(key)) for key in keys)
    return tuple(sorted(filter(None, changes), key=lambda change: _ORDER.index(change.change)))


def _unsent_lines(before: Project, after: Project, old: list[Node], new: list[Node]) -> set[str]:
    """Return the lines of instructions that `old` sends and `new` does not."""
    return _lines_of(before, old, State.SENT).keys() - _lines_of(after, new, State.SENT).keys()


def _deferred_lines(before: Project, after: Project, old: list[Node], new: list[Node]) -> dict[str, Node]:
    """Return each line of instructions that was sent and is now only conditional, with the node that has it now."""
    unsent = _unsent_lines(before, after, old, new)
    if not unsent:
        return {}
    unsent -= _lines_of(before, old, State.CONDITIONAL).keys()
    waiting = _lines_of(after, new, State.CONDITIONAL)
    return {line: waiting[line] for line in unsent if line in waiting}


def _lines_of(project: Project, nodes: list[Node], state: State) -> dict[str, Node]:
    """Return the lines of the instructions in `state`, each with a node that has it."""
    chosen = (node for node in nodes if node.state is state and node.kind in INSTRUCTION_KINDS and not node.is_mention)
    return {line: node for node in chosen for line in content_lines(project, node.text.text)}


def _deferred_to(project: Project, deferred: dict[str, Node], old: Node | None) -> Node | None:
    """Return the conditional node that has taken over text which `old` sent, or None."""
    if not deferred or old is None or old.state is not State.SENT or old.kind not in INSTRUCTION_KINDS:
        return None
    for line in content_lines(project, old.text.text):
        if line in deferred:
            is_whole_file = _has_only(project, deferred[line], deferred)
            if is_whole_file or len(line.split()) >= _MIN_WORDS:
                return deferred[line]
    return None


def _has_only(project: Project, node: Node, lines: dict[str, Node]) -> bool:
    """Return whether `node` has some lines, and all are among `lines`."""
    own = content_lines(project, node.text.text)
    return bool(own) and all(line in lines for line in own)


def _by_item(project: Project, view: list[Node], conditions: StartConditions, nested: bool) -> dict[Key, Node]:
    """Return one node for each source and skill: the one that gets furthest."""
    items: dict[Key, Node] = {}
    for node in view:
        waits_below = node.scope is Scope.NESTED and conditions.touching is None
        if waits_below != nested or node.is_mention:
            continue
        key = _key(project, node)
        first = items.get(key)
        if first is None or _reach(node) > _reach(first):
            items[key] = node
        elif node.state is first.state is State.SENT:  # Two texts of one config, or two skills of one name.
            text = first.text._replace(text=first.text.text + node.text.text)
            body = first.body._replace(text=first.body.text + node.body.text)
            items[key] = first._replace(text=text, body=body)
    return items


def _key(project: Project, node: Node) -> Key:
    """Return the kind and the item by which a change names `node`."""
    shown = project.display_path(node.path)
    if node.kind is Kind.SKILL:
        return "skill", node.name or shown
    return "source", f"{shown} ({node.name})" if node.name else shown


def _reach(node: Node | None) -> int:
    """Return how far `node` gets: 2 if it is sent, 1 if it may be later, and 0 if it is not."""
    return _REACH.get(node.state, 0) if node else 0


def _sent_bytes(node: Node | None) -> int:
    return node.sent_bytes if node and node.state is State.SENT else 0


def _change(
    scenario: Scenario, deferred: dict[str, Node], key: Key, old: Node | None, new: Node | None
) -> Change | None:
    """Return how one item changed, or None if it did not."""
    project = scenario.project
    word, reason = _classify(scenario, old, new)
    heir = _deferred_to(project, deferred, old)
    if old and heir and heir.path != old.path:
        why = f"Text that it sent is now in {project.display_path(heir.path)}. {heir.reason.why}"
        word, reason = ChangeType.LOST, heir.reason._replace(why=why)
    if word is None:
        return None
    if word is ChangeType.GAINED and new and _has_only(project, new, deferred):
        return None  # It is no gain, and the file that used to send the text tells of the loss.
    is_conditional = max(_reach(old), _reach(new)) == 1 or (word is ChangeType.LOST and _reach(new) == 1)
    lines_lost, lines_gained = _count_lines(old, new)
    return Change(
        change=word,
        kind=key[0],
        item=key[1],
        conditional=is_conditional or heir is not None,
        byte_change=_sent_bytes(new) - _sent_bytes(old),
        lost_bytes=(new.lost_bytes or None) if new else None,
        cut_line=cut_line(new) if new and new.state is State.SENT else None,
        reason=reason.why if reason else None,
        fix=reason.fix if reason else None,
        lines_lost=lines_lost,
        lines_gained=lines_gained,
    )


def _count_lines(old: Node | None, new: Node | None) -> tuple[int, int] | tuple[None, None]:
    """Return how many lines were lost and gained by an item that arrives on both sides. One that moves is neither."""
    if not (old and new and _reach(old) and _reach(new)):
        return None, None
    before, after = (
        Counter(line for line in f"{node.text.text}\n{node.body.text}".splitlines() if line.strip())
        for node in (old, new)
    )
    return (before - after).total(), (after - before).total()


def _classify(scenario: Scenario, old: Node | None, new: Node | None) -> tuple[ChangeType | None, Reason | None]:
    """Return how an item changed, or None if it did not, and the reason where there is one."""
    if old and _reach(new) < _reach(old):
        if _arrives_anyway(scenario, old):
            return ChangeType.MOVED, None
        return ChangeType.LOST, new.reason if new else _why_gone(scenario, old)
    if new is None or not _reach(new):
        return None, None
    cut = _cut(new)
    if old is None or _reach(new) > _reach(old):
        return ChangeType.GAINED, cut
    if new.lost_bytes > old.lost_bytes:
        return ChangeType.CUT, cut
    if new.lost_bytes < old.lost_bytes:
        return ChangeType.RESTORED, cut
    if cut and old.text.text and not new.text.text:  # A skill that is now listed by name alone.
        return ChangeType.CUT, cut
    if new.state is old.state is State.CONDITIONAL and old.reason.why != new.reason.why:  # Such as a rule's scope.
        return ChangeType.CHANGED, new.reason._replace(fix=None)
    if (old.text.text, old.body.text) != (new.text.text, new.body.text):
        return ChangeType.CHANGED, cut
    return None, None


def _cut(node: Node) -> Reason | None:
    """Return why a size limit takes a part of `node`, or None."""
    reasons = (omission.reason for omission in node.omissions)
    return next((reason for reason in reasons if reason.cause in (Cause.OVER_BUDGET, Cause.TOO_LARGE)), None)


def _arrives_anyway(scenario: Scenario, old: Node) -> bool:
    """Return whether all the lines of an instruction file of the base still arrive, from any file."""
    if old.kind not in INSTRUCTION_KINDS or not content_lines(scenario.project, old.text.text):
        return False
    return Delivery(scenario.project, scenario.graph.nodes).has_lines_of(old.text.text)


def _why_gone(scenario: Scenario, old: Node) -> Reason:
    """Return why a source or a skill of the base has no node now."""
    if not scenario.project.tree.exists(old.path):
        return Reason(Cause.NOT_SEARCHED, "The file is gone.")
    if any(node.path == old.path for node in scenario.graph.nodes):
        return Reason(Cause.NOT_LISTED, "It has another name now.")
    return scenario.graph.refusal or scenario.adapter.why_unread(scenario.launch, old.path)
