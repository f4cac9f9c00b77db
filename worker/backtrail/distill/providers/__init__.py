"""The models that can distill a batch. Each is one function from a request to a completion."""

import importlib

from backtrail.distill.prompt import Request
from backtrail.distill.providers.base import Completion
from backtrail.settings import Settings

# Imported on first use: the anthropic SDK alone takes seconds and 60 MB.
_MODULES = {"claude-cli": "claude_cli", "anthropic": "anthropic_api", "openai": "openai_api"}


def complete(provider: str, request: Request, settings: Settings) -> Completion:
    module = importlib.import_module(f"{__name__}.{_MODULES[provider]}")
    completion: Completion = module.complete(request, settings)
    return completion
