"""Why a job stops. Each cause has its own exit code, and every answer received is kept."""

from chirplab.core.errors import ChirplabError


class AccessRefused(ChirplabError):
    """A bad key, an unknown model or exhausted credit. Waiting does not help.

    Examples
    --------
    >>> import chirplab
    >>> chirplab.AccessRefused.exit_code  # of the command that it stops
    3

    References
    ----------
    The manual's page on exit codes, docs/llm.md.
    """

    exit_code = 3


class CapReached(ChirplabError):
    """The next request could pass the spending cap.

    Examples
    --------
    >>> import chirplab
    >>> chirplab.CapReached.exit_code  # of the command that it stops
    4

    References
    ----------
    The manual's page on exit codes, docs/llm.md.
    """

    exit_code = 4


class ServerTrouble(ChirplabError):
    """The server is down, overloaded or failing. The same command may work later.

    Examples
    --------
    >>> import chirplab
    >>> chirplab.ServerTrouble.exit_code  # of the command that it stops
    5

    References
    ----------
    The manual's page on exit codes, docs/llm.md.
    """

    exit_code = 5


class Unanswered(ServerTrouble):
    """One request got nothing but errors. No reply is journalled, so a later job asks again."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason


class InvalidAnswer(ValueError):
    """Raised by a question's `check`, with the reason why the answer cannot be used."""
