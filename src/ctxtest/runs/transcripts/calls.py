"""What a call did, where that is the same for every agent."""

from ctxtest.runs import shell
from ctxtest.runs.events import Event


def with_shell_effects(call: Event, command: str | list[str], folder: str | None, *, succeeded: bool) -> Event:
    effects = shell.analyze(command, folder, succeeded=succeeded)
    return call._replace(
        commands=effects.commands,
        reads=effects.reads,
        writes=effects.writes,
        classes=effects.classes | {"shell"},
        skills=effects.skills,
        is_read_only=effects.is_read_only,
    )
