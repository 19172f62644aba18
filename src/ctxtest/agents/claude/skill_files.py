"""Reads skills and commands from their folders, and notices the files that only look like skills."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ctxtest.agents.claude import AGENT
from ctxtest.agents.claude.extension_files import (
    MANIFEST,
    MAX_MARKDOWN_BYTES,
    MAX_SKILL_BYTES,
    PLUGIN_LINK,
    ExtensionFile,
    Plugin,
    as_text,
    loss_problems,
    markdown_files,
    not_offered,
    passes_link,
    read_extension_file,
)
from ctxtest.agents.claude.path_patterns import PathPatterns, read_paths
from ctxtest.agents.kit.near_keys import fix_for, near_keys
from ctxtest.agents.kit.near_misses import misplaced, near_miss_problem
from ctxtest.agents.kit.nodes import already_has, cannot_read, combine, ignored, leads_nowhere
from ctxtest.agents.kit.skills import SKILL_FILE
from ctxtest.agents.kit.walk import WalkRules, by_path_parts, walk
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.javascript import WHITESPACE, locale_order, utf16_length, utf16_prefix
from ctxtest.graph import Cause, Excerpt, Gap, Graph, Kind, Node, Place, Problem, Reason, Scope, SharedCause, State

_LISTING_KEYS = ("description", "disable-model-invocation", "when_to_use")
_MAX_FALLBACK_LENGTH = 100
_MAX_RESTORED_LENGTH = 20_001
_LENGTH_AFTER_CUT = 19_900
_MAX_WHEN_TO_USE_ITEMS = 1000
_MAX_WHEN_TO_USE_ITEM_LENGTH = 10_000


class SkillOrigin(NamedTuple):
    """The skills or commands folder that a skill comes from."""

    folder: str
    scope: Scope
    is_command: bool = False
    plugin: str = ""
    """The prefix of the plugin that it belongs to."""


class Skill(NamedTuple):
    """A skill or a command, with all that its file says about how it is listed."""

    node: Node
    """As it is when listed in full."""
    origin: SkillOrigin
    alias: str = ""
    hidden: Reason | None = None
    """Why its own file keeps it from the model."""
    user_invocable: bool = True
    paths: PathPatterns | None = None
    paths_line: int | None = None
    description_length: int = 0
    """How much of the node's text comes before `when_to_use`."""
    forks_as: str = ""
    """With `context: fork`, the subagent that it runs as."""

    @property
    def name(self) -> str:
        """Return the name under which it is listed."""
        return self.node.name

    @property
    def path(self) -> str:
        """Return the path of its file."""
        return self.node.path


class FoundSkills(NamedTuple):
    """The skills that go on to the listing, and all else that the search met."""

    skills: tuple[Skill, ...] = ()
    rest: Graph = Graph()

    def unless(self, off: Reason | None) -> "FoundSkills":
        """Return these skills, or only their withheld nodes if there is a reason why they are turned off."""
        if off is None:
            return self
        nodes = [*(skill.node for skill in self.skills), *self.rest.nodes]
        return FoundSkills(rest=Graph(tuple(not_offered(node, off) for node in nodes)))


def gather(parts: Iterable[FoundSkills]) -> FoundSkills:
    """Return the results of several searches as one."""
    found = list(parts)
    skills = tuple(skill for part in found for skill in part.skills)
    return FoundSkills(skills, combine(part.rest for part in found))


def _skipped(path: str, name: str, scope: Scope, reason: Reason, *, is_fault: bool = True) -> FoundSkills:
    node = not_offered(Node(path, Kind.SKILL, scope, State.IGNORED, reason, name=name), reason)
    return FoundSkills(rest=Graph((node,), loss_problems(path, reason) if is_fault else ()))


# One file


def _read_skill(project: Project, path: str, name: str, origin: SkillOrigin) -> FoundSkills:
    file = read_extension_file(project, path, MAX_MARKDOWN_BYTES if origin.is_command else MAX_SKILL_BYTES)
    if isinstance(file, Reason):
        return _skipped(path, name, origin.scope, file)
    if not origin.plugin and name.partition(":")[0] == "anthropic-skills":
        why = "Claude Code reserves the name `anthropic-skills`, also as a prefix."
        return _skipped(path, name, origin.scope, Reason(Cause.INVALID, why, "Rename it."))
    is_third_party = origin.plugin and not paths.is_inside(path, project.root)
    problems: tuple[Problem, ...] = ()
    if not is_third_party:
        problems = (file.problems() or _near_key_problems(file)) + _compaction_problems(file, origin)
    return FoundSkills((_skill_from(project, file, name, origin),), Graph(problems=problems))


