"""The wording of why an instruction file, or a part of one, does or does not reach the model."""

import re

from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.graph import Cause, Place, Reason

_SAVE_AS_UTF_8 = "Save the file as UTF-8."
APPROVE = "approve external imports when Claude Code asks in an interactive session"

MANAGED = Reason(Cause.DISCOVERED, "Claude Code loads managed instructions at start-up.")
MANAGED_TEXT = Reason(Cause.CONFIGURED, "The managed setting `claudeMd` holds this text.")
USER = Reason(Cause.DISCOVERED, "Claude Code loads the user's instructions at start-up.")
ON_CHAIN = Reason(Cause.DISCOVERED, "Claude Code loads it at start-up, from the start folder or a folder above it.")
MEMORY = Reason(Cause.DISCOVERED, "It is the index of this project's auto memory.")
FALLBACK = Reason(Cause.DISCOVERED, "Claude Code falls back on AGENTS.md, because no CLAUDE.md applies.")
ALONGSIDE = Reason(Cause.CONFIGURED, "The `instructionFiles` option makes Claude Code load AGENTS.md too.")

EMPTY = Reason(
    Cause.EMPTY,
    "Nothing is left of it once frontmatter, block comments and whitespace are removed.",
    "Write the instructions below the frontmatter and outside `<!-- -->`.",
)
NOT_A_FILE = Reason(Cause.INVALID, "Claude Code skips a FIFO, socket or device.", "Replace it with a regular file.")
DANGLING = Reason(
    Cause.DANGLING_LINK, "It is a link that leads to no file.", "Restore the link's target, or remove the link."
)
FRONTMATTER = Reason(
    Cause.STRIPPED,
    "Claude Code removes frontmatter: everything from an opening `---` line to the next `---`.",
    "Move the text below the closing `---`.",
)
COMMENT = Reason(
    Cause.STRIPPED, "Claude Code removes an HTML comment that starts a line.", "Move the text out of the comment."
)
UTF_16 = Reason(
    Cause.GARBLED, "Claude Code reads this UTF-16 or binary file as UTF-8, which gives noise.", _SAVE_AS_UTF_8
)
NOT_UTF_8 = Reason(Cause.GARBLED, "Claude Code replaces each byte that is not valid UTF-8 with U+FFFD.", _SAVE_AS_UTF_8)
TOO_DEEP = Reason(
    Cause.NOT_IMPORTED,
    "It is five imports away from an instruction file, and Claude Code follows four.",
    "Import it from a file earlier in the chain.",
)
OUTSIDE_ON_TOUCH = Reason(
    Cause.NOT_IMPORTED,
    "It lies outside the start folder. Claude Code never follows such an import or link for a nested file or a rule "
    "with `paths`, even with approval.",
    "Replace the import or link with a copy, or start Claude Code in a folder that holds both files.",
)
ABOVE_WORKTREE = Reason(
    Cause.NOT_SEARCHED,
    "It belongs to the main checkout, and Claude Code starts in a worktree inside that checkout.",
    "Put it in the worktree too.",
)
IN_WORKTREE_FOLDER = Reason(
    Cause.NOT_SEARCHED,
    "Reading a file never loads the instructions of a `.claude/worktrees/NAME` folder.",
    "Start Claude Code in that folder.",
)
OTHER_CONFIG_DIR = Reason(
    Cause.NOT_SEARCHED,
    "CLAUDE_CONFIG_DIR names another folder, so Claude Code skips ~/.claude.",
    "Move the file to that folder, or unset CLAUDE_CONFIG_DIR.",
)


def import_of(path: str, folder: str) -> str:
    """How a file in `folder` imports `path`."""
    return _spelled(paths.relative(path, folder))


def _spelled(route: str) -> str:
    return "@" + ("" if re.match(r"[A-Za-z0-9._/~-]", route) else "./") + route.replace(" ", "\\ ")


def at(project: Project, place: Place) -> str:
    return project.display_path(place.path) + (f":{place.line}" if place.line else "")


def imported(project: Project, place: Place) -> Reason:
    return Reason(Cause.IMPORTED, f"{at(project, place)} imports it.", place=place)


def touched(project: Project, path: str) -> Reason:
    return Reason(Cause.TOUCHED, f"Claude Code loads it on reading {project.display_path(path)}.")


