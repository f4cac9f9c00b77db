"""The one way to a model. It keeps to the budget, backs off, and reads the answer."""

from dataclasses import replace

from pydantic import BaseModel

from backtrail.edge.billing import chosen_provider
from backtrail.hosts.claude_code.client import ACCOUNT_VARIABLE
from backtrail.llm import providers
from backtrail.llm.answers import Answer, Text, parse, schema_of
from backtrail.llm.failures import (
    BACKOFF,
    FinalFailure,
    ModelError,
    NotAsked,
    OverBudget,
    ProviderError,
    Resting,
)
from backtrail.llm.request import Completion, Request, Transport
from backtrail.model import estimate_tokens
from backtrail.settings import Settings, SettingsFile
from backtrail.store import model_calls, sessions
from backtrail.store.database import Store

CATCH_UP_SHARE = 0.25
LONGEST_REST = 6 * 3600
SCHEMA_REST = 3600  # seconds for which a server that refused a schema is sent none

# What servers answer to a schema that they cannot enforce.
_SCHEMA_REFUSALS = (400, 404, 422, 500, 501)
_ENDINGS = {
    **dict.fromkeys(
        ("max_tokens", "max_output_tokens", "length", "model_context_window_exceeded"),
        "the model ran out of tokens before it finished",
    ),
    **dict.fromkeys(("refusal", "content_filter"), "the model declined this batch"),
}


class _Probe(BaseModel):
    ok: Text = ""


class Gateway:
    def __init__(
        self, store: Store, settings: SettingsFile, transport: Transport = providers.complete
    ) -> None:
        self._store, self._settings_file, self._transport = store, settings, transport
        # While the provider is down, one request finds that out for all.
        self._failures, self._rest_until, self._last_error = 0, 0.0, ""
        self._rejected: set[object] = set()  # the keys of requests, since the last answer
        self._refuses_schemas: tuple[Settings, float] | None = None  # which model, and until when
        self._schema_failed = False  # whether the latest request with a schema did

    @property
    def settings(self) -> Settings:
        return self._settings_file.load().for_model

    @property
    def has_model(self) -> bool:
        return chosen_provider(vars(self.settings)) != "none"

    @property
    def rest_left(self) -> float:
        """Return the seconds until the provider may be asked again."""
        return max(0, self._rest_until - self._store.clock.now())

    def end_rest(self) -> None:
        self._rest_until = 0

    def ask(self, request: Request, model: type[Answer]) -> Answer:
        """Return the model's answer, or raise NotAsked or ModelError."""
        settings = self.settings
        if chosen_provider(vars(settings)) == "none":
            raise NotAsked("there is no model")
        if not settings.daily_token_budget:
            raise OverBudget
        with self._store.reading() as db:
            if request.is_asked_for and request.tokens > model_calls.agreed_tokens(db):
                request = replace(request, is_asked_for=False)
        tokens_left = self._tokens_left(settings, request.catching_up)
        if not request.is_asked_for and request.tokens > tokens_left:
            raise OverBudget
        if self.rest_left:
            raise Resting(self._last_error)
        try:
            return self._ask(request, model, settings)
        except ProviderError as error:
            self._rest_after(error, request)
            raise

    def probe(self) -> str | None:
        """Send one small request, whatever the budget says, and return what went wrong."""
        if not self.has_model:
            return self._settings_file.load().withheld or "there is no model"
        request = Request("probe", 1, (), "This is a test.", 'Answer with exactly: {"ok": "yes"}')
        try:
            self._ask(request, _Probe, self.settings)
        except ModelError as error:
            return str(error)
        return None

    def _ask(self, request: Request, model: type[Answer], settings: Settings) -> Answer:
        answer = self._paid_call(request, model, settings)
        self._failures, self._rejected = 0, set()
        was_cut = request.tokens > 4000 and 0 < answer.input_tokens < request.tokens / 2
        if was_cut and settings.provider == "openai":
            raise FinalFailure("the server read under half of the batch; raise its context length")
        if ending := _ENDINGS.get(str(answer.stop_reason)):
            raise FinalFailure(ending)
        return parse(answer.text, model)

    def _paid_call(self, request: Request, model: type[Answer], settings: Settings) -> Completion:
        self._settings_file.note_use(settings)
        provider = chosen_provider(vars(settings))
        with self._store.writing() as db:
            settings = _on_account(settings, sessions.account(db, request.session_id))
            call = model_calls.reserve(
                db, provider, request.tokens, request.catching_up, request.is_asked_for
            )
        try:
            answer = self._send(request, model, settings)
        except ProviderError as error:
            if error.was_refused:
                with self._store.writing() as db:
                    model_calls.settle(db, call, 0, 0)
            raise
        written = answer.output_tokens or estimate_tokens(answer.text)
        with self._store.writing() as db:
            model_calls.settle(db, call, answer.input_tokens or request.tokens, written)
            if request.is_asked_for:
                model_calls.set_agreed_tokens(db, model_calls.agreed_tokens(db) - request.tokens)
        return answer

    def _send(self, request: Request, model: type[Answer], settings: Settings) -> Completion:
        """Ask for structured output, and again without it if the server may have refused that."""
        now = self._store.clock.now()
        refuser, until = self._refuses_schemas or (settings, now)
        is_refused = now < until and refuser.same_model_as(settings)
        if is_refused or request.key in self._rejected or not providers.takes_schema(settings):
            return self._transport(request, None, settings)
        failed_before, self._schema_failed = self._schema_failed, False
        try:
            return self._transport(request, schema_of(model), settings)
        except ProviderError as error:
            self._schema_failed = error.status in _SCHEMA_REFUSALS
            # One fault of the server's may be chance, so the retry waits, and has the schema too.
            if not self._schema_failed or not (error.blames_the_request or failed_before):
                raise
            answer = self._transport(request, None, settings)
            if error.blames_the_request:  # and only this answer shows that it meant the schema
                self._refuses_schemas = settings, now + SCHEMA_REST
            return answer

    def _tokens_left(self, settings: Settings, catching_up: bool) -> float:
        with self._store.reading() as db:
            used = model_calls.today(db)
        left = settings.daily_token_budget - used.budgeted_tokens
        if catching_up:
            return min(left, settings.daily_token_budget * CATCH_UP_SHARE - used.catching_up_tokens)
        return left

    def _rest_after(self, error: ProviderError, request: Request) -> None:
        # One bad request must not hold up the rest. Its first refusal still counts, because an
        # empty account gets the same status.
        if error.blames_the_request:
            if request.key in self._rejected:
                return
            self._rejected.add(request.key)
        backoff = BACKOFF[min(self._failures, len(BACKOFF) - 1)]
        self._rest_until = self._store.clock.now() + max(
            backoff, min(error.retry_after, LONGEST_REST)
        )
        self._failures, self._last_error = self._failures + 1, str(error)


def _on_account(settings: Settings, account: str) -> Settings:
    """Use the session's Claude account, unless the user has named one in `provider_env`."""
    if not account or not settings.route.runs_claude:
        return settings
    env = {ACCOUNT_VARIABLE: account} | settings.provider_env
    return settings.model_copy(update={"provider_env": env})
