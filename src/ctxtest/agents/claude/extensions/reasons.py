"""The wording that several mechanisms share."""

from ctxtest.agents.claude.settings import Setting
from ctxtest.files.project import Project
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Cause, Place, Reason

TRUST_FIX = "Start Claude Code here once and accept the trust dialog, or set `assume: {trust: true}` in the contract."
PLUGIN_LINK = Reason(
    Cause.INVALID, "Claude Code follows no link among a plugin's commands and subagents.", "Copy the file there."
)


def unreadable(project: Project, path: str, error: Unreadable | str) -> Reason:
    why = f"{project.display_path(path)} cannot be read ({error})."
    return Reason(Cause.UNREADABLE, why, "Make it readable, or remove it.", Place(path))


def dangling(project: Project, path: str) -> Reason:
    why = f"{project.display_path(path)} is a link that leads nowhere, so Claude Code skips it."
    return Reason(Cause.DANGLING_LINK, why, "Point the link at something that exists, or remove it.", Place(path))


def too_large(project: Project, path: str, size: int, limit: int) -> Reason:
    why = f"{project.display_path(path)} has {size:,} bytes, and Claude Code drops such a file above {limit:,}."
    return Reason(Cause.TOO_LARGE, why, f"Move at least {size - limit:,} bytes into files that it refers to.")


def duplicate(project: Project, first: str) -> Reason:
    return Reason(
        Cause.DUPLICATE, f"Claude Code already has the same from {project.display_path(first)}.", place=Place(first)
    )


def shadowed(project: Project, noun: str, name: str, winner: str) -> Reason:
    why = (
        f"{project.display_path(winner)} also has the name `{name}` and wins it, "
        f"so Claude Code never offers this {noun}."
    )
    return Reason(Cause.SHADOWED, why, "Rename or remove one of the two.", Place(winner))


def denied(project: Project, rule: Setting, consequence: str, cause: Cause = Cause.EXCLUDED) -> Reason:
    why = f"{project.display_path(rule.layer.path)} denies `{rule.value}`, so {consequence}."
    return Reason(cause, why, f"Remove `{rule.value}` from `permissions.deny`.", rule.place)


def needs_trust(plugin: str, place: Place) -> Reason:
    why = f"The project supplies the plugin `{plugin}`, which Claude Code loads only once the project is trusted."
    return Reason(Cause.NEEDS_TRUST, why, TRUST_FIX, place)


def body_not_listed(noun: str) -> Reason:
    why = f"Claude Code lists only the name and description of a {noun}. The body arrives when the {noun} is invoked."
    return Reason(Cause.NOT_LISTED, why, "Move what the model must always know to the description or to CLAUDE.md.")


def field_not_listed(noun: str) -> Reason:
    why = f"Of a {noun}'s frontmatter, Claude Code lists only the name and what describes it."
    return Reason(Cause.NOT_LISTED, why, "Move the text into `description`.")
