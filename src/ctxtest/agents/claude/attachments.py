"""Files that come with a body: a subagent's memory, and each `@file` of a skill, from the start folder."""

import re

from ctxtest.agents.claude.memory import PROJECT_MEMORIES, agent_memory
from ctxtest.agents.kit.adapter import Launch
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.graph import Kind, Node

_MOST_MENTIONS = 1000


def with_attachments(launch: Launch, node: Node) -> Node:
    if node.kind is Kind.SUBAGENT and node.body.text:
        memories = (agent_memory(launch.cwd, folder, node.name) for folder in PROJECT_MEMORIES.values())
        return node._replace(attachments=tuple(filter(launch.tree.is_file, memories)))
    if node.kind is not Kind.SKILL or "@" not in node.body.text:
        return node
    return node._replace(attachments=mentioned_files(launch, node.body.text))


def mentioned_files(launch: Launch, text: str) -> tuple[str, ...]:
    written = map(launch.machine.expand_home, _mentions(launch.project, text))
    named = (paths.normalize(paths.join(launch.cwd, spelling)) for spelling in written)
    return tuple(filter(launch.tree.is_file, named))


@cached
def _mentions(project: Project, body: str) -> list[str]:
    """Every way to read them. They only ever keep a guard from passing, so one too many is the safe side."""
    found = re.findall(r'(?<!\S)@(?:"([^"\n]{1,500})"|([^\s#]{1,500}))', body)[:_MOST_MENTIONS]
    return list(
        dict.fromkeys(each for quoted, bare in found for each in (quoted, bare, bare.rstrip(".,:;!?)]}*`'\"")) if each)
    )
