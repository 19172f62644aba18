"""What a subagent gets, and what is left after compaction. Imported only when such a moment is asked about."""

from collections.abc import Sequence

from ctxtest.agents.claude import extensions
from ctxtest.agents.claude.agents_md import AGENTS_MD_NAMES
from ctxtest.agents.claude.attachments import mentioned_files
from ctxtest.agents.claude.chosen_subagent import ChosenSubagent, choose_subagent
from ctxtest.agents.claude.import_walk import Session
from ctxtest.agents.claude.instructions import StartUp
from ctxtest.agents.claude.memory import load_agent_memory
from ctxtest.agents.claude.on_read import after_reads, all_reachable
from ctxtest.agents.claude.preloads import Preloads
from ctxtest.agents.claude.setting_text import attribution
from ctxtest.agents.claude.settings import Settings
from ctxtest.agents.claude.skill_budget import read_policy
from ctxtest.agents.claude.skills import StartingSkills, skills_after_reads, skills_within_reach, starting_skills
from ctxtest.agents.claude.sources import Source, to_graph
from ctxtest.agents.claude.subagent_faults import body_imports
from ctxtest.agents.claude.subagent_fields import names_in
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.nodes import combine, switched_off, withheld
from ctxtest.files import paths
from ctxtest.graph import Cause, Gap, Graph, Kind, Node, Omission, Reason, Scope, State

_ARRIVING = (State.SENT, State.CONDITIONAL, State.MANUAL, State.UNREADABLE)
_HOW_TO_LAST = "To make it last, move the text to the start folder's CLAUDE.md, or to a rule without `paths`."
_AMONG_FIVE_NEWEST = Reason(
    Cause.TOUCHED,
    "Only a read adds it. After compaction it returns only if it, or the file that was read, is among the five files "
    "in play that were modified last. Otherwise it waits for the next read.",
    _HOW_TO_LAST,
)
_UNTIL_NEXT_READ = Reason(
    Cause.EXCLUDED, "After compaction a nested AGENTS.md is gone until the next read.", _HOW_TO_LAST
)
_ONLY_IN_SUMMARY = Reason(
    Cause.EXCLUDED, "It was part of the first prompt, which compaction replaces with a summary.", _HOW_TO_LAST
)
_PRELOAD_LOST = Reason(
    Cause.EXCLUDED,
    "A subagent loses its preloaded skills when it is compacted.",
    "To make it last, move the text into the subagent's body.",
)
_MAIN_CONVERSATION_ONLY = Reason(
    Cause.EXCLUDED,
    "Claude Code gives a subagent no output style, no `language`, no list of subagents and nothing of the main agent.",
    "Move the text to CLAUDE.md, or into the subagent's body.",
)
_FRONTMATTER = Reason(Cause.STRIPPED, "Claude Code sends only the body of this file.", "Move the text there.")


def discover(session: Session, start: StartUp, main_extensions: Graph) -> tuple[list[Source], Graph]:
    """Return the instructions and the extensions at `launch.moment`, given the main conversation's extensions."""
    launch, settings = session.launch, session.settings
    subagent = _subagent_of(launch, settings, main_extensions)
    at_start = [_for_subagent(source, subagent) for source in start.sources]
    later = after_reads(session, start, at_start) if launch.touching else []
    sources = at_start + _from_reads(launch, subagent, later)
    if subagent.shares_conversation:
        graph = _without_first_prompt(main_extensions) if launch.moment.compacted else main_extensions
    else:
        graph = _subagent_extensions(launch, settings, subagent, main_extensions)
    return sources, combine([subagent.obstacles, graph])


def reach(
    session: Session, start: StartUp, main_extensions: Graph, folders: Sequence[str]
) -> tuple[list[Source], Graph]:
    """Return the instructions and the skills that some read could add at `launch.moment`."""
    launch, settings = session.launch, session.settings
    subagent = _subagent_of(launch, settings, main_extensions)
    at_start = [_for_subagent(source, subagent) for source in start.sources]
    sources = _from_reads(launch, subagent, all_reachable(session, start, folders, at_start))
    if subagent.shares_conversation:
        return sources, extensions.reach(launch, settings, folders)
    skills = skills_within_reach(launch, settings, _starting_skills(launch, settings), folders)
    return sources, _listed_for(subagent, skills, is_from_reads=True)


