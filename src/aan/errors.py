"""The error that a person is meant to read."""


class AanError(Exception):
    """A refusal or failure. The message says what happened and what to do next.

    `code` is a stable word for scripts, such as `unknown_session`.
    """

    def __init__(self, message: str, code: str = "operation_failed") -> None:
        super().__init__(message)
        self.code = code
