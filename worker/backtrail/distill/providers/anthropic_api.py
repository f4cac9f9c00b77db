"""The Messages API, with the key in Backtrail's settings and no other."""

import anthropic

from backtrail.distill.prompt import Request
from backtrail.distill.providers import base
from backtrail.distill.providers.base import Completion, ProviderError
from backtrail.settings import Settings

DEFAULT_MODEL = "claude-haiku-5-5"
DEFAULT_URL = "https://api.anthropic.com"


def complete(request: Request, settings: Settings) -> Completion:
    if not settings.api_key and not settings.base_url:
        raise ProviderError("the anthropic provider needs the api_key setting")
    url, model = settings.base_url or DEFAULT_URL, settings.model or DEFAULT_MODEL
    client = anthropic.Anthropic(
        api_key=settings.api_key or "none",  # given none, the SDK would look for one
        base_url=url.rstrip("/").removesuffix("/v1"),
        max_retries=0,
        timeout=base.TIMEOUT,
        http_client=anthropic.DefaultHttpxClient(trust_env=False) if base.is_local(url) else None,
    )
    try:
        with client:
            message = client.messages.create(
                model=model,
                # Haiku thinks unless told not to; the larger models refuse to be told.
                thinking={"type": "disabled"} if "haiku" in model else anthropic.omit,
                max_tokens=base.MAX_OUTPUT_TOKENS,
                system=request.system,
                messages=[{"role": "user", "content": request.user}],
            )
        text = "".join(block.text for block in message.content if block.type == "text")
        return base.anthropic_completion(
            text, message.usage and message.usage.to_dict(), message.stop_reason
        )
    except anthropic.APIStatusError as error:
        answer = error.response
        raise base.refusal(
            answer.status_code, answer.headers, answer.text, settings.api_key
        ) from None
    except anthropic.APITimeoutError:
        raise ProviderError(f"no answer came in {base.TIMEOUT} s", was_refused=False) from None
    except anthropic.APIConnectionError as error:
        raise base.no_connection(url, error.__cause__) from None
    except (anthropic.APIError, AttributeError, TypeError, ValueError):
        raise ProviderError(f"{base.quote(url)} did not answer as the Messages API does") from None
