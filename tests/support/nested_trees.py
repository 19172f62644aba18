"""Seeded trees of folders inside each other, whose instruction files import, copy and link to one another."""

import json
import posixpath
import random

from tests.support.workspace import skill

USUAL_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", "notes.md")
RARE_FILES = (
    "CLAUDE.local.md",
    ".claude/CLAUDE.md",
    ".claude/AGENTS.md",
    ".claude/rules/style.md",
    "AGENTS.override.md",
    ".cursor/rules/style.mdc",
)
CONFIGS = (
    (".claude/settings.json", json.dumps({"claudeMdExcludes": ["**/b/CLAUDE.md"]})),
    (".claude/settings.json", json.dumps({"permissions": {"deny": ["Read(notes.md)", "Read(**/b/AGENTS.md)"]}})),
    (".codex/config.toml", "project_doc_max_bytes = 40\n"),
    (".mcp.json", json.dumps({"mcpServers": {"db": {"command": "db"}}})),
    ("opencode.json", json.dumps({"instructions": ["notes.md"]})),
    (".agents/skills/ship/SKILL.md", skill("ship")),
    (".claude/skills/ship/SKILL.md", skill("ship", "Ships another thing.")),
)


class NestedTree:
    def __init__(self, seed):
        self._random = random.Random(seed)
        self.folders = ["."]
        for _ in range(5):
            above = self.folders[-1] if self._chance(0.7) else self._random.choice(self.folders)
            self.folders.append(posixpath.normpath(f"{above}/{self._random.choice('ab')}"))
        self.folders = list(dict.fromkeys(self.folders))
        self._paths = self._some(USUAL_FILES, 0.6) + self._some(RARE_FILES, 0.15)
        self.links = {path: self._way_to_another(path) for path in self._paths if self._chance(0.1)}
        self.files = {path: self._text(path) for path in self._paths if path not in self.links}
        for folder in self.folders:
            self.files[f"{folder}/main.py"] = ""
            self.files |= {f"{folder}/{name}": text for name, text in CONFIGS if self._chance(0.12)}

    def edits(self):
        """Return new text for a few of the instruction files, and for some that are not there yet."""
        paths = [path for path in (*self._paths, *self._some(USUAL_FILES, 0.2)) if path not in self.links]
        return {path: self._text(path) for path in self._random.sample(paths, 3)}

    def _chance(self, probability):
        return self._random.random() < probability

    def _some(self, names, probability):
        return [f"{folder}/{name}" for folder in self.folders for name in names if self._chance(probability)]

    def _way_to_another(self, path):
        return posixpath.relpath(self._random.choice(self._paths), posixpath.dirname(path))

    def _text(self, path):
        lines = [
            "@AGENTS.md",
            f"@{self._way_to_another(path)}",
            f"@{self._way_to_another(path)}",
            f"Many files say number {self._random.randrange(3)}.",
            f"Only {path} says number {self._random.randrange(99)}.",
        ]
        header = '---\npaths: ["**/*.py"]\nglobs: *.py\n---\n' if "rules/" in path and self._chance(0.5) else ""
        return header + "\n".join(self._random.sample(lines, self._random.randint(1, 2))) + "\n"