def needs_touch_below(project: Project, folder: str) -> Reason:
    name = project.display_path(folder)
    why = f"Claude Code loads it only once it reads a file in {name}/."
    fix = f"Name such a file under `touching`. To have the text from the start, start in {name} or move the text up."
    return Reason(Cause.NEEDS_TOUCH, why, fix)


def needs_matching_touch(patterns: list[str], place: Place) -> Reason:
    why = f"Claude Code loads it only once it reads a file that matches {listed(patterns)}."
    fix = "Name such a file under `touching`. To have the rule from the start, remove its `paths`."
    return Reason(Cause.NEEDS_TOUCH, why, fix, place)


def listed(patterns: list[str]) -> str:
    more = f" and {len(patterns) - 5} more" if len(patterns) > 5 else ""
    return ", ".join(f"`{pattern[:80]}`" for pattern in patterns[:5]) + more


def needs_approval(place: Place) -> Reason:
    why = "It lies outside the start folder, so Claude Code skips it until external imports are approved."
    fix = f"Start in a folder that holds it, or {APPROVE}. To test as approved, set `assume: {{imports: true}}`."
    return Reason(Cause.NEEDS_APPROVAL, why, fix, place)


def duplicate(project: Project, other: str) -> Reason:
    return Reason(
        Cause.DUPLICATE, f"Its text already arrives through {project.display_path(other)}.", place=Place(other)
    )


def hidden(project: Project, path: str, hider: str) -> Reason:
    why = f"Claude Code reads AGENTS.md only where no CLAUDE.md applies, and {project.display_path(hider)} does."
    beside = paths.join(paths.parent(path), "CLAUDE.md")
    if hider == paths.join(paths.parent(path), ".claude/CLAUDE.md") or hider == beside:
        fix = (
            f"Add the line `{import_of(path, paths.parent(project.tree.resolve(hider)))}` "
            f"to {project.display_path(hider)}."
        )
    else:
        fix = f"Put the line `@AGENTS.md` in {project.display_path(beside)}."
    return Reason(Cause.SHADOWED, why, fix, Place(hider))


def turned_off(project: Project, key: str, what: str, place: Place) -> Reason:
    return Reason(Cause.EXCLUDED, f"`{key}` in {at(project, place)} turns off {what}.", "Change that setting.", place)


def filtered(project: Project, key: str, pattern: str, place: Place) -> Reason:
    why = f"It matches {listed([pattern])} under `{key}` in {at(project, place)}."
    return Reason(Cause.EXCLUDED, why, "Remove or narrow that entry.", place)


def behind_denied_link(project: Project, link: str, denial: Reason) -> Reason:
    why = f"Claude Code visits a file once, and first reaches this one as {project.display_path(link)}. {denial.why}"
    return denial._replace(why=why)


def extension(suffix: str) -> Reason:
    why = f"Claude Code does not import `.{suffix}` files."
    return Reason(Cause.NOT_IMPORTED, why, "Rename it to `.md` or `.txt`, or import a link with such a name.")


def misspelled(route: str) -> Reason:
    if " " in route:
        why = "The path of an import ends at the first space."
    elif "__" in route or "/_" in route:
        why = "Markdown takes the underscores in the path for emphasis, which ends the import."
        return Reason(Cause.NOT_IMPORTED, why, f"Write `- {_spelled(route)}`: in a list item the path stays whole.")
    elif _spelled(route) != f"@{route}":
        why = "The path of an import must start with an ASCII letter, a digit or one of `. _ - / ~/`."
    else:
        why = "Punctuation that touches the `@` or the path keeps Claude Code from seeing the import."
    return Reason(Cause.NOT_IMPORTED, why, f"Write `{_spelled(route)}`, with whitespace before and after it.")


def too_large(size: int) -> Reason:
    why = f"It has {size:,} bytes, and Claude Code skips a file of more than 4 MiB."
    return Reason(Cause.TOO_LARGE, why, "Split it, or shorten it.")


def cut(limit: str, line: int) -> Reason:
    why = f"Claude Code sends only {limit}, so the text is cut at line {line:,}."
    return Reason(Cause.OVER_BUDGET, why, "Shorten the file, or move what matters to the top.")


def unreadable(project: Project, path: str, error: Exception | str) -> Reason:
    why = f"{project.display_path(path)} cannot be read ({error})."
    return Reason(Cause.UNREADABLE, why, "Make it readable, or remove it.", Place(path))
