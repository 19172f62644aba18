"""Where Claude Code looks for skills, commands, subagents and output styles, and how it walks those folders."""

from typing import NamedTuple

from ctxtest.agents.claude.extensions import reasons
from ctxtest.agents.claude.settings import Settings
from ctxtest.agents.kit.adapter import Launch
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Cause, Gap, Reason, Scope

KINDS = ("skills", "commands", "agents", "output-styles")


class Source(NamedTuple):
    folder: str
    scope: Scope
    off: Reason | None = None
    """Why nothing in it loads."""


class Walk(NamedTuple):
    files: tuple[str, ...]
    gaps: tuple[Gap, ...]


def sources(launch: Launch, settings: Settings, kind: str) -> list[Source]:
    """The folders of one kind that are there: managed, user, then the project's from the nearest outwards."""
    folders = {paths.join(settings.managed_dir, f".claude/{kind}"): Scope.MANAGED}
    folders.setdefault(paths.join(settings.config_dir, kind), Scope.USER)
    for folder in project_folders(launch.project, launch.cwd):
        folders.setdefault(paths.join(folder, f".claude/{kind}"), Scope.PROJECT)
    git_root, main, _ = settings.checkout
    if git_root and main and not launch.tree.exists(paths.join(git_root, f".claude/{kind}")):
        folders.setdefault(paths.join(main, f".claude/{kind}"), Scope.PROJECT)
    present = (item for item in folders.items() if launch.project.tree.is_present(item[0]))
    return [Source(folder, scope, switch_for(settings, kind, scope)) for folder, scope in present]


@cached
def project_folders(project: Project, cwd: str) -> list[str]:
    """From the start folder up to the first one with a `.git`, and never as far as home."""
    folders = []
    for folder in project.machine.upwards(cwd):
        if folder == project.tree.resolve(project.machine.home):
            break
        folders.append(folder)
        if project.tree.exists(paths.join(folder, ".git")):
            break
    return folders


def passes_link(project: Project, path: str, folder: str) -> bool:
    """Whether there is a link on the way from `folder` down to `path`."""
    return path != folder and project.tree.resolve(path) != paths.join(
        project.tree.resolve(folder), paths.relative(path, folder)
    )


def switch_for(settings: Settings, kind: str, scope: Scope) -> Reason | None:
    if off := settings.bare_mode:
        return off
    if scope is Scope.MANAGED and kind == "skills":
        return settings.switch("CLAUDE_CODE_DISABLE_POLICY_SKILLS")
    policy = settings.value("strictPluginOnlyCustomization", scopes=[Scope.MANAGED])
    if not policy or kind == "output-styles" or (scope is Scope.MANAGED and kind != "commands"):
        return None
    locked = "skills" if kind == "commands" else kind
    is_locked = policy.value is True or (isinstance(policy.value, list) and locked in policy.value)
    why = f"The managed setting strictPluginOnlyCustomization allows {kind} from plugins only."
    return Reason(Cause.EXCLUDED, why, "Ship it in a plugin.", policy.place) if is_locked else None


@cached
def markdown_files(project: Project, top: str) -> Walk:
    """Every `*.md` at any depth, through links, and each dangling link. A folder is entered once."""
    files, gaps, pending, entered = [], [], [top], set()
    if project.tree.is_dangling(top):
        return Walk((top,), ())
    while pending:
        folder = pending.pop()
        if (real := project.tree.resolve(folder)) in entered:
            continue
        entered.add(real)
        try:
            inside = [paths.join(folder, name) for name in project.tree.listing(folder)]
        except Unreadable as error:
            gaps.append(Gap(reasons.unreadable(project, folder, error), instructions=True, skills=True))
            continue
        pending += filter(project.tree.is_folder, reversed(inside))
        files += [
            path
            for path in inside
            if (path.endswith(".md") or project.tree.is_dangling(path)) and not project.tree.is_folder(path)
        ]
    return Walk(tuple(files), tuple(gaps))


def markdown_at(project: Project, path: str) -> Walk:
    """A plugin may name a single file where a folder is usual."""
    return Walk((path,), ()) if project.tree.is_file(path) else markdown_files(project, path)


def by_precedence(found: list[Source]) -> list[Source]:
    """For subagents and output styles the project beats the user."""
    return sorted(found, key=lambda source: source.scope is Scope.USER)
