"""The keys and subfolders of Codex that are modelled, or that send nothing."""

from ctxtest.agents.codex.config import base_config
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.known_places import SHARED_FOLDER, SHARED_SUBFOLDERS, KnownConfig, KnownFolder, KnownPlaces
from ctxtest.graph import Graph

# Not `features`, whose hints for subagents are sent, nor `sandbox_workspace_write`, whose roots are.
_KEYS = """
    instructions developer_instructions additional_developer_instructions model_instructions_file project_doc_*
    project_root_markers projects profile profiles plugins marketplaces hooks mcp_servers
    skills.config skills.bundled agents.*.description agents.*.config_file agents.*.nickname_candidates
    model review_model model_provider model_providers model_reasoning_* model_verbosity service_tier *_base_url
    approval_policy sandbox_mode permissions default_permissions allowed_* web_search
    shell_environment_policy notify otel analytics feedback history tui notice file_opener log_dir sqlite_home
    forced_* *_credentials_store experimental_instructions_file user_instructions base_instructions compact_prompt
"""
_SUBFOLDERS = """
    skills agents rules plugins memories hooks prompts environments worktrees
    sessions archived_sessions shell_snapshots log logs sqlite tmp .tmp cache packages bin vendor_imports
    generated_images .sandbox*
"""


def known_places(launch: Launch, graph: Graph) -> KnownPlaces:
    """Return the layers of config that apply, and each `.codex` and `.agents` folder."""
    base = base_config(launch.project, launch.cwd)
    configs = [
        KnownConfig(path, _KEYS) for path in graph.configs if path.endswith(("config.toml", "requirements.toml"))
    ]
    folders = [KnownFolder(path, _SUBFOLDERS) for path in (".codex", base.home, base.system_folder)]
    shared = [
        KnownFolder(path, SHARED_SUBFOLDERS) for path in (SHARED_FOLDER, f"{launch.machine.home}/{SHARED_FOLDER}")
    ]
    return KnownPlaces(configs, folders + shared)
