class Refusal(Exception):
    """A write that the rules do not allow, with a sentence for the person who asked.

    Forms show it beside what was typed. Uncaught, it becomes an error page or an API problem with its status.
    """

    def __init__(self, message: str, *, status: int = 409, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after
