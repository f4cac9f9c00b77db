"""A provider's refusal reads as one sentence, with the remedy for its cause."""

import pytest

from backtrail.llm.providers.base import refusal


@pytest.mark.parametrize(
    ("status", "body", "said"),
    [
        (401, '{"error": {"type": "auth", "message": "Bad key."}}', ": Bad key; check the API key"),
        (402, '[{"error": "No credit"}]', ": No credit; add credit at the provider"),
        (429, "", "; wait, or raise the limit at the provider"),
        (
            502,
            "<html><head><title>Bad Gateway</title></head></html>",
            ": a web page, “Bad Gateway”; the fault is the provider's",
        ),
    ],
)
def test_it_has_no_json_or_html_around_it(status, body, said):
    assert str(refusal(status, {}, body, "made-up-key")) == f"the server answered {status}{said}"
