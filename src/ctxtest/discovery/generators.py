"""The layouts of the programs that write agents' files from sources of their own. We never run one."""

from typing import NamedTuple


class Output(NamedTuple):
    """A file, or a folder of files, that a generator can write. Paths are from the folder that it runs in."""

    path: str
    source: str
    """The folder of its sources, inside the generator's own."""
    targets: tuple[str, ...] = ()
    """The names in the generator's config that are sure to turn it on, if it has sources."""

    @property
    def is_folder(self) -> bool:
        """Return whether each file in it has a source of the same name."""
        return not self.path.endswith(".md")


class Generator(NamedTuple):
    """One such program."""

    name: str
    command: str
    folder: str
    """Where its sources are."""
    config: str
    outputs: tuple[Output, ...]
    """Those for the agents that we model. The agents' configs are left out, since it keeps what people put there."""


RULER = Generator(
    name="ruler",
    command="ruler apply",
    folder=".ruler",
    config=".ruler/ruler.toml",
    outputs=(
        Output("AGENTS.md", ""),
        Output("CLAUDE.md", ""),
        Output(".github/copilot-instructions.md", ""),  # Early releases wrote these two.
        Output("GEMINI.md", ""),
        Output(".agents/skills", "skills"),
        Output(".claude/skills", "skills"),
        Output(".codex/skills", "skills"),
        Output(".gemini/skills", "skills"),
        Output(".opencode/skills", "skills"),
        Output(".claude/agents", "agents"),
        Output(".codex/agents", "agents"),
        Output(".github/agents", "agents"),
    ),
)
RULESYNC = Generator(
    name="rulesync",
    command="rulesync generate",
    folder=".rulesync",
    config="rulesync.jsonc",
    outputs=(
        Output("AGENTS.md", "rules", ("agentsmd", "codexcli", "opencode")),
        Output("CLAUDE.md", "rules", ("claudecode",)),
        Output("GEMINI.md", "rules", ("geminicli",)),
        Output(".github/copilot-instructions.md", "rules", ("copilot", "copilotcli")),
        Output(".claude/CLAUDE.md", "rules"),
        Output(".agents/memories", "rules"),
        Output(".claude/memories", "rules"),
        Output(".claude/rules", "rules"),
        Output(".codex/memories", "rules"),
        Output(".gemini/memories", "rules"),
        Output(".github/instructions", "rules"),
        Output(".opencode/memories", "rules"),
        Output(".agents/skills", "skills", ("codexcli", "agentsskills")),
        Output(".claude/skills", "skills", ("claudecode",)),
        Output(".codex/skills", "skills"),
        Output(".gemini/skills", "skills", ("geminicli",)),
        Output(".github/skills", "skills", ("copilot", "copilotcli")),
        Output(".opencode/skill", "skills"),
        Output(".opencode/skills", "skills", ("opencode",)),
        Output(".claude/agents", "subagents", ("claudecode",)),
        Output(".codex/agents", "subagents"),
        Output(".gemini/agents", "subagents"),
        Output(".github/agents", "subagents", ("copilot", "copilotcli")),
        Output(".opencode/agent", "subagents"),
        Output(".opencode/agents", "subagents", ("opencode",)),
        Output(".claude/commands", "commands", ("claudecode",)),
        Output(".gemini/commands", "commands"),
        Output(".github/prompts", "commands"),
        Output(".opencode/command", "commands"),
        Output(".opencode/commands", "commands"),
    ),
)
GENERATORS = (RULESYNC, RULER)
SOURCE_FOLDERS = frozenset(generator.folder for generator in GENERATORS)
