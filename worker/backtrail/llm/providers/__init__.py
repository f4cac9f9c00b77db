"""The models that can be asked. Each module's `complete` is a `Transport`."""

import importlib

from backtrail.base.errors import BacktrailError
from backtrail.base.json_values import Json
from backtrail.edge.billing import chosen_provider
from backtrail.launch import environment
from backtrail.llm.failures import ProviderError
from backtrail.llm.request import Completion, Request, Transport
from backtrail.settings import Settings

# Each is imported on first use: the anthropic SDK alone takes seconds and 60 MB.
_MODULES = {
    "claude-cli": "claude_cli",
    "codex-cli": "codex_cli",
    "anthropic": "anthropic_api",
    "openai": "openai_api",
}


def complete(request: Request, schema: Json | None, settings: Settings) -> Completion:
    try:
        environment.complete()
    except (BacktrailError, OSError) as error:
        raise ProviderError(str(error).removesuffix(".")) from None
    module = importlib.import_module(f"{__name__}.{_MODULES[chosen_provider(vars(settings))]}")
    transport: Transport = module.complete
    return transport(request, schema, settings)


def takes_schema(settings: Settings) -> bool:
    """Whether to hand the provider a JSON Schema for its answer.

    Claude Code gets none: it enforces one through a tool, and pays twice if the model does not call
    that.
    """
    return settings.provider in ("anthropic", "openai")
