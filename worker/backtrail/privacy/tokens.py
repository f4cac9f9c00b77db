"""The table of secrets that can be told by their shape.

Each row has hints: the lower-case texts without which its pattern cannot match. So most rows cost
nothing. If a pattern has a group named `secret`, only that group goes. A repetition
that can fail is bounded, which keeps the time linear.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from backtrail.privacy.values import Span

# Not inside a word, though an escaped newline may come first.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
# For patterns that would otherwise be retried at every dash or underscore of one long token.
_WHOLE = r"(?:(?<![\w-])|(?<=\\[nrt]))"
_LITERAL = r"""["'](?P<secret>[^
"'$%{<?][^
"']{0,200})["']"""

_PREFIXED = [
    ("sk-", r"sk-(?:ant|proj|svcacct|admin|or|live|test)-[\w-]{16,}"),  # Anthropic, OpenAI
    ("sk-", r"sk-[A-Za-z0-9]{20,}[\w-]*"),
    ("k_live_,k_test_", r"[sr]k_(?:live|test)_[A-Za-z0-9]{10,}"),  # Stripe
    ("whsec_", r"whsec_[A-Za-z0-9+/=]{20,}"),
    ("ghp_,gho_,ghu_,ghs_,ghr_", r"gh[pousr]_[A-Za-z0-9]{20,}"),  # GitHub
    ("github_pat_", r"github_pat_\w{20,}"),
    ("glpat-,glrt-,gldt-", r"gl(?:pat|rt|dt)-[\w-]{16,}(?:\.\w+)*"),  # GitLab
    ("xox,xapp-", r"(?:xox[abeoprs]|xapp)-[A-Za-z0-9-]{10,}"),  # Slack
    ("akia,asia", r"(?:AKIA|ASIA)[A-Z0-9]{16}\b"),  # AWS
    ("aiza,ya29.,gocspx-", r"(?:AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,})"),  # Google
    ("npm_,hf_,gsk_,r8_", r"(?:npm|hf|gsk|r8)_[A-Za-z0-9]{30,}"),  # npm, Hugging Face, Groq
    ("ntn_,sbp_,lin_api_", r"(?:ntn|sbp|lin_api)_[A-Za-z0-9]{30,}"),  # Notion, Supabase, Linear
    ("xai-,pplx-", r"(?:xai|pplx)-[A-Za-z0-9]{30,}"),
    ("sb_secret_", r"sb_secret_[\w-]{20,}"),
    ("pypi-", r"pypi-Ag[\w-]{20,}"),
    ("sg.", r"SG\.[\w-]{16,40}\.[\w-]{20,}"),  # SendGrid
    ("_v1_", r"do[opr]_v1_[a-f0-9]{40,}"),  # DigitalOcean
    ("shpat_,shpss_,shpca_", r"shp(?:at|ss|ca)_[a-fA-F0-9]{30,}"),  # Shopify
    ("dckr_pat_", r"dckr_pat_[\w-]{20,}"),
    ("hvs.,hvb.", r"hv[sb]\.[\w-]{24,}"),  # Vault
    ("dapi", r"dapi[a-f0-9]{32}"),  # Databricks
    ("atatt", r"ATATT[\w=-]{40,}"),  # Atlassian
    ("dp.st.,dp.pt.,dp.ct.,dp.sa.", r"dp\.(?:st|pt|ct|sa)\.[\w.-]{30,}"),  # Doppler
    ("ops_eyj", r"ops_eyJ[\w+/=-]{30,}"),  # 1Password
    ("fm2_,fo1_", r"(?:fm2|fo1)_[\w+/=-]{30,}"),  # Fly.io
    ("hrku-,tskey-", r"(?:HRKU|tskey)-[\w-]{24,}"),  # Heroku, Tailscale
    ("glsa_,sntry,pscale_,nfp_", r"(?:glsa|sntry[su]|pscale_(?:pw|tkn)|nfp)_[\w+/=-]{30,}"),
    ("pul-", r"pul-[a-f0-9]{40}"),  # Pulumi
    ("atlasv1.", r"atlasv1\.[\w-]{40,}"),  # Terraform Cloud
    (
        "ls0tls1crudjti",
        r"LS0tLS1CRUdJTi(?:BQUklWQVRF|BSU0EgUFJJ|BFQyBQUklW|BPUEVOU1NI)[\w+/=]+",
    ),  # keys
    ("age-secret-key-", r"AGE-SECRET-KEY-1[A-Z0-9]{40,}"),
]

_IN_CONTEXT = [
    # To the END line or, where the output stops short of it, to the end of the text.
    (
        "-----begin",
        r"-----BEGIN[A-Z0-9 ]{0,30} PRIVATE KEY(?: BLOCK)?-----(?![\"'`])"
        r"[\s\S]*?(?:-----END[A-Z0-9 ]{0,50}-----|\Z)",
    ),
    ("eyj", _WHOLE + r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"),  # JSON Web Tokens
    (":aa", r"(?<!\d)\d{8,10}:AA[\w-]{30,}"),  # Telegram
    ("hooks.slack.com", r"hooks\.slack\.com/(?:services|workflows)/(?P<secret>[\w/]{20,})"),
    ("/api/webhooks/", r"/api/webhooks/\d{10,25}/(?P<secret>[\w-]{30,})"),  # Discord
    ("://", r"://[^\s:/@]{0,100}:(?![${<]|\d+[/?])(?P<secret>[^\s\"'`]{1,200})@(?=[\w\[${])"),
    ("://", r"://(?=[A-Za-z]{0,40}\d)(?P<secret>[A-Za-z0-9]{24,200})@"),  # a token as the user
    ("@tcp(", r"\w:(?P<secret>[^\s\"'`:${]{1,200})@tcp\("),  # Go's MySQL addresses
    ("jdbc:oracle", r"jdbc:oracle:\w{1,8}:\w{1,40}/(?P<secret>[^\s@${]{1,200})@"),
    (  # SQL
        "identified",
        r"(?i)\bidentified (?:with \w{1,40} )?(?:by|as) (?:password )?" + _LITERAL,
    ),
    ("identified", r"\bIDENTIFIED BY (?!PASSWORD|RANDOM)(?P<secret>\w[^\s;\"']{2,200})"),
    (
        "password",
        r"(?:PASSWORD|(?i:(?:with|encrypted|login|(?:user|role) \w{1,40}) password))"
        r"(?: FOR \S{1,100} =)? (?=')" + _LITERAL,
    ),
    (  # a user and a password, side by side in a call
        "auth(,auth[,auth=,auth:,auth.,auth ,authentication,credential,login",
        r"(?:[Aa]uth(?:entication)?(?: ?[=:] ?|\.basic)?|Credentials?|\.login|AuthenticationToken)"
        r"[(\[](?:\"\", )?(?:[\"'][^\n\"']{0,100}[\"']|[\w.]{1,40}), ?" + _LITERAL,
    ),
    ("jwt.", r"\bjwt\.(?:sign|verify|encode|decode)\((?:\{[^\n}]{0,200}\}|\w{1,40}), " + _LITERAL),
    ("acl setuser", r"(?i)\bACL SETUSER [^\n>]{1,200}>(?P<secret>[^\s\"']{1,200})"),
    ("getconnection(", r"getConnection\([^\n,]{1,200}, ?[^\n,]{1,60}, ?" + _LITERAL),
    ("auth ", r"(?m)(?:^|> )AUTH (?:\w{1,40} )?(?P<secret>\S{6,200})$"),  # Redis
    (  # .pgpass
        ":",
        r"(?m):(?:543\d|6432|\*):[\w*-]{1,63}:[\w*.@-]{1,63}:(?P<secret>[^\s$<]\S{0,200})$",
    ),
    (  # "log in as admin / hunter2"
        "login,creds,credentials,password",
        r"(?:[Ll]ogin|[Cc]reds|[Cc]redentials|/ ?password)(?: (?:is|are|with|as)|:) `?[\w.@-]{1,60}"
        r"`?(?: / |[:/])`?(?=[^\s/]{0,40}\d)(?=\d{0,40}[A-Za-z])"
        r"(?P<secret>[^\s`]{5,200}[^\s`.,])",
    ),
    (
        "$",
        r"\$(?:2[aby]|apr1|6|y)\$(?P<secret>[\w./$=]{25,200})",
    ),  # crypt
    ("sig=,signature=", r"(?i)[?&](?:sig|[\w-]{0,10}signature)=(?P<secret>[\w%+/=-]{16,})"),
    ("bearer", r"(?i)\bbearer[ \t]{1,4}(?=[\w.~+/-]{0,200}\d)(?P<secret>[\w.~+/=-]{12,})"),
    (  # any scheme: a word, then something that is not one
        "authorization",
        r"(?i:authorization)\\?[\"']?\]?[ \t]{0,40}(?:=>|[:=, ])[ \t]{0,40}\[?\\?[\"'`]?"
        r"(?:(?i:basic|bearer|token|api-?key|key|bot)[ \t]{1,4}(?![a-z]{1,13}\b[^-])"
        r"|[A-Z][\w-]{1,30} (?=[\w.~+/=:-]{0,200}\d))(?P<secret>\w[\w.~+/=:!@#%^*-]{7,})",
    ),
    ("authorization", r"\b(?:response|Signature|oauth_signature)=\"?(?P<secret>[\w%+/=]{20,})"),
    (
        "cookie",
        r"(?i)\bcookie[\"']?:[ \t]{0,4}[\"']?(?P<secret>[\w.-]{1,60}=[^\n\"']{8,})",
    ),
]

_ROWS = [(hints.split(","), _START + pattern) for hints, pattern in _PREFIXED]
_ROWS += [(hints.split(","), pattern) for hints, pattern in _IN_CONTEXT]
TOKEN_HINTS = {hint for hints, _ in _ROWS for hint in hints}


def by_shape(text: str, hints: set[str]) -> Iterator[Span]:
    for own_hints, pattern in _ROWS if hints else ():
        if not hints.isdisjoint(own_hints):
            for match in re.finditer(pattern, text, re.ASCII):
                yield match.span(match.re.groupindex.get("secret", 0))
