import re

import pytest

from backtrail.privacy.redact import redact
from tests.support.secret_forms import WITH_A_RANDOM_VALUE, WITH_ANY_VALUE, forms

# Joined here, so that no scanner takes this file for a leak.
TAIL = "Zq7Xw2Lp9Rt4Vb6Nm1Kc8Hd3Gf5Js0Ya"
TOKENS = [
    prefix + TAIL
    for prefix in (
        *("sk-ant-api03-", "sk-proj-", "sk-", "ghp_", "github_pat_11AB_", "glpat-", "xoxb-12-"),
        *("sk_live_", "whsec_", "AIza", "npm_", "hf_", "pypi-AgEI", "ya29.", "hvs."),
        "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.",
    )
] + ["AKIA" + "Q7XW2LP9RT4VB6NM"]


@pytest.mark.parametrize("token", TOKENS)
@pytest.mark.parametrize("frame", ["use {} now", '{{"k":"a\\n{}"}}', "\x1b[32m{}\x1b[0m", "密钥{}"])
def test_tokens_go_wherever_they_stand(token, frame):
    cleaned = redact(frame.format(token))
    assert token[-12:] not in cleaned and "[redacted]" in cleaned


@pytest.mark.parametrize(
    "text",
    [
        "PASSWORD={}",
        "export DB_PASSWORD='{}'",
        "aws_secret_access_key = {}",
        '"client_secret": "{}"',
        '{{\\"password\\": \\"{}\\"}}',
        "password: {}",
        "api_key = '{}'",
        "postgres://app:{}@db.example.com/shop",
        "redis://:{}@cache",
        "https://example.com/?a=1&access_token={}&b=2",
        "Authorization: Bearer {}",
        "curl -u admin:{} https://example.com",
        "mysql -u root -p{} shop",
        "deploy --password {}",
        "DB_PASSWORD=X9({}",
        "DB_PASSWORD_PROD={}",
        "STRIPE_KEY={0}{0}",
        "Server=db;Uid=sa;Pwd={};",
        "PASS={}",
        "pass: '{}'",
        "POSTGRES_PASSWORD: plumquincepassword",
        "password: plumAndQuince",
        "<password>{}</password>",
        "- name: DB_PASSWORD\n  value: {}",
        '"auth": "{0}{0}"',
        "https://{0}{0}@example.com/shop.git",
        "app:{}@tcp(db:3306)/shop",
        "aws configure set aws_secret_access_key {}",
        "CREATE USER app IDENTIFIED BY '{}'",
        "${{DB_PASSWORD:-{}}}",
        "define('DB_PASSWORD', '{}')",
        "const apiKey =\n  '{}'",
        'password = b"{}"',
        "the password is {}.",
        "//registry.example.com/:_authToken={}",
        "-----BEGIN RSA PRIVATE" + " KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
        "-----BEGIN OPENSSH PRIVATE" + " KEY-----\n{}",
    ],
)
def test_secrets_that_their_surroundings_give_away(text):
    cleaned = redact(text.format("plum4471quince"))
    assert "plum" not in cleaned and "quince" not in cleaned
    assert redact(cleaned) == cleaned


@pytest.mark.parametrize(
    ("form", "value"),
    [
        *((form, "plum_and_quince") for form in forms(WITH_ANY_VALUE)),
        *(
            (form, value)
            for form in forms(WITH_ANY_VALUE) + forms(WITH_A_RANDOM_VALUE)
            for value in ("plum4471quince", "X9plum+7/quince!2")
        ),
        ("SMTP_PASSWORD=§", "plum efgh ijkl quince"),
        ("  password: §", "plum horse battery quince"),
    ],
)
def test_secrets_as_tools_print_them(form, value):
    cleaned = redact(form.replace("§", value))
    assert "plum" not in cleaned and "quince" not in cleaned
    assert redact(cleaned) == cleaned


@pytest.mark.parametrize("margin", ["+", "-", "12:", "deploy/app.yml:12:", "    12\t"])
def test_the_margin_of_a_diff_or_a_search_saves_no_secret(margin):
    for form in forms(WITH_ANY_VALUE):
        if not re.search(r"\n(?:\d|\+)", form):  # unless it has a margin already
            lines = form.replace("§", "plum4471quince").split("\n")
            assert "quince" not in redact("\n".join(margin + line for line in lines))


@pytest.mark.parametrize(
    "text",
    [
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "id 123e4567-e89b-12d3-a456-426614174000",
        "password = request.form['password']",
        "self.password = password",
        'password = input("Password: ")',
        "def login(user, password: str, token=None):",
        "token = get_token(user)",
        "const apiKey = process.env.API_KEY;",
        "API_KEY=${API_KEY}",
        "if password == other:",
        "max_tokens=4096",
        "sorted(rows, key=len)",
        "git@example.com:shop/api.git and http://localhost:8080/a@b",
        "pip install sk-learn task-runner-for-everything-else",
        "private int count; Vec<Private_Key>; <private key>",
        "The password is stored as a hash.",
        "PWD=/srv/shop",
        "CACHE_KEY=user_profile_v2",
        'TOKEN=os.environ["TOKEN"]',
        "--- PASS: TestLogin (0.01s)",
        "secret: Uint8Array;",
        "secret: process.env.JWT_SECRET!,",
        "password: hashed,",
        "    password: str",
        "test_reset_password: AssertionError",
        "http://localhost:3000?email=a@example.com",
        "password = random_string(20, source)",
        "private_key: PKCS7PrivateKeyTypes,",
        'GRANT_REFRESH_TOKEN = "refresh_token"',
        '"V1Secret",\n"V1ServiceList",',
        "DB_PASSWORD_FILE=/run/secrets/db",
        "password: the user's password",
        "docker run -p 5432:5432 postgres && mkdir -p build",
        'write([]byte("secret: "+value))',
        'password = password.encode("latin1")',
        'ENV_API_KEY = "SHOP_API_KEY"',
        "from models import V1TokenReview as V1TokenReview",
        "deploy ALL=(ALL) NOPASSWD:ALL",
        "| Run the migration | PASS | 004_orders.sql |",
        "Set `SHOP_CLIENT_SECRET` or `SHOP_CLIENT_FILE`",
        "`SHOP_API_KEY`\uff1a在设置页面里填写",
        "Why does PKey<Private> fail to load?",
    ],
)
def test_ordinary_code_is_left_alone(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a <private>x</private> b", "a  b"),
        ("a <PRIVATE>x\ny</Private> b", "a  b"),
        ("a <private>x <private>y</private> z</private> b", "a  b"),
        ("a <private>x", "a "),
        ("a <private>x</private> b <private>y", "a  b "),
        ("a </private> b", "a </private> b"),
    ],
)
def test_private_spans(text, kept):
    assert redact(text) == kept


def test_characters_that_cannot_be_stored_are_replaced():
    assert redact("Đà Nẵng 日志 \ud83d\0!") == "Đà Nẵng 日志 \ufffd!"
