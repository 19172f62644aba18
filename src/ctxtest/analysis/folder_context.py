"""What one folder gives one agent: the instructions and skills that it adds to those of the folders above."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import chain

from ctxtest.agents import AGENTS, adapter_for
from ctxtest.agents.kit.skills import SKILL_FILE
from ctxtest.analysis.problems import broken_folder_links, linked_as_text
from ctxtest.discovery.authored import authored_text
from ctxtest.discovery.comparing import content_lines
from ctxtest.discovery.scenarios import StartConditions, under_each_answer
from ctxtest.discovery.view import is_projects
from ctxtest.files import paths
from ctxtest.files.project import Project, cached, cached_map
from ctxtest.graph import Cause, Kind, Node, State

_SKILL_KINDS = frozenset({Kind.SKILL})
_TEXT_KINDS = frozenset(Kind) - _SKILL_KINDS
_FILE_KINDS = (Kind.INSTRUCTION, Kind.RULE, Kind.IMPORT)
_FRONTMATTER = re.compile(r"\A\ufeff?---[ \t]*\r?\n(?:.*?\n)??---[ \t]*(?:\r?\n|\Z)", re.DOTALL)
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)
_NO_FAULT = (Cause.EMPTY, Cause.NEEDS_TOUCH, Cause.NOT_SEARCHED)
"""The reasons for which a file gives nothing, though nothing is wrong with it and nobody turned it off."""


class FolderContext:
    """What an agent considers when it starts in a folder, under any of the unstated answers."""

    def __init__(self, project: Project, agent: str, conditions: StartConditions) -> None:
        self.project = project
        self.agent = AGENTS[agent]
        self.folder = conditions.cwd
        self._graphs = list(under_each_answer(project, [agent], conditions, lambda scenario: scenario.graph).values())
        self._nodes = [node for graph in self._graphs for node in graph.nodes if not node.is_mention]

    @cached_property
    def _skills(self) -> list[Node]:
        return self._of_the_project(_SKILL_KINDS)

    @cached_property
    def _texts(self) -> list[Node]:
        return self._of_the_project(_TEXT_KINDS)

    def _of_the_project(self, kinds: Collection[Kind]) -> list[Node]:
        """Return the project's nodes of these kinds, each once."""
        nodes = dict.fromkeys([node for node in self._nodes if node.kind in kinds])
        return [node for node in nodes if is_projects(self.project, node)]

    # What the folder gives.

    @cached_property
    def own_files(self) -> list[Node]:
        """The folder's instruction files and rules, with their imports, whether or not they arrive."""
        own: dict[str, list[Node]] = {}
        main_file, inside = self.main_file, paths.join(self.folder, "")
        candidates = [node for node in self._nodes if node.imported_by or node.path.startswith(inside)]
        for node in dict.fromkeys(candidates):
            # A file above may import the folder's own file before the agent finds it by itself.
            is_own = not node.imported_by or node.imported_by.path in own or node.path == main_file
            if is_own and node.kind in _FILE_KINDS and is_projects(self.project, node):
                own.setdefault(node.path, []).append(node)
        return [node for nodes in own.values() for node in nodes]

    @property
    def main_file(self) -> str:
        """The place of the agent's usual instruction file in this folder."""
        return paths.join(self.folder, self.agent.instruction_file)

    @cached_property
    def given_files(self) -> list[Node]:
        """The folder's files that say something, and that arrive at the start or with their scope."""
        arriving = (node for node in self.own_files if node.state is State.SENT or is_scoped_rule(node))
        return [node for node in arriving if statements_of(self.project, node)]

    @cached_property
    def given_skills(self) -> list[Node]:
        """The folder's skills that the agent lists, at the start or after a read. Commands are left out."""
        return [
            node
            for node in self._skills
            if (node.state is State.SENT or node.reason.cause is Cause.NEEDS_TOUCH)
            and paths.name_of(node.path) == SKILL_FILE
            and paths.is_inside(node.path, self.folder)
        ]

    # What the agent has, or loses for a reason that another finding or a setting gives.

    @cached_property
    def is_unknown_for_instructions(self) -> bool:
        """Whether the agent does not start, or we lack evidence that could add instructions."""
        return any(graph.refusal or any(gap.instructions for gap in graph.gaps) for graph in self._graphs)

    @property
    def is_unknown_for_skills(self) -> bool:
        """Whether the agent does not start, or we lack evidence that could add skills."""
        return any(graph.refusal or any(gap.skills for gap in graph.gaps) for graph in self._graphs)

    @cached_property
    def considered_files(self) -> set[str]:
        """The real paths of the files that arrive, or whose loss has a reason of its own."""
        return self._real_paths(self._nodes)

    def considers(self, real: str) -> bool:
        """Return whether a real path is one of `considered_files`. Those of the folder itself are asked about most."""
        return real in self._own_considered_files or real in self.considered_files

    @cached_property
    def _own_considered_files(self) -> set[str]:
        return self._real_paths(self.own_files)

    def _real_paths(self, nodes: list[Node]) -> set[str]:
        return {self.project.tree.resolve(node.path) for node in nodes if _is_accounted_for(node)}

    def has_instructions(self) -> bool:
        """Return whether the folder has instructions for the agent, even if a fault or a setting keeps them out."""
        for node in self.own_files:
            if is_personal_name(node.path) or is_scoped_rule(node) or node.reason.cause in _NO_FAULT:
                continue
            if node.state is not State.SENT or _COMMENT.sub("", node.text.text).strip():
                return True
        return False

    def gets_all_of(self, statements: Iterable[str]) -> bool:
        """Return whether each of the statements reaches the agent from the project's files."""
        return self._statements.issuperset(statements)

    def is_told_of(self, path: str) -> bool:
        """Return whether the agent's instructions name a file or a folder, so that the model can go and read it."""
        return self.project.display_path(path) in self._whole_text

    def has_as_skill(self, rule: Node) -> bool:
        """Return whether the skills that the agent lists hold all that a rule says, as where a team converts them."""
        return self._skill_statements.issuperset(statements_of(self.project, rule))

    @cached_property
    def _skill_statements(self) -> set[str]:
        listed = (node for node in self._skills if node.state is State.SENT)
        return {line for node in listed for line in _statements_in(self.project, node.body.text)}

    @cached_property
    def _whole_text(self) -> str:
        return "\n".join(node.text.text for node in self._texts if node.state is State.SENT)

    @cached_property
    def _statements(self) -> set[str]:
        return set(chain.from_iterable(cached_map(self.project, _arriving_statements, self._nodes)))

    @cached_property
    def skill_names(self) -> set[str]:
        """All names of the project's skills that the agent considers, listed or not."""
        return {name for node in self._skills if _is_accounted_for(node) for name in names_of_skill(node)}

    @cached_property
    def faulty_paths(self) -> set[str]:
        """The broken links and the near misses among the agent's own files here. Each has a finding."""
        project = self.project
        faulty = {problem.place.path for problem in broken_folder_links(project, self.folder, self.agent.id)}
        faulty.update(node.path for node in self._skills if node.reason.cause is Cause.DANGLING_LINK)
        faulty.update(node.path for node in self._skills if linked_as_text(project, node.path))
        faulty.update(path for path in self._files_nearby() if self.is_near_miss(path))
        return faulty

    def is_near_miss(self, path: str) -> bool:
        """Return whether `path` looks meant for the agent, which never reads it."""
        reason = adapter_for(self.agent.id).near_miss(self.project, path)
        return reason is not None and not self.project.inventory.is_ignored(path)

    def _files_nearby(self) -> Iterator[str]:
        """Yield the entries of the folder, of the agent's folders in it, and of the skills in those."""
        listing = self.project.inventory.listing
        folders = [self.folder, *(paths.join(self.folder, name) for name in self.agent.own_folders)]
        for name in self.agent.skill_folders:
            skills = paths.join(self.folder, name)
            folders += [skills, *(paths.join(skills, entry) for entry in listing(skills))]
        for folder in folders:
            yield from (paths.join(folder, name) for name in listing(folder))


