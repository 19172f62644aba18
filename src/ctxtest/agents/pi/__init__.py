"""Pi. It settles all of its context at the start, and has no imports and no rules. A project's skills need trust."""

from ctxtest.agents.kit.adapter import Agent, PeopleOnlyMark

AGENT = Agent(
    id="pi",
    title="Pi",
    checked_version="1.10.0",
    instruction_file="AGENTS.md",
    skill_folders=(".agents/skills", ".pi/skills"),
    context_names=("AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD", ".pi", ".agents/skills"),
    own_folders=(".pi",),
    own_names=(".pi",),
    people_only_mark=PeopleOnlyMark("disable-model-invocation", True, is_the_only_way=True),
    privileged_settings=("packages", "extensions", "shellPath", "shellCommandPrefix", "npmCommand", "httpProxy"),
)