def _near_key_problems(file: ExtensionFile) -> tuple[Problem, ...]:
    """Return the problem of the first field that is nearly one which decides the listing."""
    values = file.fields.values
    # What lies deeper, as under `metadata`, is for other tools.
    top_level = {key: True for key, value in values.items() if value and key not in ("name", *_LISTING_KEYS)}
    for near in near_keys(top_level, _LISTING_KEYS):
        if near.meant[0] not in values:
            key = near.written[0]
            why = f"Claude Code ignores the field `{key}`."
            return loss_problems(file.path, Reason(Cause.INVALID, why, fix_for(near), file.place(key)), "frontmatter")
    return ()


def _skill_from(project: Project, file: ExtensionFile, name: str, origin: SkillOrigin) -> Skill:
    noun = "command" if origin.is_command else "skill"
    where = f"the plugin `{origin.plugin}`" if origin.plugin else project.display_path(origin.folder)
    reason = Reason(Cause.DISCOVERED, f"Claude Code lists the {noun}s of {where}.")
    description = file.excerpt("description", file.text("description"))
    if not description.text:
        description = _first_line(file.body, "Custom command" if origin.is_command else "Skill")
    text = _joined(description, file.excerpt("when_to_use", _when_to_use(file)))
    omissions = file.omissions(Kind.SKILL)
    ignores_paths = origin.is_command or origin.plugin or origin.scope is Scope.NESTED
    return Skill(
        Node(file.path, Kind.SKILL, origin.scope, State.SENT, reason, text, omissions, name=name, body=file.body),
        origin,
        alias=_alias(file, origin),
        hidden=_why_hidden(file, origin, noun),
        user_invocable="user-invocable" not in file.fields.values or file.is_true("user-invocable"),
        paths=None if ignores_paths else read_paths(file.fields.values.get("paths")),
        paths_line=file.fields.line_of("paths"),
        description_length=len(description.text),
        forks_as=_forks_as(file),
    )


def _forks_as(file: ExtensionFile) -> str:
    if file.text("context") != "fork":
        return ""
    return file.text("agent") or "general-purpose"


def _compaction_problems(file: ExtensionFile, origin: SkillOrigin) -> tuple[Problem, ...]:
    """Return the problem of a skill that compaction cuts. The body of a forked one is never in the conversation."""
    body = file.body
    heading = "" if origin.is_command else f"Base directory for this skill: {paths.parent(file.path)}\n\n"
    is_surely_short = 2 * (len(heading) + len(body.text)) <= _MAX_RESTORED_LENGTH
    if is_surely_short or utf16_length(heading + body.text) <= _MAX_RESTORED_LENGTH or _forks_as(file):
        return ()
    kept = utf16_prefix(body.text, _LENGTH_AFTER_CUT - utf16_length(heading))
    line = body.line_at(len(kept))
    message = (
        f"After compaction, Claude Code brings back only the first {_LENGTH_AFTER_CUT:,} characters of an invoked "
        f"skill, so this one is cut at line {line:,}."
    )
    fix = "Put what must last above that line, or move detail into files that the skill refers to."
    return (Problem(Code.COMPACTION_LIMIT, Place(file.path, line), message, fix),)


def _alias(file: ExtensionFile, origin: SkillOrigin) -> str:
    """Return the second name that the `name` field gives, if it gives one."""
    name = file.text("name")
    if origin.plugin and name:
        prefix = f"{origin.plugin}:"
        return prefix + name.removeprefix(prefix)
    return "" if origin.is_command else name


def _why_hidden(file: ExtensionFile, origin: SkillOrigin, noun: str) -> Reason | None:
    if file.is_true("disable-model-invocation"):
        why = f"`disable-model-invocation` keeps this {noun} from the model."
        return Reason(Cause.MANUAL_ONLY, why, "Remove that field.", file.place("disable-model-invocation"))
    if origin.plugin and not file.text("description") and not _when_to_use(file):
        why = f"Claude Code does not list a plugin's {noun} that has no description."
        return Reason(Cause.MANUAL_ONLY, why, "Add `description` to its frontmatter.", Place(file.path))
    return None


def _when_to_use(file: ExtensionFile) -> str:
    value = file.fields.values.get("when_to_use")
    if not isinstance(value, list):
        return as_text(value)
    # Aliases can repeat one long item, and the listing holds only the start anyway.
    return ",".join(as_text(item)[:_MAX_WHEN_TO_USE_ITEM_LENGTH] for item in value[:_MAX_WHEN_TO_USE_ITEMS])


