"""The settings that keep files out: `claudeMdExcludes`, and `Read` rules under `permissions.deny`."""

import re
from collections.abc import Callable

from ctxtest.agents.claude.settings import Setting, Settings
from ctxtest.agents.kit.adapter import Launch
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.formats.braces import PatternTooLarge
from ctxtest.formats.gitignore import gitignore_matcher
from ctxtest.graph import Cause, Reason, Scope
from ctxtest.wording import located, shorten


class Screen:
    """The exclusions and denials of one launch."""

    def __init__(self, launch: Launch, settings: Settings) -> None:
        self._project = launch.project
        self._excludes = settings.strings("claudeMdExcludes")
        # By base folder and settings file, because a `!` rule lifts only the rules of its own file.
        self._denials: dict[tuple[str, str], list[tuple[str, Setting]]] = {}
        for rule in settings.strings("permissions", "deny"):
            found = re.fullmatch(r"(?s)Read(?:\((.*)\))?", rule.value)
            if found:
                base, pattern = _base_and_pattern(launch, rule, found[1] or "")
                self._denials.setdefault((base, rule.layer.path), []).append((pattern, rule))
        self.is_empty = not self._excludes and not self._denials

    def exclusion(self, *names: str) -> Reason | None:
        """Return why the file that has these paths is excluded, or None."""
        for exclude in self._excludes:
            if any(_excludes(self._project, exclude.value, name) for name in names):
                return self._matched("claudeMdExcludes", exclude)
        return None

    def denial(self, path: str) -> Reason | None:
        """Return why Claude Code may not read `path` or the file that it links to, or None."""
        for (base, _), rules in self._denials.items():
            patterns = tuple(pattern for pattern, _ in rules)
            for name in (path, self._project.tree.resolve(path)):
                index = _denying(self._project, patterns, base, name)
                if index is not None:
                    return self._matched("permissions.deny", rules[index][1])
        return None

    def _matched(self, key: str, entry: Setting) -> Reason:
        place = entry.place
        where = located(self._project.display_path(place.path), place.line)
        why = f"It matches `{shorten(entry.value)}` under `{key}` in {where}."
        return Reason(Cause.EXCLUDED, why, "Remove or narrow that entry.", place)


@cached
def exclude_matcher(project: Project, pattern: str) -> Callable[[str], bool]:
    """Return a test of absolute paths against one entry of `claudeMdExcludes`. Raises PatternTooLarge."""
    from ctxtest.formats.shell_globs import shell_matcher

    # Claude Code's matcher takes the `!` of `[!x]` for a member, and lets `**.md` cross folders.
    glob = re.sub(r"^\*\*(?=(?:\.\w+)+$)", "**/*", pattern.replace("\\", "/").replace("[!", "[\\!"))
    if glob.startswith("!") and not glob.startswith("!("):
        matches = shell_matcher(glob[1:])
        return lambda path: not matches(path)
    matchers = [shell_matcher(form) for form in {glob, _with_folder_resolved(project, glob)}]
    return lambda path: any(matches(path) for matches in matchers)


@cached
def _excludes(project: Project, pattern: str, path: str) -> bool:
    try:
        return exclude_matcher(project, pattern)(path)
    except PatternTooLarge:  # `check_settings` reports it, with a gap.
        return False


def _with_folder_resolved(project: Project, glob: str) -> str:
    if not paths.is_absolute(glob):
        return glob
    folder = paths.parent(re.split(r"[*?{\[]", glob, maxsplit=1)[0])
    return project.tree.resolve(folder) + glob[len(folder) :] if project.tree.is_folder(folder) else glob


def _base_and_pattern(launch: Launch, rule: Setting, written: str) -> tuple[str, str]:
    """Return the folder that the path in `Read(...)` starts from, and that path as a gitignore pattern."""
    if written in ("", "*"):
        return "/", "*"
    sign = "!" if written.startswith("!") else ""
    written = written.removeprefix("!")
    if written.startswith("//"):
        base, pattern = "/", written[1:]
    elif written.startswith("~/"):
        base, pattern = launch.machine.home, written[1:]
    elif written.startswith("/"):
        base = paths.parent(rule.layer.path) if rule.layer.scope is Scope.USER else launch.cwd
        pattern = written
    else:
        base, pattern = launch.cwd, written.removeprefix("./")
    return base, sign + (pattern.removesuffix("/**") or "**")


@cached
def _denying(project: Project, patterns: tuple[str, ...], base: str, path: str) -> int | None:
    """Return the index of the pattern that denies `path`, or None."""
    if base == "/" and path[1:3] == ":/":  # A rule writes `C:\a.md` as `//c/a.md`.
        path = f"/{path[0].lower()}{path[2:]}"
    if path == base or not paths.is_inside(path, base):
        return None
    relative_path = paths.relative(path, base).lstrip("/")
    if not _deny_matcher(project, patterns)(relative_path):
        return None
    for index, pattern in enumerate(patterns):
        if _deny_matcher(project, (pattern,))(relative_path):
            return index
    return 0


@cached
def _deny_matcher(project: Project, patterns: tuple[str, ...]) -> Callable[[str], bool]:
    return gitignore_matcher(patterns, ignore_case=True, negated_classes=False)
