"""Files that come with a body: a subagent's memory, and each `@file` of a skill, from the start folder."""

import re

from ctxtest.agents.claude.memory import PROJECT_MEMORIES, agent_memory
from ctxtest.agents.kit.adapter import Launch
from ctxtest.files.project import Project, cached
from ctxtest.graph import Kind, Node

_MAX_MENTIONS = 1000


def with_attachments(launch: Launch, node: Node) -> Node:
    """Return `node` with the files that may arrive when it is invoked."""
    if node.kind is Kind.SUBAGENT and node.body.text:
        memories = (agent_memory(launch.cwd, folder, node.name) for folder in PROJECT_MEMORIES.values())
        return node._replace(attachments=tuple(filter(launch.tree.is_file, memories)))
    if node.kind is Kind.SKILL and "@" in node.body.text:
        return node._replace(attachments=mentioned_files(launch, node.body.text))
    return node


def mentioned_files(launch: Launch, text: str) -> tuple[str, ...]:
    """Return the files that a prompt names with `@`."""
    named = (launch.machine.path_from(written, launch.cwd) for written in _mentions(launch.project, text))
    return tuple(filter(launch.tree.is_file, named))


@cached
def _mentions(project: Project, body: str) -> list[str]:
    """Return every way to read each mention. They only ever keep a guard from passing, so one too many is safe."""
    readings = []
    for quoted, bare in re.findall(r'(?<!\S)@(?:"([^"\n]{1,500})"|([^\s#]{1,500}))', body)[:_MAX_MENTIONS]:
        readings += [quoted, bare, bare.rstrip(".,:;!?)]}*`'\"")]
    return list(dict.fromkeys(filter(None, readings)))