def _first_line(body: Excerpt, default: str) -> Excerpt:
    """Return the description of a skill that has none: its first line, without the marks of a heading."""
    rest = body.text.lstrip(WHITESPACE)
    line = re.sub(r"^#++\s++", "", rest.partition("\n")[0].strip(WHITESPACE))
    if utf16_length(line) > _MAX_FALLBACK_LENGTH:
        line = utf16_prefix(line, _MAX_FALLBACK_LENGTH - 3) + "..."
    number = body.line_at(len(body.text) - len(rest))
    return Excerpt(line or default, ((0, number),))


def _joined(description: Excerpt, when_to_use: Excerpt) -> Excerpt:
    if not when_to_use.text:
        return description
    head = f"{description.text} - "
    moved_marks = [(len(head) + offset, line) for offset, line in when_to_use.marks]
    return Excerpt(head + when_to_use.text, (*description.marks, *moved_marks))


# A skills folder


@cached
def read_skill_folder(project: Project, origin: SkillOrigin) -> FoundSkills:
    """Return the skills of one skills folder, in the order in which Claude Code loads them."""
    if project.tree.is_dangling(origin.folder):
        return _skipped(origin.folder, "", origin.scope, leads_nowhere(project, origin.folder))
    try:
        entries = sorted(project.tree.listing(origin.folder), key=locale_order)
    except Unreadable as error:
        return FoundSkills(rest=Graph(gaps=(Gap(cannot_read(project, origin.folder, error), skills=True),)))
    found = gather(_read_entry(project, origin, entry) for entry in entries)
    return _without_false_alarms(project, found)


def _plugin_skill_name(origin: SkillOrigin, name: str) -> str:
    return f"{origin.plugin}:{re.sub(r'[^A-Za-z0-9_-]', '-', name)}"


def _read_entry(project: Project, origin: SkillOrigin, entry: str) -> FoundSkills:
    folder = paths.join(origin.folder, entry)
    path = paths.join(folder, SKILL_FILE)
    name = _plugin_skill_name(origin, entry) if origin.plugin else entry
    if project.tree.is_dangling(folder):
        return _skipped(folder, name, origin.scope, leads_nowhere(project, folder))
    if project.tree.is_file(folder):
        return _loose_file(project, origin, folder)
    is_reserved = entry.lower() == "synced" and not origin.plugin
    if project.tree.is_present(path):
        if not is_reserved:
            return _read_skill(project, path, name, origin)
        why = "Claude Code keeps the folder name `synced` for skills from a claude.ai account, and skips it otherwise."
        return _skipped(path, name, origin.scope, Reason(Cause.INVALID, why, "Rename the folder."))
    if is_reserved or origin.plugin or project.tree.exists(paths.join(folder, MANIFEST)):
        return FoundSkills()
    strays = _skill_files_below(project, folder)
    if not strays:
        return _misnamed_file(project, origin, folder)
    return gather(_stray_skill(project, origin, stray) for stray in strays)


def _misnamed_file(project: Project, origin: SkillOrigin, folder: str) -> FoundSkills:
    """Return the fault of a folder with no SKILL.md, if one of its files looks meant to be that."""
    name = paths.name_of(folder)
    if name.startswith((".", "_")):
        return FoundSkills()
    for entry in project.inventory.listing(folder):
        path = paths.join(folder, entry)
        is_misspelt = re.fullmatch(r"(?i)skills?(?:\.(?:md|mdx|mdc|markdown|txt))*", entry)
        is_renamed = entry.lower() in (f"{name.lower()}.md", f"{name.lower()}.skill.md", "readme.md", "index.md")
        if (is_misspelt and project.tree.is_file(path)) or (is_renamed and _has_description(project, path)):
            why = f"Claude Code takes a folder for a skill only if it has a {SKILL_FILE}."
            fix = f"Rename the file to {SKILL_FILE}."
            reason = Reason(Cause.MISPLACED, why, fix, meant=paths.join(folder, SKILL_FILE))
            found = _skipped(path, name, origin.scope, reason)
            return _sharing(found, SharedCause(Place(origin.folder), why, f"Rename each file to {SKILL_FILE}."))
    return FoundSkills()


def _has_description(project: Project, path: str) -> bool:
    file = read_extension_file(project, path, MAX_SKILL_BYTES)
    return isinstance(file, ExtensionFile) and "description" in file.fields.lines


def _sharing(found: FoundSkills, cause: SharedCause) -> FoundSkills:
    """Return `found` with its problems put down to one cause."""
    problems = tuple(problem._replace(shared=cause) for problem in found.rest.problems)
    return found._replace(rest=found.rest._replace(problems=problems))


