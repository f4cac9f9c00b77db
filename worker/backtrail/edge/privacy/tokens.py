"""The table of secrets that can be told by their shape.

Each row has the lower-case texts without which its pattern cannot match, so that most rows cost
one substring search. If a pattern has a group named `secret`, only that group goes. A repetition
that can fail is bounded, which keeps the time linear.
"""

from __future__ import annotations

# Not inside a word, though an escaped newline may come first.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
# For patterns that would otherwise be retried at every dash or underscore of one long token.
_WHOLE = r"(?:(?<![\w-])|(?<=\\[nrt]))"
_ARGUMENT = r"""(?P<secret>"[^"\n$]{1,200}"|'[^'\n]{1,200}'|[^\s"'$<\[-][^\s"']*)"""
_SECRET_NAME = r"(?:PASSWORD|SECRET|TOKEN|API_?KEY)"

_PREFIXED = [
    ("sk-", r"sk-(?:ant|proj|svcacct|admin|or|live|test)-[\w-]{16,}"),  # Anthropic, OpenAI
    ("sk-", r"sk-[A-Za-z0-9]{20,}[\w-]*"),
    ("k_live_ k_test_", r"[sr]k_(?:live|test)_[A-Za-z0-9]{10,}"),  # Stripe
    ("whsec_", r"whsec_[A-Za-z0-9+/=]{20,}"),
    ("ghp_ gho_ ghu_ ghs_ ghr_", r"gh[pousr]_[A-Za-z0-9]{20,}"),  # GitHub
    ("github_pat_", r"github_pat_\w{20,}"),
    ("glpat- glrt- gldt-", r"gl(?:pat|rt|dt)-[\w-]{16,}(?:\.\w+)*"),  # GitLab
    ("xox xapp-", r"(?:xox[abeoprs]|xapp)-[A-Za-z0-9-]{10,}"),  # Slack
    ("akia asia", r"(?:AKIA|ASIA)[A-Z0-9]{16}\b"),  # AWS
    ("aiza ya29. gocspx-", r"(?:AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,})"),  # Google
    ("npm_ hf_ gsk_ r8_", r"(?:npm|hf|gsk|r8)_[A-Za-z0-9]{30,}"),  # npm, Hugging Face, Groq
    ("ntn_ sbp_ lin_api_", r"(?:ntn|sbp|lin_api)_[A-Za-z0-9]{30,}"),  # Notion, Supabase, Linear
    ("xai- pplx-", r"(?:xai|pplx)-[A-Za-z0-9]{30,}"),
    ("sb_secret_", r"sb_secret_[\w-]{20,}"),
    ("pypi-", r"pypi-Ag[\w-]{20,}"),
    ("sg.", r"SG\.[\w-]{16,40}\.[\w-]{20,}"),  # SendGrid
    ("_v1_", r"do[opr]_v1_[a-f0-9]{40,}"),  # DigitalOcean
    ("shpat_ shpss_ shpca_", r"shp(?:at|ss|ca)_[a-fA-F0-9]{30,}"),  # Shopify
    ("dckr_pat_", r"dckr_pat_[\w-]{20,}"),
    ("hvs. hvb.", r"hv[sb]\.[\w-]{24,}"),  # Vault
    ("dapi", r"dapi[a-f0-9]{32}"),  # Databricks
    ("atatt", r"ATATT[\w=-]{40,}"),  # Atlassian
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
    ("identified by", r"(?i)\bidentified by '(?P<secret>[^'\n]{1,200})'"),
    ("aws_secret_access_key", r"\bset aws_secret_access_key " + _ARGUMENT),
    *(
        ("password secret token api_key apikey", pattern.replace("NAME", _SECRET_NAME))
        for pattern in (
            r"(?i)NAME>(?P<secret>[^\s<>${}]{1,200})</",  # XML
            r"NAME[\"']?\n[ \t+-]{1,40}value: [\"']?(?P<secret>[^\s\"'${]{1,200})",  # Kubernetes
            r"\$\{[A-Z_]{0,40}NAME:[-=](?P<secret>[^\s${}]{1,200})\}",  # the shell's defaults
            r"\bdefine\( ?[\"'][A-Z_]{0,40}NAME[\"'], ?[\"'](?P<secret>[^\n\"']{1,200})",  # PHP
        )
    ),
    ("sig= signature=", r"(?i)[?&](?:sig|[\w-]{0,10}signature)=(?P<secret>[\w%+/=-]{16,})"),
    ("bearer", r"(?i)\bbearer[ \t]{1,4}(?=[\w.~+/-]{0,200}\d)(?P<secret>[\w.~+/=-]{12,})"),
    (
        "authorization",
        r"(?i)authorization[\"']?\]?[ \t]{0,4}[:=,][ \t]{0,4}[\"']?(?:basic|bearer|token)"
        r"[ \t]{1,4}(?P<secret>[\w.~+/=-]{8,})",
    ),
    ("cookie:", r"(?i)\bcookie:[ \t]{0,4}(?P<secret>[\w.-]{1,60}=[^\n\"']{8,})"),
    ("curl", r"\bcurl [^\n]{0,300}?(?:-u|--user)[ =]?[\"']?[\w.@-]{1,100}:" + _ARGUMENT),
    ("mysql mariadb", r"\b(?:mysql|mariadb)\w{0,8}(?= )[^\n|;&]{0,200}? -p" + _ARGUMENT),
    ("sshpass", r"\bsshpass -p ?" + _ARGUMENT),
    ("docker", r"\bdocker login(?= )[^\n|;&]{0,200}? -p " + _ARGUMENT),
    ("--password", r"--password " + _ARGUMENT),
    (
        "--token --api-key --secret",
        r"--(?:token|api-key|secret) (?=\S{0,40}\d)(?=\S{8})" + _ARGUMENT,
    ),
    # In prose and in .netrc, where only a digit tells a password from the next word.
    (
        "password passphrase",
        r"(?i)\bpass(?:word|phrase) (?:is:? )?[\"'`]?(?=[^\s\d]{0,40}\d)(?=\d{0,40}[a-z])"
        r"(?P<secret>[^\s\"'`()\[\]]{5,}[^\s\"'`()\[\].,;:])",
    ),
]

PATTERNS: list[tuple[list[str], str]] = [
    *((hints.split(), _START + pattern) for hints, pattern in _PREFIXED),
    *((hints.split(), pattern) for hints, pattern in _IN_CONTEXT),
]
