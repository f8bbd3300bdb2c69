"""The one exception that users are meant to see."""


class Refusal(Exception):
    """A rule or precondition does not hold. The message gives the cause, and the hint the way on."""

    def __init__(self, code: str, message: str, hint: str) -> None:
        super().__init__(code, message, hint)
        self.code = code
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return self.message
