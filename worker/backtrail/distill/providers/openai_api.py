"""Any server with OpenAI's chat completions: Ollama, llama.cpp, OpenRouter and the like."""

from urllib.parse import urlsplit

import httpx

from backtrail.distill.prompt import Request
from backtrail.distill.providers import base
from backtrail.distill.providers.base import Completion, ProviderError
from backtrail.edge.adapters.payload import string
from backtrail.settings import Settings

DEFAULT_URL = "https://api.openai.com/v1"


def complete(request: Request, settings: Settings) -> Completion:
    if not settings.api_key and not settings.base_url:
        raise ProviderError("the openai provider needs the base_url or the api_key setting")
    url = (settings.base_url or DEFAULT_URL).rstrip("/").removesuffix("/chat/completions")
    url += "" if urlsplit(url).path else "/v1"
    # OpenAI's newer models refuse the older name, which is the one that other servers know.
    limit = "max_completion_tokens" if url == DEFAULT_URL else "max_tokens"
    body = {
        "model": settings.model,
        "messages": [
            {"role": "system", "content": request.system},
            {"role": "user", "content": request.user},
        ],
        limit: base.MAX_OUTPUT_TOKENS,
    }
    try:
        answer = httpx.post(
            f"{url}/chat/completions",
            json=body,
            headers={"Authorization": f"Bearer {settings.api_key}"} if settings.api_key else {},
            timeout=base.TIMEOUT,
            trust_env=not base.is_local(url),
        )
    except httpx.ReadTimeout:
        raise ProviderError(f"no answer came in {base.TIMEOUT} s", was_refused=False) from None
    except (httpx.HTTPError, httpx.InvalidURL):
        raise ProviderError(f"{base.quote(url)} could not be reached") from None
    if not answer.is_success:
        # A server with one model needs no name, so an empty setting is only a likely cause.
        advice = "" if settings.model else "(the model setting is empty) "
        raise base.refusal(
            answer.status_code, answer.headers, advice + answer.text, settings.api_key
        )
    try:
        data = answer.json()
        text, usage = string(data["choices"][0]["message"]["content"]), data.get("usage")
        stop_reason = data["choices"][0].get("finish_reason")
    except (ValueError, LookupError, TypeError):
        said = base.quote(answer.text, settings.api_key)
        raise ProviderError(f"the server's answer was not a chat completion: {said}") from None
    return Completion(
        text,
        base.tokens_in(usage, "prompt_tokens"),
        base.tokens_in(usage, "completion_tokens"),
        stop_reason,
    )
