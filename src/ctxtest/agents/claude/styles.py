"""Output styles. Only the body of the chosen one is sent."""

from collections.abc import Sequence
from typing import NamedTuple

from ctxtest.agents.claude.extension_files import SearchedFolder, markdown_at, not_offered, read_extension_file
from ctxtest.agents.claude.settings import Setting, Settings
from ctxtest.agents.kit.nodes import withheld
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.graph import Cause, Gap, Graph, Kind, Node, Omission, Place, Problem, Reason, State

_IN_USE = Reason(Cause.CONFIGURED, "It is the output style in use.")
_FRONTMATTER = Reason(Cause.STRIPPED, "Claude Code sends only the body of an output style.", "Move the text there.")


class _Style(NamedTuple):
    node: Node
    """As it is when it is chosen."""
    is_forced: bool = False
    """Its plugin puts it before the one that the settings name."""


def find_styles(project: Project, settings: Settings, folders: Sequence[SearchedFolder]) -> Graph:
    """Return the output styles in `folders`, of which at most one is sent. The first folder wins a name."""
    setting = settings.value("outputStyle")
    styles = [style for folder in folders for style in _styles_in(project, folder)]
    usable = [style for style in styles if style.node.state is State.SENT]
    forced = [style.node for style in usable if style.is_forced]
    named = [style.node for style in usable if setting and style.node.name == setting.value]
    chosen = next(iter(forced + named), None)
    nodes = tuple(_unless_passed_over(project, style.node, chosen, setting) for style in styles)
    if setting is None:
        return Graph(nodes)
    gaps: list[Gap] = []
    for folder in folders:
        if not folder.off:
            gaps += markdown_at(project, folder.path).gaps(instructions=True)
    problems = () if named else _misspelt_setting(setting, [style.node for style in usable])
    return Graph(nodes, problems, tuple(gaps))


@cached
def _styles_in(project: Project, folder: SearchedFolder) -> list[_Style]:
    return [_read_style(project, path, folder) for path in markdown_at(project, folder.path).files]


def _read_style(project: Project, path: str, folder: SearchedFolder) -> _Style:
    node = Node(path, Kind.OUTPUT_STYLE, folder.scope, State.SENT, _IN_USE)
    file = read_extension_file(project, path)
    if isinstance(file, Reason):
        return _Style(not_offered(node, folder.off or file))
    name = file.text("name") or _stem(path)
    if folder.plugin:
        name = f"{folder.plugin}:{name}"
    omissions = (Omission(1, file.split.closing_line, _FRONTMATTER),) if file.split.header else ()
    node = node._replace(name=name, text=file.body, omissions=omissions)
    if folder.off:
        return _Style(not_offered(node, folder.off))
    return _Style(node, is_forced=bool(folder.plugin) and file.is_true("force-for-plugin"))


def _unless_passed_over(project: Project, node: Node, chosen: Node | None, setting: Setting | None) -> Node:
    """Return a style's node, withheld unless it is the chosen one or could be."""
    could_be_named = node.state is State.UNREADABLE and setting is not None
    if node is chosen or node.state is State.IGNORED or could_be_named:
        return node
    if chosen and setting and node.name == setting.value:
        why = f"The output style {project.display_path(chosen.path)} takes its place."
        return withheld(node, Reason(Cause.EXCLUDED, why, "Rename or remove that style.", Place(chosen.path)))
    why = "Claude Code sends an output style only when the `outputStyle` setting names it."
    fix = f"Set `outputStyle` to `{node.name or _stem(node.path)}`."
    return withheld(node, Reason(Cause.EXCLUDED, why, fix, setting.place if setting else None))


def _misspelt_setting(setting: Setting, styles: Sequence[Node]) -> tuple[Problem, ...]:
    """Return a problem if the setting nearly names a style. Any other name may be built in, or one of the user's."""
    for style in styles:
        if setting.value.lower() in (style.name.lower(), _stem(style.path).lower()):
            message = f"No output style is named `{setting.value}`, so Claude Code sends none."
            fix = f"Set `outputStyle` to `{style.name}`."
            return (Problem(Code.IGNORED_SETTING, setting.place, message, fix, subject="outputStyle"),)
    return ()


def _stem(path: str) -> str:
    return paths.name_of(path).removesuffix(".md")
