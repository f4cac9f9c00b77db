"""The Messages API, with the key in Backtrail's settings and no other."""

from urllib.parse import parse_qsl

import anthropic
import httpx2

from backtrail.base.json_values import Json
from backtrail.credentials import ANTHROPIC, service_of
from backtrail.llm.failures import ProviderError
from backtrail.llm.providers import base
from backtrail.llm.request import Completion, Request
from backtrail.settings import Settings

DEFAULT_MODEL = "claude-haiku-5-5"


def complete(request: Request, schema: Json | None, settings: Settings) -> Completion:
    if not settings.api_key and not settings.base_url:
        raise ProviderError("the anthropic provider needs the api_key setting")
    url, model = settings.base_url or ANTHROPIC, settings.model or DEFAULT_MODEL
    url, _, query = url.partition("?")
    client = anthropic.Anthropic(
        api_key=settings.api_key or "none",  # given none, the SDK would look for one
        base_url=url.rstrip("/").removesuffix("/messages").removesuffix("/v1"),
        default_query=dict(parse_qsl(query)),
        max_retries=0,
        timeout=base.TIMEOUT,
        http_client=httpx2.Client(transport=base.http_transport(httpx2.HTTPTransport, url)),
    )
    try:
        with client:
            message = client.messages.create(
                model=model,
                # Haiku thinks unless told not to; the larger models refuse to be told.
                thinking={"type": "disabled"} if "haiku" in model else anthropic.omit,
                max_tokens=base.MAX_OUTPUT_TOKENS,
                output_config={"format": {"type": "json_schema", "schema": schema}}
                if schema
                else anthropic.omit,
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
        raise base.timed_out() from None
    except anthropic.APIConnectionError as error:
        if isinstance(error.__cause__, (httpx2.ReadError, httpx2.RemoteProtocolError)):
            raise base.hung_up(url) from None
        raise base.unreachable(url, error.__cause__) from None
    except (anthropic.APIError, AttributeError, TypeError, ValueError):
        raise ProviderError(f"{service_of(url)} did not answer as the Messages API does") from None
