"""The settings that keep files out: `claudeMdExcludes`, and `Read` rules under `permissions.deny`."""

import re
from collections.abc import Callable

from ctxtest.agents.claude import reasons
from ctxtest.agents.claude.settings import Setting, Settings
from ctxtest.agents.kit.adapter import Launch
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.formats.braces import PatternTooLarge
from ctxtest.formats.gitignore import gitignore_matcher
from ctxtest.formats.shell_globs import shell_matcher
from ctxtest.graph import Reason, Scope


class Screen:
    def __init__(self, launch: Launch, settings: Settings) -> None:
        self._project = launch.project
        self._excludes = settings.strings("claudeMdExcludes")
        # A `!` rule lifts only the rules of its own file.
        self._denials: dict[tuple[str, str], list[tuple[str, Setting]]] = {}
        for rule in settings.strings("permissions", "deny"):
            if found := re.fullmatch(r"(?s)Read(?:\((.*)\))?", rule.value):
                base, pattern = _base_and_pattern(launch, rule, found[1])
                self._denials.setdefault((base, rule.layer.path), []).append((pattern, rule))

    def exclusion(self, *names: str) -> Reason | None:
        """Why the file that has these names is excluded."""
        for exclude in self._excludes:
            if any(_excludes(self._project, exclude.value, name) for name in names):
                return reasons.filtered(self._project, "claudeMdExcludes", exclude.value, exclude.place)
        return None

    def denial(self, path: str) -> Reason | None:
        for (base, _), rules in self._denials.items():
            patterns = tuple(pattern for pattern, _ in rules)
            for name in (path, self._project.tree.resolve(path)):
                if (index := _denying(self._project, patterns, base, name)) is not None:
                    rule = rules[index][1]
                    return reasons.filtered(self._project, "permissions.deny", rule.value, rule.place)
        return None


@cached
def exclude_matcher(project: Project, pattern: str) -> Callable[[str], bool]:
    """Raises PatternTooLarge."""
    # Claude Code's matcher takes the `!` of `[!x]` for a member, and lets `**.md` cross folders.
    glob = re.sub(r"^\*\*(?=(?:\.\w+)+$)", "**/*", pattern.replace("\\", "/").replace("[!", "[\\!"))
    if glob.startswith("!") and not glob.startswith("!("):
        matches = shell_matcher(glob[1:])
        return lambda path: not matches(path)
    matchers = [shell_matcher(spelling) for spelling in {glob, _with_folder_resolved(project, glob)}]
    return lambda path: any(matches(path) for matches in matchers)


@cached
def _excludes(project: Project, pattern: str, path: str) -> bool:
    try:
        return exclude_matcher(project, pattern)(path)
    except PatternTooLarge:  # `setting_problems` reports it, with a gap.
        return False


def _with_folder_resolved(project: Project, glob: str) -> str:
    if not paths.is_absolute(glob):
        return glob
    folder = paths.parent(re.split(r"[*?{\[]", glob, maxsplit=1)[0])
    return project.tree.resolve(folder) + glob[len(folder) :] if project.tree.is_folder(folder) else glob


def _base_and_pattern(launch: Launch, rule: Setting, written: str | None) -> tuple[str, str]:
    if written in (None, "", "*"):
        return "/", "*"
    sign, written = ("!", written[1:]) if written and written[0] == "!" else ("", written or "")
    if written.startswith("//"):
        base, pattern = "/", written[1:]
    elif written.startswith("~/"):
        base, pattern = launch.machine.home, written[1:]
    elif written.startswith("/"):
        is_user = rule.layer.scope is Scope.USER
        base, pattern = paths.parent(rule.layer.path) if is_user else launch.cwd, written
    else:
        base, pattern = launch.cwd, written.removeprefix("./")
    return base, sign + (pattern.removesuffix("/**") or "**")


@cached
def _denying(project: Project, patterns: tuple[str, ...], base: str, path: str) -> int | None:
    """Which of the patterns denies `path`."""
    if path == base or not paths.is_inside(path, base):
        return None
    route = paths.relative(path, base)
    if not _deny_matcher(project, patterns)(route):
        return None
    return next((at for at, pattern in enumerate(patterns) if _deny_matcher(project, (pattern,))(route)), 0)


@cached
def _deny_matcher(project: Project, patterns: tuple[str, ...]) -> Callable[[str], bool]:
    return gitignore_matcher(patterns, ignore_case=True, negated_classes=False)
