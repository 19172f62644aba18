"""The keys and subfolders of Gemini CLI that are modelled, or that send nothing."""

from ctxtest.agents.gemini.settings import load_settings, system_files
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.known_places import SHARED_FOLDER, SHARED_SUBFOLDERS, KnownConfig, KnownFolder, KnownPlaces
from ctxtest.files import paths
from ctxtest.graph import Graph

_KEYS = """
    $schema contextFileName context.fileName context.importFormat context.includeDirectories
    context.memoryBoundaryMarkers context.fileFiltering skills.disabled hooks hooksConfig mcpServers mcp
    extensions.disabled tools.core tools.allowed tools.exclude tools.sandbox model.name admin security privacy
    telemetry advanced ui ide output theme general.preferredEditor
"""
_SUBFOLDERS = "skills agents extensions commands hooks policies acknowledgments tmp history cache bin antigravity*"


def known_places(launch: Launch, graph: Graph) -> KnownPlaces:
    """Return the four layers of settings, and each `.gemini` and `.agents` folder."""
    settings = load_settings(launch.project, launch.cwd)
    system = [paths.parent(path) for path in system_files(launch.project, launch.cwd)]
    configs = [KnownConfig(file.path, _KEYS) for file in settings.layers.files]
    folders = [KnownFolder(path, _SUBFOLDERS) for path in (".gemini", settings.user_folder)]
    # A variable can put the system's settings in any folder, which does not make that folder the agent's own.
    folders += [KnownFolder(path, _SUBFOLDERS) for path in system if paths.name_of(path) in ("gemini-cli", "GeminiCli")]
    shared = [KnownFolder(path, SHARED_SUBFOLDERS) for path in (SHARED_FOLDER, f"{settings.home}/{SHARED_FOLDER}")]
    return KnownPlaces(configs, folders + shared)
