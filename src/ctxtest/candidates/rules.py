"""Candidates that make the scope of a rule take effect. None of them removes a scope."""

import re
from collections.abc import Iterator

from ctxtest.agents import AGENTS
from ctxtest.agents.kit.adapter import RuleScope
from ctxtest.candidates import frontmatter
from ctxtest.candidates.frontmatter import Field
from ctxtest.candidates.model import Candidate, Fault
from ctxtest.candidates.text_edits import BOM, exact_text, text_edit, with_spans_replaced
from ctxtest.files import paths
from ctxtest.formats.braces import split_at_commas

_SCOPE_KEY = re.compile(r"paths?|globs?|apply[_-]?to", re.IGNORECASE)
"""The keys that agents use for a scope, and their misspellings."""
_USUAL_KEYS = ("paths", "path", "globs", "applyTo")


def restore_scope(fault: Fault) -> Iterator[Candidate]:
    """Yield the repair of a rule's frontmatter, with the key that the agent reads added beside the one it has."""
    scope = _scope_for(fault)
    if scope is None:
        return
    real = fault.project.tree.resolve(fault.problem.place.path)
    if fault.problem.subject:  # It names an imported file.
        yield from _scope_imported_file(fault, scope, real)
        return
    old = exact_text(fault.project, real)
    opened = frontmatter.with_frontmatter_first(old, _USUAL_KEYS)
    # Cursor takes quotes for a part of the pattern.
    repaired = opened.text if real.endswith(".mdc") else frontmatter.with_values_quoted(opened.text)
    fields = frontmatter.fields_of(repaired)
    other = next((field for key, field in fields.items() if _SCOPE_KEY.fullmatch(key) and _patterns_in(field)), None)
    if scope.key in fields or other is None:
        new = repaired
        title = f"Repair the frontmatter of {fault.shown(real)}, so that its scope takes effect."
    else:
        lines = scope_lines(scope, _patterns_in(other), can_be_list=frontmatter.is_valid(repaired))
        new = frontmatter.with_lines_at(repaired, other.end, lines)
        title = f"Add `{scope.key}` to {fault.shown(real)}, with the patterns of `{other.key}`."
    if new != old:
        edits = (text_edit(real, old, new),)
        yield Candidate(title, edits, is_safe=not opened.moves_prose, keeps_out=(real,), rewrites=(real,))


def _scope_imported_file(fault: Fault, scope: RuleScope, rule: str) -> Iterator[Candidate]:
    """Yield the rule's own scope for a file that it imports. That is unsafe, since the file may serve others too."""
    project = fault.project
    imported = project.tree.resolve(paths.join(project.root, fault.problem.subject))
    field = frontmatter.fields_of(exact_text(project, rule)).get(scope.key)
    if field is None or not imported.endswith(".md"):
        return
    old = exact_text(project, imported)
    if old.startswith(("---", BOM)):
        return
    lines = ["---", *scope_lines(scope, _patterns_in(field), can_be_list=True), "---"]
    edits = (text_edit(imported, old, frontmatter.with_lines_at(old, 0, lines)),)
    title = f"Give {fault.shown(imported)} the `{scope.key}` of {fault.shown(rule)}, which imports it."
    yield Candidate(title, edits, is_safe=False, keeps_out=(imported,))


def _scope_for(fault: Fault) -> RuleScope | None:
    """Return how the agent whose folder holds the rule scopes it. Another agent that reads it there follows that."""
    for agent in AGENTS.values():
        if agent.rule_folder and f"/{agent.rule_folder}/" in fault.problem.place.path:
            return agent.rule_scope
    return fault.agent.rule_scope


def _patterns_in(field: Field) -> list[str]:
    parts = (
        part for item in frontmatter.items_of(field) for part in split_at_commas(frontmatter.unquote(item.written))
    )
    return [frontmatter.unquote(part.strip()) for part in parts if part.strip()]


def scope_lines(scope: RuleScope, patterns: list[str], *, can_be_list: bool) -> list[str]:
    """Return the lines of a scope. Of invalid frontmatter, agents rescue only a value on its key's own line."""
    if scope.is_list and can_be_list:
        return [f"{scope.key}:", *(f"  - {frontmatter.quote(pattern)}" for pattern in patterns)]
    return [f"{scope.key}: {frontmatter.quote(','.join(patterns))}"]


def correct_patterns(fault: Fault) -> Iterator[Candidate]:
    """Yield the correction of the patterns whose meaning is plain, though their form defeats them."""
    scope = fault.agent.rule_scope
    if scope is None or not fault.problem.place.path.endswith(".md"):
        return
    real = fault.project.tree.resolve(fault.problem.place.path)
    old = exact_text(fault.project, real)
    fields = frontmatter.fields_of(old)
    keys = [scope.key, *(agent.rule_scope.key for agent in AGENTS.values() if agent.rule_scope)]
    field = next((fields[key] for key in keys if key in fields), None)
    if field is None:
        return
    replacements = []
    for item in frontmatter.items_of(field):
        patterns = [part.strip() for part in split_at_commas(frontmatter.unquote(item.written))]
        corrected = [_corrected(fault, scope, pattern) for pattern in patterns]
        if corrected != patterns:
            replacements.append((item.start, item.end, frontmatter.quote(",".join(corrected))))
    new = frontmatter.with_values_quoted(with_spans_replaced(old, replacements))
    if new != old:
        title = f"In {fault.shown(real)}, write the patterns of `{field.key}` as {fault.agent.title} reads them."
        yield Candidate(title, (text_edit(real, old, new),), keeps_out=(real,), rewrites=(real,))


def _corrected(fault: Fault, scope: RuleScope, pattern: str) -> str:
    sign = "!" if pattern.startswith("!") else ""
    glob = re.sub(r"\\(?=[\w*])", "/", pattern.removeprefix("!"))
    if scope.is_like_gitignore:
        if glob.startswith("./"):
            # Without any slash, it would match in every folder.
            glob = glob[2:] if "/" in glob[2:].rstrip("/") else glob[1:]
        return sign + glob
    glob = glob.removeprefix("/")
    if glob and (glob.endswith("/") or fault.project.tree.is_folder(paths.join(fault.project.root, glob))):
        glob = f"{glob.rstrip('/')}/**"
    return sign + glob
