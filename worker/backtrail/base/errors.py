"""The errors that are meant for the user's eyes. Each message is one sentence."""


class BacktrailError(Exception):
    """Something could not be done; the message names the cause, and the remedy if there is one."""


class BadInput(BacktrailError):
    """The request itself is at fault."""


class NotFound(BadInput):
    """The request names a record or project that does not exist."""
