"""The one error that reaches users."""


class ContextTestError(Exception):
    """No trustworthy report can be made. Each message names its place and the way to fix it."""

    def __init__(self, *messages: str) -> None:
        super().__init__("\n".join(messages))
        self.messages = messages
