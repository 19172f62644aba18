"""Which of a project's context files a program writes, and from what. An edit to one is lost when it next runs."""

import re
from typing import NamedTuple

from ctxtest.agents import AGENTS
from ctxtest.discovery.generators import GENERATORS, RULER, SOURCE_FOLDERS, Generator, Output
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.formats.text import UTF8, decode

MAX_HEAD_BYTES = 2048
MAX_SEARCHED_BYTES = 1024 * 1024
# Only a comment or the opening of a line counts. "Do not edit generated files" is an ordinary instruction.
_SAYS_GENERATED = (
    r"(?im)^[^\w\n]*+(?:"
    r"@?generated(?: (?:by|from|with|automatically|file[.:,; ]+(?:-+ )?do not)\b|[^\w\n]*+$|[^\w\n]++do not)"
    r"|(?:auto|automatically|machine)[- ]?generated(?! (?:files|code)\b)"
    r"|code generated\b"
    r"|(?:(?:note|warning|important)[^\w\n]++)?this (?:\w++ )?(?:file|document|skill) (?:is|was|has been) "
    r"(?:auto-?|automatically |machine-)?generated"
    r"|do not (?:edit|modify)(?: this file| manually| by hand| directly|[^\w\n]*+$"
    r"|[^\w\n]++(?:auto-?)?generated(?! files))"
    r")"
)
_NAMED_SOURCE = r"(?i)\b(?:from|sources?(?: of truth| file)?(?: is)?|edit|in):?\s+[`'\"(\[]*([\w./@-]+)"
_RULER_SOURCE = r"(?m)^(?:<!-- )?Source: (\S*\.ruler/.+?)(?: -->)?\r?$"
_ROOT_RULE = r"(?m)^root:\s*true\b"
_LOCAL_RULE = r"(?m)^localRoot:\s*true\b"
_LOCAL_OUTPUTS = ("CLAUDE.local.md", ".claude/CLAUDE.local.md")
_SUBPROJECT = r"(?m)^\s+subprojectPath:\s*['\"]?([^'\"\s]+)"


class Setup(NamedTuple):
    """A generator, and the folder that it runs in."""

    generator: Generator
    folder: str

    @property
    def sources(self) -> str:
        """Return the folder of its sources."""
        return paths.join(self.folder, self.generator.folder)


class Provenance(NamedTuple):
    """Where a generated file comes from, as far as that is known."""

    sources: tuple[str, ...] = ()
    generator: Generator | None = None


def why_generated(project: Project, path: str) -> str | None:
    """Return a sentence that says which program may write `path`, or None if people do. The file need not exist."""
    shown = project.display_path(path)
    setup = setup_above(project, paths.parent(path))
    if setup and _is_agents_file(project, path):
        return f"{setup.generator.name} writes the agents' files here, so change its sources instead of {shown}."
    if project.outputs.matches(path):
        return f"The contract says that {shown} is generated, so change its source instead."
    if header_of(project, path) is not None:
        return f"{shown} says that it is generated, so change its source instead."
    return None


@cached
def provenance(project: Project, path: str, line: int | None = None) -> Provenance | None:
    """Return where a file, or one line of it, is generated from. None means that nothing shows it to be generated."""
    path = project.tree.resolve(path)  # An edit through a link reaches the real file.
    if not paths.is_inside(path, project.root) or path == project.root:
        return None
    setup = setup_above(project, paths.parent(path))
    if setup:
        if paths.is_inside(path, setup.sources):
            return None
        sources = _sources_by_layout(project, setup, path, line)
        if sources:
            return Provenance(sources, setup.generator)
    header = header_of(project, path)
    if header is not None:
        return Provenance(_sources_in_header(project, path, header))
    return Provenance() if project.outputs.matches(path) else None


@cached
def setup_above(project: Project, folder: str) -> Setup | None:
    """Return the nearest generator at or above `folder`, within the root."""
    for above in paths.upwards(folder, project.root):
        setup = _setup_in(project, above)
        if setup:
            return setup
    return None


@cached
def _setup_in(project: Project, folder: str) -> Setup | None:
    for generator in GENERATORS:
        names = (name for name in (generator.folder, generator.config) if not project.tree.surely_lacks(folder, name))
        if any(project.tree.exists(paths.join(folder, name)) for name in names):
            return Setup(generator, folder)
    return None


@cached
def header_of(project: Project, path: str) -> str | None:
    """Return the paragraph in which a file says that it is generated, or None if it does not."""
    if project.tree.is_link(path):
        return None
    head = text_of(project, path, MAX_HEAD_BYTES)
    # Each wording has one of these, and the regex is costly to compile.
    if not any(words in head.lower() for words in ("generated", "do not edit", "do not modify")):
        return None
    found = re.search(_SAYS_GENERATED, head)
    if found is None:
        return None
    return re.split(r"\n\s*\n", head[found.start() :])[0]


def may_lack_outputs(project: Project) -> bool:
    """Return whether a contract names outputs, or a generator runs at the root."""
    return bool(project.outputs.patterns) or setup_above(project, project.root) is not None


def is_source_folder(project: Project, folder: str) -> bool:
    """Return whether `folder` is, or is in, the folder of a generator's sources."""
    names = paths.relative(folder, project.root).split("/")
    if not SOURCE_FOLDERS.isdisjoint(names):
        return True
    return folder != project.root and names[0].startswith(".") and names[0] in _script_source_folders(project)


