"""Output styles. Only the body of the chosen one is sent."""

from collections.abc import Sequence
from typing import NamedTuple

from ctxtest.agents.claude.extensions.document import MAX_MARKDOWN_BYTES, read_document
from ctxtest.agents.claude.extensions.folders import Source, by_precedence, markdown_at, sources
from ctxtest.agents.claude.extensions.graphs import withheld
from ctxtest.agents.claude.extensions.plugin import Plugin
from ctxtest.agents.claude.settings import Setting, Settings
from ctxtest.agents.kit.adapter import Launch
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.graph import Cause, Graph, Kind, Node, Omission, Place, Problem, Reason, State

_FRONTMATTER = Reason(Cause.STRIPPED, "Claude Code sends only the body of an output style.", "Move the text there.")


class _Style(NamedTuple):
    node: Node
    is_forced: bool = False


def find_styles(launch: Launch, settings: Settings, plugins: Sequence[Plugin]) -> Graph:
    project = launch.project
    places = [(source, "") for source in by_precedence(sources(launch, settings, "output-styles"))]
    places += [(Source(at, plugin.scope, plugin.off), plugin.prefix) for plugin in plugins for at in plugin.styles]
    styles = [style for source, plugin in places for style in _styles_in(project, source, plugin)]
    setting = settings.value("outputStyle")
    usable = [style for style in styles if style.node.state is State.SENT]
    named = [style.node for style in usable if setting and style.node.name == setting.value]
    chosen = next((style.node for style in usable if style.is_forced), named[0] if named else None)
    gaps = [gap for source, _ in places if not source.off for gap in markdown_at(project, source.folder).gaps]
    return Graph(
        nodes=tuple(_judge(project, style.node, chosen, setting) for style in styles),
        problems=_near_miss(setting, [style.node for style in usable]) if setting and not named else (),
        gaps=tuple(gap._replace(skills=False) for gap in gaps if setting),
    )


@cached
def _styles_in(project: Project, source: Source, plugin: str) -> list[_Style]:
    return [_read(project, path, source, plugin) for path in markdown_at(project, source.folder).files]


def _read(project: Project, path: str, source: Source, plugin: str) -> _Style:
    reason = Reason(Cause.CONFIGURED, "It is the output style in use.")
    node = Node(path, Kind.OUTPUT_STYLE, source.scope, State.SENT, reason)
    document = read_document(project, path, MAX_MARKDOWN_BYTES)
    if isinstance(document, Reason):
        return _Style(withheld(node, source.off or document))
    name = (f"{plugin}:" if plugin else "") + (document.text("name") or _stem(path))
    omissions = (Omission(1, document.split.closing_line, _FRONTMATTER),) if document.split.header else ()
    node = node._replace(name=name, text=document.body, omissions=omissions)
    return _Style(
        withheld(node, source.off) if source.off else node, bool(plugin) and document.is_true("force-for-plugin")
    )


def _judge(project: Project, node: Node, chosen: Node | None, setting: Setting | None) -> Node:
    if node is chosen or node.state is State.IGNORED or (node.state is State.UNREADABLE and setting):
        return node
    if chosen and setting and node.name == setting.value:
        why = f"The output style {project.display_path(chosen.path)} takes its place."
        return withheld(node, Reason(Cause.EXCLUDED, why, "Rename or remove that style.", Place(chosen.path)))
    why = "Claude Code sends an output style only when the `outputStyle` setting names it."
    fix = f"Set `outputStyle` to `{node.name or _stem(node.path)}`."
    return withheld(node, Reason(Cause.EXCLUDED, why, fix, setting.place if setting else None))


def _near_miss(setting: Setting, styles: Sequence[Node]) -> tuple[Problem, ...]:
    """Any other unknown name may be a built-in style, or one of the user's own."""
    for style in styles:
        if setting.value.lower() in (style.name.lower(), _stem(style.path).lower()):
            message = f"No output style is named `{setting.value}`, so Claude Code sends none."
            return (Problem(Code.IGNORED_SETTING, setting.place, message, f"Set `outputStyle` to `{style.name}`."),)
    return ()


def _stem(path: str) -> str:
    return paths.name_of(path).removesuffix(".md")