def _subagent_of(launch: Launch, settings: Settings, main_extensions: Graph) -> ChosenSubagent:
    return choose_subagent(launch, settings, main_extensions, extensions.why_no_agent_tool(launch, settings))


# Instructions


def _for_subagent(source: Source, subagent: ChosenSubagent) -> Source:
    """Return a source of the parent's start as the subagent has it."""
    node = source.node
    is_spared = subagent.keeps_managed and node.scope is Scope.MANAGED
    is_held_back = node.state in _ARRIVING or node.reason.cause is Cause.NEEDS_APPROVAL
    if subagent.no_instructions and is_held_back and not is_spared:
        return source.withheld(subagent.no_instructions)
    return source


def _from_reads(launch: Launch, subagent: ChosenSubagent, sources: list[Source]) -> list[Source]:
    """Return what reads add, as far as the subagent can read and compaction leaves it."""
    if not subagent.tools.has("Read"):
        sources = [_without_read_tool(source, subagent) if source.could_arrive else source for source in sources]
    return _after_compaction(sources) if launch.moment.compacted else sources


def _without_read_tool(source: Source, subagent: ChosenSubagent) -> Source:
    reason = subagent.lacks("Read", "its reads add nothing")
    if not subagent.tools.has("Bash") and not subagent.tools.has("Write"):
        return source.withheld(reason)
    why = f"`{subagent.name}` lacks the Read tool, so this arrives only after a write or a plain `cat` of one file."
    return source.with_reason(reason._replace(why=why), State.CONDITIONAL)


def _after_compaction(sources: list[Source]) -> list[Source]:
    """Return what reads added as it is after compaction. An import goes with the file that imports it."""
    gone: set[str] = set()
    left = []
    for source in sources:
        node = source.node
        if node.imported_by:
            is_gone = node.imported_by.path in gone
        else:
            is_gone = node.kind is Kind.INSTRUCTION and paths.name_of(node.path) in AGENTS_MD_NAMES
        if not source.could_arrive:
            left.append(source)
        elif is_gone:
            gone.update((node.path, source.real))
            left.append(source.withheld(_UNTIL_NEXT_READ))
        else:
            left.append(source.with_reason(_AMONG_FIVE_NEWEST, State.CONDITIONAL))
    return left


# Extensions


def _without_first_prompt(graph: Graph) -> Graph:
    """Return the main conversation's extensions without the main agent's `initialPrompt`."""
    nodes = []
    for node in graph.nodes:
        is_first_prompt = node.kind is Kind.CONFIG_TEXT and not node.is_mention
        nodes.append(withheld(node, _ONLY_IN_SUMMARY) if is_first_prompt else node)
    return graph._replace(nodes=tuple(nodes))


def _subagent_extensions(launch: Launch, settings: Settings, subagent: ChosenSubagent, main: Graph) -> Graph:
    """Return what a subagent gets beside instruction files, in the order sent, and then what only its parent gets."""
    skills = _starting_skills(launch, settings)
    later_skills = skills_after_reads(launch, settings, skills, extensions.skill_reads(launch, settings))
    preloaded = _preloaded(subagent, skills)
    commit_lines = attribution(launch.project, settings)
    if not subagent.tools.has("Bash"):
        commit_lines = switched_off(commit_lines, subagent.lacks("Bash", "it gets no attribution"))
    own = combine(
        [
            _forked_body(launch, subagent),
            switched_off(preloaded, _PRELOAD_LOST) if launch.moment.compacted else preloaded,
            commit_lines,
            _listed_for(subagent, skills.graph),
            _system_prompt(launch, settings, subagent),
            _listed_for(subagent, later_skills, is_from_reads=True),
        ]
    )
    own_files = {node.path for node in own.nodes}
    parents = [
        withheld(node, _MAIN_CONVERSATION_ONLY) if node.state in _ARRIVING else node
        for node in main.nodes
        if node.kind is not Kind.SKILL and (node.path not in own_files or node.is_mention)
    ]
    return main._replace(nodes=(*own.nodes, *parents), gaps=tuple(dict.fromkeys((*own.gaps, *main.gaps))))


