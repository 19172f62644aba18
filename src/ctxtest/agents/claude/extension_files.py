"""What skills, commands, subagents and output styles share: the folders that hold them, and their Markdown files."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ctxtest.agents.claude import AGENT
from ctxtest.agents.claude.frontmatter import Fields, Split, parse_fields, split_frontmatter
from ctxtest.agents.claude.settings import Checkout, Setting, Settings, turned_off_by
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.frontmatter_faults import unseen_header
from ctxtest.agents.kit.instructions import garbled_lines
from ctxtest.agents.kit.nodes import cannot_read, leads_nowhere, withheld
from ctxtest.agents.kit.repository import marked_folder
from ctxtest.agents.kit.skills import only_listed
from ctxtest.agents.kit.upwards import holding
from ctxtest.agents.kit.walk import FolderContents, WalkRules, walk
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.javascript import WHITESPACE
from ctxtest.formats.text import UTF8_DROPPING_BOM, read_text
from ctxtest.graph import NO_TEXT, Cause, Excerpt, Graph, Kind, Node, Omission, Place, Problem, Reason, Scope, State

KINDS = ("skills", "commands", "agents", "output-styles")
"""The folders in `.claude` that hold extensions."""
MANIFEST = ".claude-plugin/plugin.json"
MAX_SKILL_BYTES = 1_000_000
MAX_MARKDOWN_BYTES = 1_048_576

PLUGIN_LINK = Reason(
    Cause.INVALID, "Claude Code follows no link among a plugin's commands and subagents.", "Copy the file there."
)

_STATE_FOR_CAUSE = {Cause.SHADOWED: State.SHADOWED, Cause.UNREADABLE: State.UNREADABLE, Cause.MANUAL_ONLY: State.MANUAL}
_MAX_FOLDED_LINE_SEARCH = 2000
_MAX_NAMED_FIELDS = 6
# An unquoted value with ` #word` in it. With a space after the `#`, a comment is probably meant.
_ACCIDENTAL_COMMENT = r"""[^:]++: ++[^"'|>#][^#]*+(?<= )#\S"""


class SearchedFolder(NamedTuple):
    """A folder that holds one kind of extension. A plugin may name a single file instead."""

    path: str
    scope: Scope
    off: Reason | None = None
    """Why nothing in it loads."""
    plugin: str = ""
    """The prefix of the plugin that it belongs to."""


class Plugin(NamedTuple):
    """One plugin, with the folders and files that each of its parts comes from."""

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
    """Why nothing of it loads."""
    rest: Graph
    """The problems, gaps and configs that come from its manifest."""
    dependencies: tuple[str, ...]
    """Each is `NAME` or `NAME@MARKETPLACE`."""
    workflows: tuple[str, ...] = ()


class Subagents(NamedTuple):
    """What subagents add. All but the listing comes from the one that is the main agent."""

    listing: Graph = Graph()
    first_prompt: Graph = Graph()
    system_prompt: Graph = Graph()
    no_skill_tool: Reason | None = None
    """Why the main agent cannot use skills."""
    no_agent_tool: Reason | None = None
    """Why it cannot start subagents."""


def own_folders(launch: Launch, settings: Settings, kind: str) -> list[SearchedFolder]:
    """Return the folders of one kind that exist: managed, user, then the project's from the nearest outwards."""
    project = launch.project
    holders = _folders_with_own_folder(project, launch.cwd)
    present = _present_folders(project, kind, settings.managed_dir, settings.config_dir, holders, settings.checkout)
    return [SearchedFolder(path, scope, why_turned_off(settings, kind, scope)) for path, scope in present]


@cached
def _folders_with_own_folder(project: Project, cwd: str) -> tuple[str, ...]:
    return holding(project, project_folders(project, cwd), (".claude",))


@cached
def _present_folders(
    project: Project, kind: str, managed_dir: str, config_dir: str, holders: tuple[str, ...], checkout: Checkout
) -> list[tuple[str, Scope]]:
    relative_path = f".claude/{kind}"
    scopes = {paths.join(managed_dir, relative_path): Scope.MANAGED}
    scopes.setdefault(paths.join(config_dir, kind), Scope.USER)
    for folder in holders:
        scopes.setdefault(paths.join(folder, relative_path), Scope.PROJECT)
    git_root, main = checkout.git_root, checkout.main
    if git_root and main and not project.tree.exists(paths.join(git_root, relative_path)):
        scopes.setdefault(paths.join(main, relative_path), Scope.PROJECT)
    return [(path, scope) for path, scope in scopes.items() if project.tree.is_present(path)]


def has_skills_folder(project: Project, folder: str) -> bool:
    """Return whether `folder` may have skills of its own."""
    return project.tree.is_present(paths.join(folder, ".claude/skills"))


def folders_by_precedence(
    launch: Launch, settings: Settings, kind: str, plugins: Sequence[Plugin]
) -> tuple[SearchedFolder, ...]:
    """Return the folders of `agents` or of `output-styles`. The project beats the user, and plugins come last."""
    folders = sorted(own_folders(launch, settings, kind), key=lambda folder: folder.scope is Scope.USER)
    for plugin in plugins:
        named = plugin.agents if kind == "agents" else plugin.styles
        folders += [SearchedFolder(path, plugin.scope, plugin.off, plugin.prefix) for path in named]
    return tuple(folders)


def workflow_folders(launch: Launch, settings: Settings, plugins: Sequence[Plugin]) -> tuple[SearchedFolder, ...]:
    """Return the folders of workflows that exist. The project beats the user, and there is no managed one."""
    own = [folder for folder in own_folders(launch, settings, "workflows") if folder.scope is not Scope.MANAGED]
    folders = sorted(own, key=lambda folder: folder.scope is Scope.USER)
    for plugin in plugins:
        present = filter(launch.tree.exists, plugin.workflows)
        folders += [SearchedFolder(path, plugin.scope, plugin.off, plugin.prefix) for path in present]
    off = settings.switch("CLAUDE_CODE_DISABLE_WORKFLOWS")
    for key, value_for_off in (("disableWorkflows", True), ("enableWorkflows", False)):
        setting = settings.value(key)
        if setting and setting.value is value_for_off:
            off = turned_off_by(launch.project, setting, key, "workflows")
    return tuple(folder._replace(off=folder.off or off) for folder in folders)


@cached
def project_folders(project: Project, cwd: str) -> list[str]:
    """Return the folders from the start folder up to the first one with a `.git`, and never as far as home."""
    folders = paths.upwards(cwd, marked_folder(project, cwd) or project.machine.top)
    home = project.tree.resolve(project.machine.home)
    return folders[: folders.index(home)] if home in folders else folders


def why_turned_off(settings: Settings, kind: str, scope: Scope) -> Reason | None:
    """Return why the settings keep all extensions of one kind and scope from loading, or None if they do not."""
    if settings.bare_mode:
        return settings.bare_mode
    if scope is Scope.MANAGED and kind == "skills":
        return settings.switch("CLAUDE_CODE_DISABLE_POLICY_SKILLS")
    policy = settings.value("strictPluginOnlyCustomization", scopes=[Scope.MANAGED])
    is_exempt = kind == "output-styles" or (scope is Scope.MANAGED and kind != "commands")
    if policy is None or is_exempt:
        return None
    word = "skills" if kind == "commands" else kind
    is_locked = policy.value is True or (isinstance(policy.value, list) and word in policy.value)
    if not is_locked:
        return None
    why = f"The managed setting strictPluginOnlyCustomization allows {kind} from plugins only."
    return Reason(Cause.EXCLUDED, why, "Ship it in a plugin.", policy.place)


def markdown_files(project: Project, top: str) -> FolderContents:
    """Return each `*.md` below `top`. Links that lead nowhere count among the files, so that each gets a node."""
    if project.tree.is_dangling(top):
        return FolderContents([top], [], [])
    found = walk(project, top, WalkRules(depth_first=True))
    files = [path for path in found.files if path.endswith(".md")]
    return FolderContents([*files, *found.dangling], [], found.unreadable)


def markdown_at(project: Project, path: str) -> FolderContents:
    """Return the Markdown files of a folder, or the single file that a plugin names in its place."""
    if project.tree.is_file(path):
        return FolderContents([path], [], [])
    return markdown_files(project, path)


def passes_link(project: Project, path: str, folder: str) -> bool:
    """Return whether there is a link on the way from `folder` down to `path`."""
    if path == folder:
        return False
    without_links = paths.join(project.tree.resolve(folder), paths.relative(path, folder))
    return project.tree.resolve(path) != without_links


def not_offered(node: Node, reason: Reason) -> Node:
    """Return `node` withheld, in the state that the reason's cause implies."""
    return withheld(node, reason, _STATE_FOR_CAUSE.get(reason.cause, State.IGNORED))


def denied_by(project: Project, rule: Setting, consequence: str, cause: Cause = Cause.EXCLUDED) -> Reason:
    """Return the reason for what a rule in `permissions.deny` takes away."""
    why = f"{project.display_path(rule.layer.path)} denies `{rule.value}`, so {consequence}."
    return Reason(cause, why, f"Remove `{rule.value}` from `permissions.deny`.", rule.place)


def loss_problems(path: str, reason: Reason, subject: str = "") -> tuple[Problem, ...]:
    """Return the problem of a file that is skipped or read in part. None for those that the engine reports itself."""
    if reason.cause in (Cause.DANGLING_LINK, Cause.UNREADABLE):
        return ()
    code = Code.SKIPPED_SKILL
    if reason.cause is Cause.GARBLED:
        code, subject = Code.UNREADABLE_SURFACE, "encoding"
    return (
        Problem(code, reason.place or Place(path), reason.why, reason.fix or "", subject=subject, meant=reason.meant),
    )


class ExtensionFile(NamedTuple):
    """The Markdown file of a skill, a command, a subagent or an output style."""

    path: str
    split: Split
    fields: Fields
    garbled: tuple[Omission, ...]

    @property
    def body(self) -> Excerpt:
        """Return the text after the frontmatter."""
        return Excerpt(self.split.body, ((0, self.split.body_line),))

    def text(self, key: str) -> str:
        """Return a field as trimmed text. It is empty for a list, a map and null."""
        return as_text(self.fields.values.get(key)).strip(WHITESPACE)

    def is_true(self, key: str) -> bool:
        """Return whether a field is one of the words for true."""
        return self.text(key).lower() in ("true", "yes", "on", "1")

    def place(self, key: str) -> Place:
        """Return where a field is written."""
        return Place(self.path, self.fields.line_of(key))

    def written_lines(self, key: str) -> list[str]:
        """Return the lines of a field as they stand in the file."""
        if key not in self.fields.lines:
            return []
        first, last = self.fields.lines[key]
        header_lines = (self.split.header or "").split("\n")
        return header_lines[first - 2 : last - 1]  # The header starts on line 2.

    def excerpt(self, key: str, text: str) -> Excerpt:
        """Return `text`, the value of `key`, marked with the lines that YAML folded into it."""
        if not text:
            return NO_TEXT
        first = self.fields.line_of(key) or 2
        marks = {0: first}
        position = 0
        for number, line in enumerate(self.written_lines(key)[1:], first + 1):
            opening = line.strip(" \t\r\"'")[:30]
            found = text.find(opening, position, position + _MAX_FOLDED_LINE_SEARCH)
            if opening and found >= 0:
                marks[found] = number
                position = found + len(line.strip()) // 2  # Escapes can make the value shorter than its line.
        return Excerpt(text, tuple(marks.items()))

    def omissions(self, kind: Kind) -> tuple[Omission, ...]:
        """Return what a listing leaves out of the file, with the faults first."""
        omissions = [*self.faults(), Omission(self.split.body_line, None, only_listed(AGENT, kind))]
        if self.split.header is not None:
            why = f"Of a {kind}'s frontmatter, Claude Code lists only the name and what describes it."
            reason = Reason(Cause.NOT_LISTED, why, "Move the text into `description`.")
            omissions.append(Omission(1, self.split.closing_line, reason))
        return tuple(omissions)

    def faults(self) -> list[Omission]:
        """Return the ways in which Claude Code silently reads less than was written."""
        found = [*self.garbled, _misplaced_header(self), _early_close(self), _lost_fields(self)]
        found += [_lost_text(self, key) for key in ("description", "when_to_use") if key in self.fields.values]
        return [omission for omission in found if omission]

    def problems(self) -> tuple[Problem, ...]:
        """Return the problem of the first fault. Those after it mostly follow from it."""
        faults = self.faults()
        return loss_problems(self.path, faults[0].reason, "frontmatter") if faults else ()


@cached
def read_extension_file(project: Project, path: str, max_bytes: int = MAX_MARKDOWN_BYTES) -> ExtensionFile | Reason:
    """Return the file at `path`, or the reason why it gives nothing."""
    if project.tree.is_dangling(path):
        return leads_nowhere(project, path)
    shown = project.display_path(path)
    if project.tree.entry(path) in (Entry.SPECIAL, Entry.FOLDER):
        why = f"{shown} is not a regular file, so Claude Code skips it."
        return Reason(Cause.INVALID, why, "Replace it with a Markdown file.")
    try:
        size = project.tree.size(path)
        if size > max_bytes:
            why = f"{shown} has {size:,} bytes, and Claude Code drops such a file above {max_bytes:,}."
            fix = f"Move at least {size - max_bytes:,} bytes into files that it refers to."
            return Reason(Cause.TOO_LARGE, why, fix)
        split = split_frontmatter(read_text(project, path, UTF8_DROPPING_BOM))
        garbled = garbled_lines(project, path, project.tree.read(path))
        return ExtensionFile(path, split, parse_fields(split.header), garbled)
    except Unreadable as error:
        return cannot_read(project, path, error)


def as_text(value: object) -> str:
    """Return a scalar as JavaScript writes it. Anything else is empty."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return value if isinstance(value, str) else ""


def _misplaced_header(file: ExtensionFile) -> Omission | None:
    """Return the loss of frontmatter that Claude Code does not take for such."""
    header = unseen_header(file.split.body) if file.split.header is None else None
    if header is None:
        return None
    why = f"The frontmatter {header.fault}, so Claude Code ignores every field in it."
    reason = Reason(Cause.INVALID, why, header.fix, Place(file.path, header.first_line))
    return Omission(header.first_line, header.last_line, reason)


def _early_close(file: ExtensionFile) -> Omission | None:
    """Return the loss of the fields that follow three dashes inside a line."""
    split = file.split
    if not split.closes_mid_line:
        return None
    intended_close = re.search(r"(?m)^---[ \t\r]*+$", split.body)
    if not intended_close:
        return None
    why = f"The `---` inside line {split.closing_line} ends the frontmatter, so Claude Code ignores the rest of it."
    reason = Reason(Cause.INVALID, why, "Remove those three dashes.", Place(file.path, split.closing_line))
    last = split.body_line + split.body.count("\n", 0, intended_close.start())
    return Omission(split.closing_line, last, reason)


def _lost_fields(file: ExtensionFile) -> Omission | None:
    """Return the loss of all fields to YAML that does not parse."""
    fields = file.fields
    if not fields.lost or not fields.lines:
        return None
    names = ", ".join(f"`{key}`" for key in list(fields.lines)[:_MAX_NAMED_FIELDS])
    why = f"The frontmatter is not valid YAML, so Claude Code silently ignores every field in it ({names})."
    fix = "Fix the YAML at this line. Quote a value that holds `: ` or a quote, or write it as an indented `>-` block."
    reason = Reason(Cause.INVALID, why, fix, Place(file.path, fields.error_line or 2))
    return Omission(1, file.split.closing_line, reason)


def _lost_text(file: ExtensionFile, key: str) -> Omission | None:
    """Return the loss of a field's text to valid YAML that means something else."""
    value = file.fields.values[key]
    written = file.written_lines(key)
    if not written:
        return None
    is_unusable_list = key == "description" and isinstance(value, list) and len(value) > 0
    if isinstance(value, dict) or is_unusable_list:
        why = f"YAML reads `{key}` as a list or a map, not as text, so Claude Code ignores it."
    elif isinstance(value, str) and "#" not in value and re.match(_ACCIDENTAL_COMMENT, written[0]):
        why = f"YAML reads ` #` as the start of a comment, so the rest of `{key}` is lost."
    else:
        return None
    first, last = file.fields.lines[key]
    return Omission(first, last, Reason(Cause.INVALID, why, "Put the value in quotes.", file.place(key)))
