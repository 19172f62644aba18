"""The files that an `apply_patch` text changes."""

import re

_FILE = re.compile(r"^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)


def patched_files(patch: str) -> list[str]:
    return list(dict.fromkeys(name.strip() for name in _FILE.findall(patch)))
