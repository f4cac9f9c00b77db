"""Any server with OpenAI's chat completions: Ollama, llama.cpp, OpenRouter and the like."""

from urllib.parse import urlsplit

import httpx

from backtrail.base.json_values import Json, items, mapping, string
from backtrail.credentials import OPENAI, service_of
from backtrail.llm.failures import ProviderError
from backtrail.llm.providers import base
from backtrail.llm.request import Completion, Request
from backtrail.settings import Settings

# Some servers' models or contexts have no room for the usual limit.
SMALLER_OUTPUT_TOKENS = 2_000


def complete(request: Request, schema: Json | None, settings: Settings) -> Completion:
    if not settings.api_key and not settings.base_url:
        raise ProviderError("the openai provider needs the base_url or the api_key setting")
    url, key = endpoint(settings.base_url), settings.api_key
    body: dict[str, object] = {
        "model": settings.model,
        "messages": [
            {"role": "system", "content": request.system},
            {"role": "user", "content": request.user},
        ],
        "stream": False,  # some servers stream unless told not to
    }
    if schema:
        described = {"name": request.job, "strict": True, "schema": schema}
        body["response_format"] = {"type": "json_schema", "json_schema": described}
    # OpenAI's newer models refuse the older name, which is the one that other servers know.
    limit = "max_completion_tokens" if service_of(url) == OPENAI else "max_tokens"
    answer = _post(url, key, body | {limit: base.MAX_OUTPUT_TOKENS})
    # Servers share no code for these two refusals, but each names the parameter.
    if limit == "max_tokens" and _objects_to(answer, "max_completion_tokens"):
        limit = "max_completion_tokens"
        answer = _post(url, key, body | {limit: base.MAX_OUTPUT_TOKENS})
    if _objects_to(answer, "max_tokens") or _objects_to(answer, "max_completion_tokens"):
        answer = _post(url, key, body | {limit: SMALLER_OUTPUT_TOKENS})
    if not answer.is_success:
        # A server with one model needs no name, so an empty setting is only a likely cause.
        may_need_one = not settings.model and answer.status_code in (400, 404, 422)
        remedy = "the model setting is empty" if may_need_one else ""
        raise base.refusal(answer.status_code, answer.headers, answer.text, key, remedy)
    return _completion(answer, key)


def endpoint(base_url: str) -> str:
    parts = urlsplit(base_url or OPENAI)
    path = parts.path.rstrip("/")
    if not path.endswith("/chat/completions"):
        path = f"{path or '/v1'}/chat/completions"
    return parts._replace(path=path, fragment="").geturl()


def _objects_to(answer: httpx.Response, parameter: str) -> bool:
    return answer.status_code in (400, 422) and parameter in answer.text


def _post(url: str, api_key: str, body: dict[str, object]) -> httpx.Response:
    headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
    if api_key and "api-version=" in url:  # Azure, which reads a key only from its own header
        headers["api-key"] = api_key
    try:
        with httpx.Client(transport=base.http_transport(httpx.HTTPTransport, url)) as client:
            return client.post(url, json=body, headers=headers, timeout=base.TIMEOUT)
    except httpx.ReadTimeout:
        raise base.timed_out() from None
    except (httpx.ReadError, httpx.RemoteProtocolError):
        raise base.hung_up(url) from None
    except (httpx.LocalProtocolError, UnicodeEncodeError):  # their words would quote the key
        raise ProviderError("api_key holds a character that no key has") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise base.unreachable(url, error) from None


def _completion(answer: httpx.Response, api_key: str) -> Completion:
    try:
        data = answer.json()
        code = mapping(data.get("error")).get("code")
        if not data.get("choices") and isinstance(code, int):
            raise base.refusal(code, answer.headers, answer.text, api_key)  # a router's, under 200
        choice, usage = data["choices"][0], data.get("usage")
        if choice.get("finish_reason") == "error":  # a router's word for a failure midway
            said = base.quote(str(choice.get("error", "")), api_key)
            raise ProviderError(f"the model failed while it answered: {said}", was_refused=False)
        content, refusal = choice["message"].get("content"), choice["message"].get("refusal")
    except (ValueError, LookupError, TypeError, AttributeError):
        said = base.quote(base.message_in(answer.text), api_key)
        raise ProviderError(f"the server's answer was not a chat completion: {said}") from None
    # Some reasoning models answer in chunks, of which only the answer's have a `text`.
    chunks = (string(mapping(chunk).get("text")) for chunk in items(content))
    read = base.tokens_in(usage, "prompt_tokens")
    # Some servers count a model's reasoning in the total alone.
    written = max(
        base.tokens_in(usage, "completion_tokens"), base.tokens_in(usage, "total_tokens") - read
    )
    return Completion(
        "".join(chunks) or string(content),
        read,
        written,
        "refusal" if refusal else choice.get("finish_reason"),
    )
