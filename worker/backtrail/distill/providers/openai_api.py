"""Any server with OpenAI's chat completions: Ollama, llama.cpp, OpenRouter and the like."""

from urllib.parse import urlsplit

import httpx

from backtrail.distill.prompt import Request
from backtrail.distill.providers import base
from backtrail.distill.providers.base import Completion, ProviderError
from backtrail.edge.adapters.payload import items, mapping, string
from backtrail.settings import Settings

DEFAULT_URL = "https://api.openai.com/v1"


def complete(request: Request, settings: Settings) -> Completion:
    if not settings.api_key and not settings.base_url:
        raise ProviderError("the openai provider needs the base_url or the api_key setting")
    url = (settings.base_url or DEFAULT_URL).rstrip("/").removesuffix("/chat/completions")
    url += "" if urlsplit(url).path else "/v1"
    # OpenAI's newer models refuse the older name, which is the one that other servers know.
    limit = "max_completion_tokens" if url == DEFAULT_URL else "max_tokens"
    answer = _post(url, request, settings, limit)
    if limit == "max_tokens" and answer.is_client_error and "max_completion_tokens" in answer.text:
        answer = _post(url, request, settings, "max_completion_tokens")  # Azure, or a proxy
    if not answer.is_success:
        # A server with one model needs no name, so an empty setting is only a likely cause.
        advice = "" if settings.model else "(the model setting is empty) "
        raise base.refusal(
            answer.status_code, answer.headers, advice + answer.text, settings.api_key
        )
    return _completion(answer, settings.api_key)


def _post(url: str, request: Request, settings: Settings, limit: str) -> httpx.Response:
    body = {
        "model": settings.model,
        "messages": [
            {"role": "system", "content": request.system},
            {"role": "user", "content": request.user},
        ],
        limit: base.MAX_OUTPUT_TOKENS,
    }
    try:
        return httpx.post(
            f"{url}/chat/completions",
            json=body,
            headers={"Authorization": f"Bearer {settings.api_key}"} if settings.api_key else {},
            timeout=base.TIMEOUT,
            trust_env=not base.is_local(url),
        )
    except httpx.ReadTimeout:
        raise ProviderError(f"no answer came in {base.TIMEOUT} s", was_refused=False) from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise base.no_connection(url, error) from None


def _completion(answer: httpx.Response, api_key: str) -> Completion:
    try:
        data = answer.json()
        choice, usage = data["choices"][0], data.get("usage")
        if choice.get("finish_reason") == "error":  # a router's word for a failure midway
            said = base.quote(str(choice.get("error", "")), api_key)
            raise ProviderError(f"the model failed while it answered: {said}", was_refused=False)
        content, refusal = choice["message"].get("content"), choice["message"].get("refusal")
    except (ValueError, LookupError, TypeError, AttributeError):
        said = base.quote(answer.text, api_key)
        raise ProviderError(f"the server's answer was not a chat completion: {said}") from None
    # Some reasoning models answer in chunks, of which only the answer's have a `text`.
    chunks = (string(mapping(chunk).get("text")) for chunk in items(content))
    return Completion(
        "".join(chunks) or string(content),
        base.tokens_in(usage, "prompt_tokens"),
        base.tokens_in(usage, "completion_tokens"),
        "refusal" if refusal else choice.get("finish_reason"),
    )
