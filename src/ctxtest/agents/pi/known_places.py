"""The keys and subfolders of Pi that are modelled, or that send nothing.

`extensions`, `npm` and `git` are left out: they hold code, which may send anything.
"""

from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.known_places import KnownConfig, KnownFolder, KnownPlaces
from ctxtest.agents.pi.settings import load_settings, user_folder
from ctxtest.files import paths
from ctxtest.graph import Graph

INERT_KEYS = """
    $schema defaultProvider defaultModel defaultThinkingLevel modelThinkingLevels thinkingBudgets enabledModels
    hideThinkingBlock notices steeringMode followUpMode doubleEscapeAction treeFilterMode compaction branchSummary theme
    quietStartup tuiMode editorPaddingX outputPad autocompleteMaxVisible showHardwareCursor terminal images markdown
    retry enableSkillCommands collapseChangelog lastChangelogVersion warnings defaultProjectTrust prompts themes
"""
"""These neither give context, nor run a program, nor change where a request goes once the model is named."""
_SUBFOLDERS = "skills prompts themes rules sessions bin tmp"


def known_places(launch: Launch, graph: Graph) -> KnownPlaces:
    """Return the settings that apply, the user's folder and the project's `.pi`."""
    folders = [paths.parent(path) for path in graph.configs if paths.name_of(path) == "settings.json"]
    files = [load_settings(launch.project, folder) for folder in folders]
    configs = [KnownConfig(file.path, f"{INERT_KEYS} skills") for file in files if file.values]
    own = [KnownFolder(".pi", f"{_SUBFOLDERS} agent"), KnownFolder(user_folder(launch), _SUBFOLDERS)]
    return KnownPlaces(configs, own)