def _loose_file(project: Project, origin: SkillOrigin, path: str) -> FoundSkills:
    """Return the fault of a file directly in a skills folder, if it looks like a skill. Notes have no `description`."""
    stem, _, extension = paths.name_of(path).rpartition(".")
    if origin.plugin or extension.lower() != "md" or stem.upper() in ("README", "AGENTS", "CLAUDE"):
        return FoundSkills()
    file = read_extension_file(project, path, MAX_SKILL_BYTES)
    if stem.upper() == "SKILL":
        name = file.text("name") if isinstance(file, ExtensionFile) else ""
    elif isinstance(file, ExtensionFile) and "description" in file.fields.lines:
        name = stem
    else:
        return FoundSkills()
    why = "Claude Code reads no file that lies directly in a skills folder."
    fix = f"Move it to {project.display_path(origin.folder)}/{name or 'NAME'}/{SKILL_FILE}."
    shared = SharedCause(Place(origin.folder), why, f"Move each into a folder of its own, as NAME/{SKILL_FILE}.")
    meant = f"{origin.folder}/{name}/{SKILL_FILE}" if re.fullmatch(r"\w[\w. -]*", name) else None
    return _sharing(_skipped(path, name, origin.scope, Reason(Cause.MISPLACED, why, fix, meant=meant)), shared)


def _is_skill_file(path: str) -> bool:
    return paths.name_of(path).lower() == "skill.md"


def _holds_skill_file(project: Project, folder: str) -> bool:
    entries = project.inventory.listing(folder)
    return any(_is_skill_file(name) and entry is not Entry.FOLDER for name, entry in entries.items())


def _skill_files_below(project: Project, top: str) -> list[str]:
    """Return one skill file, in any case, for each skill below `top`. What lies inside a skill is its helpers."""
    rules = WalkRules(depth_first=True, skips_hidden=True, skipped_names=("node_modules",), stops_at=_holds_skill_file)
    found = walk(project, top, rules)
    by_folder: dict[str, str] = {}
    for path in sorted(filter(_is_skill_file, [*found.files, *found.dangling]), key=by_path_parts):
        by_folder.setdefault(paths.parent(path), path)
    return list(by_folder.values())


def _stray_skill(project: Project, origin: SkillOrigin, path: str) -> FoundSkills:
    """Return the fault of a skill that lies too deep, or whose file name is in the wrong case."""
    folder = paths.parent(path)
    if paths.parent(folder) == origin.folder:
        return _wrong_case(project, origin, path)
    name = paths.name_of(folder)
    shown = project.display_path(origin.folder)
    why = f"Claude Code looks only one folder deep in {shown}, so it never finds this skill."
    fix = f"Move its folder to {shown}/{name}, or put a link to it there."
    reason = Reason(Cause.MISPLACED, why, fix, meant=f"{origin.folder}/{name}/{SKILL_FILE}")
    category = paths.relative(path, origin.folder).partition("/")[0]
    is_parked = category.startswith((".", "_"))  # As `_template` and `.archive` are, on purpose.
    found = _skipped(path, name, origin.scope, reason, is_fault=not is_parked)
    shared = SharedCause(
        Place(paths.join(origin.folder, category)),
        f"Claude Code looks only one folder deep in {shown}, so it never finds the skills inside {category}/.",
        f"Move each skill's folder up into {shown}, or put a link to it there.",
    )
    return _sharing(found, shared)


def _wrong_case(project: Project, origin: SkillOrigin, path: str) -> FoundSkills:
    folder = paths.parent(path)
    reason = misplaced(project, AGENT, path, paths.join(folder, SKILL_FILE))
    if reason is None:
        return FoundSkills()
    problem = near_miss_problem(path, reason)
    graph = ignored(path, Kind.SKILL, origin.scope, reason, paths.name_of(folder))
    return FoundSkills(rest=graph._replace(problems=(problem,)))


def _without_false_alarms(project: Project, found: FoundSkills) -> FoundSkills:
    """Return `found` without the faults of skills that lie too deep, but that a link brings up to the top."""
    loaded = {project.tree.resolve(skill.path): skill.path for skill in found.skills}
    nodes = []
    linked = set()
    for node in found.rest.nodes:
        loaded_as = loaded.get(project.tree.resolve(node.path))
        if loaded_as:
            linked.add(node.path)
            node = node._replace(reason=already_has(project, AGENT, loaded_as))
        nodes.append(node)
    problems = tuple(problem for problem in found.rest.problems if problem.place.path not in linked)
    return FoundSkills(found.skills, found.rest._replace(nodes=tuple(nodes), problems=problems))


