"""Why `Gateway.ask` gave no answer."""

# Seconds before each retry.
BACKOFF = (2, 15, 120, 900)


class NotAsked(Exception):
    """There is no model, or it may not be asked now. Nothing was sent."""


class OverBudget(NotAsked):
    pass


class Resting(NotAsked):
    """The provider failed a moment ago. The message is that failure's."""


class ModelError(Exception):
    """The model was asked, in vain."""

    retries = len(BACKOFF)  # how often the same request is worth sending again
    is_limit = False  # a rate or usage limit, which lifts by itself and so uses up no retry


class ProviderError(ModelError):
    """No answer came. Unless the call `was_refused`, it may have been charged all the same."""

    def __init__(
        self,
        reason: str,
        was_refused: bool = True,
        retry_after: float = 0,
        status: int = 0,
        is_limit: bool = False,
    ) -> None:
        super().__init__(reason)
        self.was_refused, self.retry_after, self.status = was_refused, retry_after, status
        self.blames_the_request, self.is_limit = status in (400, 413, 422), is_limit

    @property
    def is_free_to_repeat(self) -> bool:
        """Whether the provider is down or closed to us, and charges nothing for saying so."""
        return self.was_refused and not self.blames_the_request


class UnreadableAnswer(ModelError):
    retries = 2  # each one is paid for


class FinalFailure(ModelError):
    """The same request would only be paid for again."""

    retries = 0
