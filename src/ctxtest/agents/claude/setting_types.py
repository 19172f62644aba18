"""What Claude Code accepts under the keys that decide context, and under the other common ones."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple


def mistyped_keys(data: Mapping[str, Any]) -> dict[str, str]:
    """Each known key with a value of the wrong type, and what it must be."""
    return {key: _TYPES[key].name for key, value in data.items() if key in _TYPES and not _TYPES[key].accepts(value)}


class _Type(NamedTuple):
    name: str
    accepts: Callable[[Any], bool]


def _map_of(name: str, accepts: Callable[[Any], bool]) -> _Type:
    return _Type(name, lambda value: isinstance(value, dict) and all(map(accepts, value.values())))


def _one_of(*words: str) -> _Type:
    return _Type(" or ".join(f'"{word}"' for word in words), lambda value: value in words)


def _object_with(**fields: _Type) -> _Type:
    """Each field is optional, and others are allowed."""
    name = "an object in which " + "; ".join(f"{key} is {kind.name}" for key, kind in fields.items())
    return _Type(
        name,
        lambda value: (
            isinstance(value, dict) and all(fields[key].accepts(value[key]) for key in fields if key in value)
        ),
    )


def _is_positive(value: Any) -> bool:
    return type(value) in (int, float) and value > 0


def _is_hooks(value: Any) -> bool:
    """A broken hook is dropped alone, unless it is one that could block a tool."""
    guards = (value.get(event) for event in ("PreToolUse", "PermissionRequest")) if isinstance(value, dict) else ()
    return all(groups is None or (isinstance(groups, list) and all(map(_is_hook_group, groups))) for groups in guards)


def _is_hook_group(group: Any) -> bool:
    if not isinstance(group, dict) or not isinstance(group.get("hooks"), list):
        return False
    return isinstance(group.get("matcher", ""), str) and all(map(_is_hook, group["hooks"]))


def _is_hook(hook: Any) -> bool:
    if not isinstance(hook, dict) or hook.get("type") not in tuple(_HOOK_FIELDS):
        return False
    return isinstance(hook.get(_HOOK_FIELDS[hook["type"]]), str) and _is_positive(hook.get("timeout", 1))


def _is_status_line(value: Any) -> bool:
    return isinstance(value, dict) and value.get("type") == "command" and isinstance(value.get("command"), str)


_HOOK_FIELDS = {"command": "command", "prompt": "prompt", "agent": "prompt", "http": "url", "mcp_tool": "tool"}
_PERMISSION_MODES = ("default", "manual", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions")
_STRING = _Type("a string", lambda value: isinstance(value, str))
_BOOLEAN = _Type("true or false, without quotes", lambda value: isinstance(value, bool))
_OBJECT = _Type("an object", lambda value: isinstance(value, dict))
_STRINGS = _Type("a list of strings", lambda value: isinstance(value, list) and all(map(_STRING.accepts, value)))
_LIST = _Type("a list", lambda value: isinstance(value, list))
_COUNT = _Type("a whole number above 0", lambda value: _is_positive(value) and value % 1 == 0)
_SERVERS = _Type(
    "a list of server names", lambda value: (_STRING.accepts(value) and value != "*") or _STRINGS.accepts(value)
)
_CREDITS = _object_with(commit=_STRING, pr=_STRING)
# These have no bearing on context, but a wrong value under one voids the whole file, and its exclusions with it.
_OTHER_STRINGS = (
    "advisorModel",
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "gcpAuthRefresh",
    "minimumVersion",
    "otelHeadersHelper",
    "proxyAuthHelper",
)
_OTHER_BOOLEANS = (
    "autoCompactEnabled",
    "autoDreamEnabled",
    "channelsEnabled",
    "disableSkillShellExecution",
    "fastMode",
    "fastModePerSessionOptIn",
    "prefersReducedMotion",
    "promptSuggestionEnabled",
    "showClearContextOnPlanAccept",
    "showThinkingSummaries",
    "showTurnDuration",
    "skipDangerousModePermissionPrompt",
    "skipWebFetchPreflight",
    "syntaxHighlightingDisabled",
    "terminalProgressBarEnabled",
    "terminalTitleFromRename",
    "verbose",
    "voiceEnabled",
)
_OTHER_LISTS = ("allowedHttpHookUrls", "availableModels", "httpHookAllowedEnvVars")
_OTHER_OBJECTS = ("autoMode", "fileSuggestion", "modelOverrides", "remote", "spinnerVerbs", "voice", "worktree")
_TYPES = {
    **dict.fromkeys(_OTHER_STRINGS, _STRING),
    **dict.fromkeys(_OTHER_BOOLEANS, _BOOLEAN),
    **dict.fromkeys(_OTHER_LISTS, _LIST),
    **dict.fromkeys(_OTHER_OBJECTS, _OBJECT),
    "defaultShell": _one_of("bash", "powershell"),
    "feedbackSurveyRate": _Type("a number", lambda value: type(value) in (int, float)),
    **dict.fromkeys(("$schema", "language", "plansDirectory"), _STRING),
    **dict.fromkeys(("alwaysThinkingEnabled", "includeCoAuthoredBy", "includeGitInstructions"), _BOOLEAN),
    **dict.fromkeys(("respectGitignore", "spinnerTipsEnabled"), _BOOLEAN),
    **dict.fromkeys(("enabledMcpjsonServers", "disabledMcpjsonServers"), _SERVERS),
    "attribution": _Type(_CREDITS.name, lambda value: _BOOLEAN.accepts(value) or _CREDITS.accepts(value)),
    "autoUpdatesChannel": _one_of("latest", "stable", "rc"),
    "cleanupPeriodDays": _COUNT,
    "companyAnnouncements": _STRINGS,
    "enableAllProjectMcpServers": _Type(_BOOLEAN.name, lambda value: value is None or _BOOLEAN.accepts(value)),
    "hooks": _Type(
        """hold PreToolUse and PermissionRequest hooks only in the form """
        '[{"matcher": "...", "hooks": [{"type": "command", "command": "..."}]}], with any timeout above 0',
        _is_hooks,
    ),
    "sandbox": _object_with(enabled=_BOOLEAN, excludedCommands=_STRINGS),
    "statusLine": _Type('{"type": "command", "command": "..."}', _is_status_line),
    "agent": _STRING,
    "allowManagedHooksOnly": _BOOLEAN,
    "autoMemoryDirectory": _STRING,
    "autoMemoryEnabled": _BOOLEAN,
    "claudeMd": _STRING,
    "claudeMdExcludes": _STRINGS,
    "disableAllHooks": _BOOLEAN,
    "disableBundledSkills": _BOOLEAN,
    "enabledPlugins": _map_of("an object of true or false", lambda on: _BOOLEAN.accepts(on) or _STRINGS.accepts(on)),
    "env": _OBJECT,
    "model": _STRING,
    "outputStyle": _STRING,
    "permissions": _object_with(
        allow=_LIST,
        ask=_LIST,
        deny=_LIST,
        additionalDirectories=_STRINGS,
        defaultMode=_one_of(*_PERMISSION_MODES),
        disableBypassPermissionsMode=_one_of("disable"),
    ),
    "pluginConfigs": _map_of("an object of objects", _OBJECT.accepts),
    "skillListingBudgetFraction": _Type(
        "a number above 0 and at most 1", lambda part: _is_positive(part) and part <= 1
    ),
    "skillListingMaxDescChars": _COUNT,
    "skillOverrides": _map_of(
        'an object of "on", "name-only", "user-invocable-only" or "off"',
        lambda value: value in ("on", "name-only", "user-invocable-only", "off"),
    ),
}