# A commands folder


@cached
def read_command_folder(project: Project, origin: SkillOrigin) -> FoundSkills:
    """Return the commands of one commands folder, by name. A command is the older form of a skill."""
    contents = markdown_files(project, origin.folder)
    skill_files = {paths.parent(path): path for path in reversed(contents.files) if _is_skill_file(path)}
    # `x.md` comes before `x/SKILL.md`, and so wins their name.
    files = sorted(contents.files, key=lambda path: (locale_order(_command_name(path, origin)), _is_skill_file(path)))
    parts = [_read_command(project, origin, path, skill_files.get(paths.parent(path))) for path in files]
    return gather([*parts, FoundSkills(rest=Graph(gaps=contents.gaps(skills=True)))])


def _read_command(project: Project, origin: SkillOrigin, path: str, skill_file: str | None) -> FoundSkills:
    """Return the command at `path`, unless another file, the `skill_file` of its folder, takes its place."""
    name = _command_name(path, origin)
    if skill_file is None or skill_file == path:
        return _read_skill(project, path, name, origin)
    shown = project.display_path(skill_file)
    why = f"{shown} makes its whole folder one command, so Claude Code drops the files beside it."
    reason = Reason(Cause.SHADOWED, why, f"Move or rename {shown}.", Place(skill_file))
    # In a sub-folder they are that command's helper files.
    return _skipped(path, name, origin.scope, reason, is_fault=paths.parent(path) == origin.folder)


def _command_name(path: str, origin: SkillOrigin) -> str:
    stem = paths.parent(path) if _is_skill_file(path) else path.removesuffix(".md")
    relative_path = paths.name_of(stem) if stem == origin.folder else paths.relative(stem, origin.folder)
    name = relative_path.replace("/", ":")
    return f"{origin.plugin}:{name}" if origin.plugin else name


# A plugin


@cached
def plugin_skills(project: Project, plugin: Plugin) -> FoundSkills:
    """Return the skills of one plugin."""
    found = gather(_plugin_skills_at(project, plugin, folder) for folder in plugin.skills)
    return _without_forbidden_links(project, plugin, found)


@cached
def plugin_commands(project: Project, plugin: Plugin) -> FoundSkills:
    """Return the commands of one plugin."""
    found = gather(_plugin_commands_at(project, plugin, path) for path in plugin.commands)
    return _without_forbidden_links(project, plugin, found)


def _plugin_skills_at(project: Project, plugin: Plugin, folder: str) -> FoundSkills:
    """Return the skills in a folder that a plugin names, which may itself be one skill."""
    origin = SkillOrigin(folder, plugin.scope, plugin=plugin.prefix)
    path = paths.join(folder, SKILL_FILE)
    if not project.tree.exists(path):
        return FoundSkills() if plugin.skills == (plugin.root,) else read_skill_folder(project, origin)
    file = read_extension_file(project, path, MAX_SKILL_BYTES)
    own_name = file.text("name") if isinstance(file, ExtensionFile) else ""
    return _read_skill(project, path, _plugin_skill_name(origin, own_name or paths.name_of(folder)), origin)


def _plugin_commands_at(project: Project, plugin: Plugin, path: str) -> FoundSkills:
    origin = SkillOrigin(path, plugin.scope, is_command=True, plugin=plugin.prefix)
    if not project.tree.is_file(path):
        return read_command_folder(project, origin)
    if not path.endswith(".md"):
        return FoundSkills()
    name = f"{plugin.prefix}:{paths.name_of(path).removesuffix('.md')}"
    return _read_skill(project, path, name, origin._replace(folder=paths.parent(path)))


def _without_forbidden_links(project: Project, plugin: Plugin, found: FoundSkills) -> FoundSkills:
    parts = []
    for skill in dict.fromkeys(found.skills):
        reason = _forbidden_link(project, plugin, skill)
        parts.append(_skipped(skill.path, skill.name, plugin.scope, reason) if reason else FoundSkills((skill,)))
    return gather([*parts, FoundSkills(rest=found.rest)])


def _forbidden_link(project: Project, plugin: Plugin, skill: Skill) -> Reason | None:
    if skill.origin.is_command and passes_link(project, skill.path, skill.origin.folder):
        return PLUGIN_LINK
    if paths.is_inside(project.tree.resolve(skill.path), plugin.boundary):
        return None
    why = f"A link leads this file out of {project.display_path(plugin.boundary)}, so Claude Code skips it."
    return Reason(Cause.INVALID, why, "Copy it into the plugin.")