@cached
def _script_source_folders(project: Project) -> set[str]:
    """Return the hidden folders at the root that the headers of the root's instruction files name as their source."""
    names = {name for agent in AGENTS.values() for name in agent.context_names if name.endswith(".md")}
    folders = set()
    for path in (paths.join(project.root, name) for name in names):
        for source in _sources_in_header(project, path, header_of(project, path) or ""):
            folders.add(paths.relative(source, project.root).partition("/")[0])
    return {name for name in folders if name.startswith(".")}


def text_of(project: Project, path: str, limit: int = MAX_SEARCHED_BYTES) -> str:
    """Return the start of a file, or nothing if it cannot be read."""
    try:
        return decode(project.tree.read(path, limit), UTF8)
    except Unreadable:
        return ""


def _is_agents_file(project: Project, path: str) -> bool:
    from_root = f"/{paths.relative(path, project.root)}/"
    return any(f"/{name}/" in from_root for agent in AGENTS.values() for name in agent.context_names)


def _sources_in_header(project: Project, path: str, header: str) -> tuple[str, ...]:
    """Return the files and folders of the project that a header names as the place to edit."""
    sources = []
    for written in re.findall(_NAMED_SOURCE, header):
        name = written.rstrip(".-")
        if "/" not in name and "." not in name:
            continue
        for base in (project.root, paths.parent(path)):
            source = paths.normalize(paths.join(base, name))
            if source != path and paths.is_inside(source, project.root) and project.tree.exists(source):
                sources.append(source)
                break
    return tuple(dict.fromkeys(sources))


def _sources_by_layout(project: Project, setup: Setup, path: str, line: int | None) -> tuple[str, ...]:
    """Return the sources of `path`. A skill or a rule that has none is written by hand."""
    for output in setup.generator.outputs:
        if output.is_folder and paths.is_inside(path, paths.join(setup.folder, output.path)):
            return _source_of_same_name(project, setup, output, path)
    is_main_file = any(path == paths.join(setup.folder, output.path) for output in setup.generator.outputs)
    if setup.generator is RULER:
        marked = _marked_sources(project, setup, path, line)
        if marked or not is_main_file:
            return marked
        main_source = paths.join(setup.sources, "AGENTS.md")
        if not _is_unmarked_output(project, path, main_source):
            return ()
        return (main_source if project.tree.is_file(main_source) else setup.sources,)
    if is_main_file:
        return _rules_by_folder(project, setup).get(setup.folder) or (paths.join(setup.sources, "rules"),)
    if paths.relative(path, setup.folder) in _LOCAL_OUTPUTS:
        return _local_rules(project, setup)
    if paths.name_of(path) == "AGENTS.md":
        return _rules_by_folder(project, setup).get(paths.parent(path), ())
    return ()


def _is_unmarked_output(project: Project, path: str, source: str) -> bool:
    """Return whether a file that names no source is ruler's all the same. People also keep their own beside it."""
    if project.outputs.matches(path) or header_of(project, path) is not None:
        return True
    text = text_of(project, source).strip()
    return bool(text) and text in text_of(project, path)


def _source_of_same_name(project: Project, setup: Setup, output: Output, path: str) -> tuple[str, ...]:
    name = paths.relative(path, paths.join(setup.folder, output.path))
    as_markdown = re.sub(r"\.(?:(?:instructions|prompt|agent)\.md|toml)$", ".md", name)
    folder = paths.join(setup.sources, output.source)
    # rulesync keeps what it has fetched from other repositories in `.curated`.
    for source in (name, as_markdown, f".curated/{name}"):
        if project.tree.is_file(paths.join(folder, source)):
            return (paths.join(folder, source),)
    return ()


def _marked_sources(project: Project, setup: Setup, path: str, line: int | None) -> tuple[str, ...]:
    """Return the source of `line`, or all sources, by the comment that ruler puts above the text of each."""
    text = text_of(project, path)
    names = re.findall(_RULER_SOURCE, text)
    if line is not None:
        names = re.findall(_RULER_SOURCE, "\n".join(text.split("\n")[:line]))[-1:] or names
    return tuple(paths.normalize(paths.join(setup.folder, name)) for name in names)


@cached
def _rules_by_folder(project: Project, setup: Setup) -> dict[str, tuple[str, ...]]:
    """Return rulesync's rules that become the main instruction file of a folder."""
    rules: dict[str, tuple[str, ...]] = {}
    for rule, frontmatter in _frontmatter_by_rule(project, setup).items():
        subproject = re.search(_SUBPROJECT, frontmatter)
        if re.search(_ROOT_RULE, frontmatter):
            owner = setup.folder
        elif subproject:
            owner = paths.normalize(paths.join(setup.folder, subproject[1]))
        else:
            continue
        rules[owner] = (*rules.get(owner, ()), rule)
    return rules


def _local_rules(project: Project, setup: Setup) -> tuple[str, ...]:
    """Return rulesync's rules that become the personal instruction file."""
    rules = _frontmatter_by_rule(project, setup).items()
    return tuple(rule for rule, frontmatter in rules if re.search(_LOCAL_RULE, frontmatter))


@cached
def _frontmatter_by_rule(project: Project, setup: Setup) -> dict[str, str]:
    found = {}
    folders = list(filter(project.tree.is_folder, [paths.join(setup.sources, "rules")]))
    for folder in folders:  # The list grows as folders are found.
        folders += project.inventory.subfolders(folder)
        for name in sorted(project.inventory.listing(folder)):
            rule = paths.join(folder, name)
            found[rule] = text_of(project, rule, MAX_HEAD_BYTES).partition("\n---")[0]
    return found
