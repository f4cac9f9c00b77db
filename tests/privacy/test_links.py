"""Links that are a credential, beside links that only look random. § marks the random part."""

import pytest

from backtrail.privacy.redact import redact

CODES = [
    "q8w2e7r4t1y6u3i9o5p0a8s2d7f4g1h",
    "Zq7Xw2Lp9Rt4Vb6Nm1Kc8Hd3",
    "9fceb02d0ae598e95dc970b74767f19372d61af8",
    "123e4567-e89b-12d3-a456-426614174000",
]


@pytest.mark.parametrize("code", CODES)
@pytest.mark.parametrize(
    "form",
    [
        "Open https://onetime.example/secret/§.",
        "[the note](https://onetimesecret.example/s/§)",
        "https://pwpush.com/p/§/r",
        "https://send.bitwarden.com/#§",
        "https://shop.example/reset-password/§?lang=en",
        "https://github.com/password_reset/§",
        "https://shop.example/users/confirmation?t=§&utm_source=mail2024x1y2z3q4w5",
        "https://shop.example/action?mode=reset&oobCode=§",
        "https://shop.example/?invite=§",
        "http://localhost:3000/auth/magic/§",
        "https://chat.example/invite/§",
        "https://t.me/joinchat/§",
        "链接是https://shop.example/activate/§\uff0c请尽快",
        '{"url": "https://chat.example/hooks/§"}',
        "https://hook.eu1.example.com/§",
        "https://flows.example/webhook/§",
        "https://shop.azurewebsites.net/api/run?code=§",
        "https://api.vercel.com/v1/integrations/deploy/§",
    ],
)
def test_the_credential_goes_and_the_rest_of_the_link_stays(form, code):
    assert redact(form.replace("§", code)) == form.replace("§", "[redacted]")


def test_a_key_after_the_hash_sign_goes():
    link = "https://paste.example/?4f2a#"
    assert redact(link + CODES[1]) == link + "[redacted]"


@pytest.mark.parametrize("code", CODES)
@pytest.mark.parametrize(
    "form",
    [
        "https://github.com/ana/secrets/commit/§",
        "https://github.com/ana/shop/blob/§/webhooks/v2Handler1.py",
        "https://github.com/ana/shop/pull/12/files#diff-9fceb02d0ae598e95dc970b74767f193R12",
        "https://github.com/ana/login/actions/runs/1234567890/job/§",
        "https://gitlab.example/ana/invite/-/merge_requests/4/diffs?commit_id=§",
        "https://gist.github.com/secret-ana/§",
        "https://raw.githubusercontent.com/ana/hooks/§/README.md",
        "https://docs.google.com/document/d/§/edit",
        "https://www.notion.so/team/Password-reset-§",
        "https://blog.example/webhooks/how-to-verify-them-§",
        "https://ci.example/pipelines/§",
        "https://login.example/§/oauth2/authorize?client_id=§",
        "https://cdn.example/images/hooks-flow.png?n=§",
        "https://shop.example/orders/§",
    ],
)
def test_an_ordinary_link_stays_whole(form, code):
    assert redact(form.replace("§", code)) == form.replace("§", code)


@pytest.mark.parametrize(
    "link",
    [
        "https://api.example/webhooks/getting-started-2024",
        "https://api.example/webhooks/1234567890",
        "https://api.example/login/oauth2callback",
        "https://api.example/verify/signInWithPassword",
        "https://api.example/secret/${SECRET_ID}",
        "https://react.example/hooks/useSyncExternalStore",
        "https://lib.example/api/#lib.validators.Draft202012Validator",
        "https://lib.example/api/#ConfiguringTheHttp2ClientForProxies",
    ],
)
def test_words_in_a_link_are_no_credential(link):
    assert redact(link) == link