folder_context = cached(FolderContext)


def _is_accounted_for(node: Node) -> bool:
    return node.reason.cause is not Cause.NOT_SEARCHED


def _arriving_statements(project: Project, node: Node) -> tuple[str, ...]:
    """Return the statements of a node of the project's instructions that may arrive, and none for any other."""
    if node.kind is Kind.SKILL or not is_projects(project, node) or not _may_arrive(node):
        return ()
    return statements_of(project, node)


def _may_arrive(node: Node) -> bool:
    return node.state is State.SENT or is_scoped_rule(node) or node.reason.cause is Cause.UNDOCUMENTED


def is_scoped_rule(node: Node) -> bool:
    """Return whether `node` is a rule that waits for a matching file."""
    if node.is_undocumented:
        return False
    return node.kind is Kind.RULE and (node.reason.cause is Cause.NEEDS_TOUCH or node.state is State.CONDITIONAL)


def is_personal_name(path: str) -> bool:
    """Return whether the file's name marks it as one person's, whether or not Git ignores it."""
    return ".local." in paths.name_of(path)


def names_of_skill(node: Node) -> set[str]:
    """Return the names that a skill may go by: agents take its folder's or its own, and a plugin adds a prefix."""
    file_name = paths.name_of(node.path)
    is_skill_file = file_name.lower() == SKILL_FILE.lower()
    name_on_disk = paths.name_of(paths.parent(node.path)) if is_skill_file else file_name.removesuffix(".md")
    return {node.name, node.name.rpartition(":")[2], *node.aliases, name_on_disk} - {""}


def statements_of(project: Project, node: Node) -> tuple[str, ...]:
    """Return the lines of a file that tell the model something."""
    return _statements_in(project, node.text.text or authored_text(project, node.path).text)


@cached
def _statements_in(project: Project, text: str) -> tuple[str, ...]:
    """Return the lines of `text` except what differs between one tool's copy and another's.

    That is frontmatter, comments, imports and, where there are other lines, headings.
    """
    lines = content_lines(project, _COMMENT.sub("", _FRONTMATTER.sub("", text)))
    return tuple(line for line in lines if not line.startswith("#")) or lines
