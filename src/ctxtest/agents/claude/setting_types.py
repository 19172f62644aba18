"""What Claude Code accepts under the keys that decide context, and under the other common ones."""

from typing import Any

from ctxtest.formats.value_types import (
    FLAG,
    LIST,
    NULL,
    NUMBER,
    OBJECT,
    TEXT,
    TEXTS,
    Shape,
    ValueType,
    either,
    map_of,
    one_of,
    wrong_types,
)

GUARD_EVENTS = ("PreToolUse", "PermissionRequest")
"""The events whose hooks could block a tool."""
_HOOK_FIELDS = {"command": "command", "prompt": "prompt", "agent": "prompt", "http": "url", "mcp_tool": "tool"}
"""The field that each type of hook needs."""


def _is_positive(value: Any) -> bool:
    return NUMBER.accepts(value) and value > 0


def has_sound_guards(value: Any) -> bool:
    """Return False only for a broken hook that could block a tool. Any other broken hook is dropped alone."""
    if not isinstance(value, dict):
        return True
    for event in GUARD_EVENTS:
        groups = value.get(event)
        if groups is not None and not (isinstance(groups, list) and all(map(_is_hook_group, groups))):
            return False
    return True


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


def _is_attribution(value: Any) -> bool:
    return FLAG.accepts(value) or not any(wrong_types(value, {"commit": TEXT, "pr": TEXT}))


_COUNT = ValueType("a whole number above 0", lambda value: _is_positive(value) and value % 1 == 0)
_FRACTION = ValueType("a number above 0 and at most 1", lambda value: _is_positive(value) and value <= 1)
_SERVER_NAME = ValueType("a server name", lambda value: TEXT.accepts(value) and value != "*")
_SERVERS = either("a list of server names", _SERVER_NAME, TEXTS)
_HOOKS = ValueType(
    "an object whose PreToolUse and PermissionRequest hooks have the form "
    '[{"matcher": "...", "hooks": [{"type": "command", "command": "..."}]}], with any timeout above 0',
    has_sound_guards,
)
_SKILL_OVERRIDE = one_of("on", "name-only", "user-invocable-only", "off")

_CONTEXT_KEYS: Shape = {
    "agent": TEXT,
    "allowManagedHooksOnly": FLAG,
    "autoMemoryDirectory": TEXT,
    "autoMemoryEnabled": FLAG,
    "claudeMd": TEXT,
    "claudeMdExcludes": TEXTS,
    "disableAllHooks": FLAG,
    "disableBundledSkills": FLAG,
    "disabledMcpjsonServers": _SERVERS,
    "enableAllProjectMcpServers": either(FLAG.wording, FLAG, NULL),
    "enabledMcpjsonServers": _SERVERS,
    "enabledPlugins": map_of("an object of true or false", either(FLAG.wording, FLAG, TEXTS)),
    "env": OBJECT,
    "hooks": _HOOKS,
    "model": TEXT,
    "outputStyle": TEXT,
    "permissions": {
        "allow": LIST,
        "ask": LIST,
        "deny": LIST,
        "additionalDirectories": TEXTS,
        "defaultMode": one_of("default", "manual", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions"),
        "disableBypassPermissionsMode": one_of("disable"),
    },
    "pluginConfigs": map_of("an object of objects", OBJECT),
    "skillListingBudgetFraction": _FRACTION,
    "skillListingMaxDescChars": _COUNT,
    "skillOverrides": map_of('an object of "on", "name-only", "user-invocable-only" or "off"', _SKILL_OVERRIDE),
}

# These have no bearing on context, but a wrong value under one voids the whole file, and its exclusions with it.
_OTHER_STRINGS = (
    "$schema",
    "advisorModel",
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "gcpAuthRefresh",
    "language",
    "minimumVersion",
    "otelHeadersHelper",
    "plansDirectory",
    "proxyAuthHelper",
)
_OTHER_BOOLEANS = (
    "alwaysThinkingEnabled",
    "autoCompactEnabled",
    "autoDreamEnabled",
    "channelsEnabled",
    "disableSkillShellExecution",
    "fastMode",
    "fastModePerSessionOptIn",
    "includeCoAuthoredBy",
    "includeGitInstructions",
    "prefersReducedMotion",
    "promptSuggestionEnabled",
    "respectGitignore",
    "showClearContextOnPlanAccept",
    "showThinkingSummaries",
    "showTurnDuration",
    "skipDangerousModePermissionPrompt",
    "skipWebFetchPreflight",
    "spinnerTipsEnabled",
    "syntaxHighlightingDisabled",
    "terminalProgressBarEnabled",
    "terminalTitleFromRename",
    "verbose",
    "voiceEnabled",
)
_OTHER_LISTS = ("allowedHttpHookUrls", "availableModels", "httpHookAllowedEnvVars")
_OTHER_OBJECTS = ("autoMode", "fileSuggestion", "modelOverrides", "remote", "spinnerVerbs", "voice", "worktree")
_OTHER_KEYS: Shape = {
    **dict.fromkeys(_OTHER_STRINGS, TEXT),
    **dict.fromkeys(_OTHER_BOOLEANS, FLAG),
    **dict.fromkeys(_OTHER_LISTS, LIST),
    **dict.fromkeys(_OTHER_OBJECTS, OBJECT),
    "attribution": ValueType("an object in which commit and pr are strings", _is_attribution),
    "autoUpdatesChannel": one_of("latest", "stable", "rc"),
    "cleanupPeriodDays": _COUNT,
    "companyAnnouncements": TEXTS,
    "defaultShell": one_of("bash", "powershell"),
    "feedbackSurveyRate": NUMBER,
    "sandbox": {"enabled": FLAG, "excludedCommands": TEXTS},
    "statusLine": ValueType('{"type": "command", "command": "..."}', _is_status_line),
}

SETTINGS_SHAPE: Shape = {**_CONTEXT_KEYS, **_OTHER_KEYS}
