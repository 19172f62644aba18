"""One SKILL.md, as a node that is listed unless something in the skill itself prevents it."""

from ctxtest.agents.codex.frontmatter import Frontmatter, Rejected, read_frontmatter
from ctxtest.agents.codex.parts import unreadable_node, withheld
from ctxtest.agents.codex.plugins import nearest_manifest
from ctxtest.agents.codex.skill_policy import read_policy
from ctxtest.agents.codex.skill_walk import Found
from ctxtest.agents.codex.text import one_line
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import Cause, Excerpt, Graph, Kind, Node, Omission, Place, Problem, Reason, Scope, State

_MAX_NAME = 64
_MAX_PREFIXED_NAME = 129
_LISTED = Reason(Cause.DISCOVERED, "Codex finds it in a skills folder and lists it for the model.")
_BODY_LEFT_OUT = Reason(
    Cause.NOT_LISTED,
    "Codex only lists a skill. Its body arrives when the skill is used.",
    "Move text that must always arrive into AGENTS.md.",
)


@cached
def load_skill(project: Project, found: Found, scope: Scope, plugin_name: str | None = None) -> Graph:
    """A graph of exactly one node."""
    folder = paths.parent(project.tree.resolve(found.path))
    manifest = None if plugin_name else nearest_manifest(project, folder)
    prefix = plugin_name or (manifest.name if manifest else "")
    node = Node(found.path, Kind.SKILL, scope, State.SENT, _LISTED, name=paths.name_of(paths.parent(found.path)))
    try:
        text, front = _read(project, found.path)
        name = front.name or one_line(paths.name_of(folder))
        node = node._replace(name=f"{prefix}:{name}" if prefix else name)
        _check_length(name, node.name)
    except Rejected as error:
        return _skipped(project, found, node, error)
    except Unreadable as error:
        if not found.missed:
            return Graph(nodes=(unreadable_node(project, found.path, Kind.SKILL, scope, error),))
    if found.missed:
        return _skipped(project, found, node, Rejected(*found.missed))
    omissions = (Omission(front.last_line + 1, None, _BODY_LEFT_OUT),)
    node = node._replace(text=front.description, omissions=omissions, body=Excerpt(text))
    policy = read_policy(project, folder)
    if policy.unlisted and policy.unlisted.cause is Cause.MANUAL_ONLY:
        node = withheld(node, policy.unlisted, State.MANUAL)._replace(body=node.body)
    elif policy.unlisted:
        node = withheld(node, policy.unlisted)
    gaps = (*policy.faults.gaps, *([manifest.gap] if manifest and manifest.gap else []))
    return policy.faults._replace(nodes=(node,), gaps=gaps)


def _read(project: Project, path: str) -> tuple[str, Frontmatter]:
    raw = project.tree.read(path)
    try:
        text = raw.decode()
    except UnicodeDecodeError as error:
        raise Rejected("it is not valid UTF-8", "Save it as UTF-8.", 1 + raw.count(b"\n", 0, error.start)) from error
    return text, read_frontmatter(text)


def _check_length(name: str, prefixed: str) -> None:
    if len(name) > _MAX_NAME:
        raise Rejected(f"its name has {len(name)} characters", f"Give it a name of at most {_MAX_NAME} characters.")
    if len(prefixed) > _MAX_PREFIXED_NAME:
        fix = f"Shorten the two names to {_MAX_PREFIXED_NAME} characters in all."
        raise Rejected(f"its name has {len(prefixed)} characters with its plugin's prefix", fix)


def _skipped(project: Project, found: Found, node: Node, error: Rejected) -> Graph:
    error = Rejected(*found.missed) if found.missed else error
    why, place = f"Codex skips {project.display_path(found.path)}: {error}.", Place(found.path, error.line)
    reason = Reason(Cause.NOT_SEARCHED if found.missed else Cause.INVALID, why, error.fix, place)
    problem = Problem(Code.SKIPPED_SKILL, place, why, error.fix, harmless=found.is_inside_skill)
    return Graph((withheld(node, reason),), (problem,))