def _starting_skills(launch: Launch, settings: Settings) -> StartingSkills:
    """Return the skills as a subagent finds them, whether or not the main agent may use them."""
    plugins, _ = extensions.plugins_of(launch, settings)
    return starting_skills(launch, settings, plugins, read_policy(launch.project, settings, None))


def _listed_for(subagent: ChosenSubagent, skills: Graph, *, is_from_reads: bool = False) -> Graph:
    """Return the skills as a subagent has them. Nobody can type a command there, so none is MANUAL."""
    missing = None
    if not subagent.tools.has("Skill"):
        missing = subagent.lacks("Skill", "it gets no list of skills")
    elif is_from_reads and not subagent.tools.has("Read"):
        missing = subagent.lacks("Read", "no read adds to its list of skills")
    nodes = []
    for node in skills.nodes:
        if node.state is State.MANUAL:
            node = withheld(node, node.reason)
        elif missing and node.state in _ARRIVING:
            node = withheld(node, missing)
        nodes.append(node)
    return skills._replace(nodes=tuple(nodes))


def _sent_body(node: Node, kind: Kind, reason: Reason) -> Node:
    """Return the node of a skill's or a subagent's body when that is sent."""
    first_line = node.body.line_at(0)
    omissions = (Omission(1, first_line - 1, _FRONTMATTER),) if first_line > 1 else ()
    return Node(node.path, kind, node.scope, State.SENT, reason, node.body, omissions)


def _preloaded(subagent: ChosenSubagent, skills: StartingSkills) -> Graph:
    """Return the bodies of the skills under `skills`. They count as imports, since a skill's node is its listing."""
    if subagent.file is None:
        return Graph()
    preloads = Preloads(skills.listing, skills.waiting)
    place = subagent.file.place("skills")
    reason = Reason(Cause.IMPORTED, f"`{subagent.name}` preloads it.", place=place)
    nodes = {}
    for name in names_in(subagent.file, "skills"):
        skill, obstacle = preloads.find(name, subagent.name)
        if skill:
            node = _sent_body(skill.node, Kind.IMPORT, reason)._replace(imported_by=place)
            nodes[skill.path] = withheld(node, obstacle) if obstacle else node
    return Graph(tuple(nodes.values()))


def _system_prompt(launch: Launch, settings: Settings, subagent: ChosenSubagent) -> Graph:
    """Return a custom subagent's body and memory, and the files that its body names to no effect."""
    file, listed = subagent.file, subagent.node
    if listed is None or file is None:
        return Graph()
    reason = Reason(Cause.CONFIGURED, f"It is the system prompt of the subagent `{subagent.name}`.")
    body = _sent_body(listed, Kind.SUBAGENT, reason)._replace(name=listed.name)
    memory = load_agent_memory(launch, settings, listed.name, file.fields.values.get("memory"))
    unexpanded = tuple(
        Node(target, Kind.IMPORT, listed.scope, State.IGNORED, why_not, imported_by=why_not.place)
        for target, why_not in body_imports(launch.project, file).items()
    )
    return combine([Graph((body,)), to_graph(memory), Graph(unexpanded)])


def _forked_body(launch: Launch, subagent: ChosenSubagent) -> Graph:
    """Return the body of the forked skill that starts the subagent, if one does."""
    skill = subagent.forked_skill
    if skill is None:
        return Graph()
    node = _sent_body(skill, Kind.IMPORT, Reason(Cause.CONFIGURED, "It is the task of the subagent that it starts."))
    if launch.moment.compacted:
        why = "Whether a forked skill's body outlasts the compaction of its subagent has not been recorded."
        node = node._replace(state=State.CONDITIONAL, reason=Reason(Cause.CONFIGURED, why, _PRELOAD_LOST.fix))
    if not mentioned_files(launch, skill.body.text):
        return Graph((node,))
    why = f"The skill `{skill.name}` names files with `@`, and whether its subagent gets them has not been recorded."
    return Graph(
        (node,), gaps=(Gap(Reason(Cause.UNREADABLE, why, "Move their text into the skill."), instructions=True),)
    )
