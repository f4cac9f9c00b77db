"""Private keys that source code spells line by line."""

import base64
import random
import textwrap

import pytest

from backtrail.privacy.redact import redact

# Joined here, so that no scanner takes this file for a leak.
BEGIN, END = "-----BEGIN PRIVATE" + " KEY-----", "-----END PRIVATE KEY-----"
# A frame for each line, and what joins the lines.
SPELLINGS = [
    ('"{}"', " +\n    "),
    ('"{}"', "\n    + "),
    ('"{}"', " + "),
    ('"{}\\n"', " +\n"),
    ('b"{}"', "\n    "),
    ('"{}\\r\\n"', " \\\n"),
    ("'{}'", ",\n  "),
    ("`{}`", ",\n\t"),
    ('"{}"', ' + "\\n" +\n'),
    ('\\"{}\\"', " +\\n  "),
    ("'{}'", " . PHP_EOL\n . "),
    ('builder.append("{}");', "\n"),
    ("echo '{}' >> key.pem", "\n"),
    ('+    "{}" +', "\n"),
    ('src/main/java/com/example/shop/Keys.java-12-  "{}" +', "\n"),
]


def lines_of(start="", size=400):
    return textwrap.wrap(start + base64.b64encode(random.Random(size).randbytes(size)).decode(), 64)


def spelled(lines, frame, joint):
    return joint.join(map(frame.format, lines))


@pytest.mark.parametrize(("frame", "joint"), SPELLINGS)
@pytest.mark.parametrize("size", [388, 390, 400, 1200])
def test_the_lines_after_a_header_go(frame, joint, size):
    lines = lines_of(size=size)
    cleaned = redact(f"pem = {spelled([BEGIN, *lines, END], frame, joint)}\nconnect()")
    assert [line for line in lines if line[-12:] in cleaned] == []
    assert cleaned.endswith("connect()")
    assert redact(cleaned) == cleaned


@pytest.mark.parametrize(("frame", "joint"), SPELLINGS)
@pytest.mark.parametrize(
    "start", ["MIIEvQIBADAN", "MIIEpAIBAAKC", "MHcCAQEE", "b3BlbnNzaC1rZXktdjEA"]
)
def test_a_key_without_a_header_is_known_by_its_first_bytes(frame, joint, start):
    lines = lines_of(start)
    cleaned = redact(f"data = {spelled(lines, frame, joint)}")
    assert [line for line in lines if line[-12:] in cleaned] == []


@pytest.mark.parametrize("name", ["privateKey = ", "SIGNING_KEY = (\n    ", '"secret": [\n  '])
@pytest.mark.parametrize("joint", [" +\n  ", "\n  ", ",\n  "])
def test_a_telling_name_gives_away_every_line(name, joint):
    lines = lines_of()
    cleaned = redact(name + spelled(lines, '"{}"', joint))
    assert [line for line in lines if line[-12:] in cleaned] == []


@pytest.mark.parametrize(
    "text",
    [
        f'pem.replace("{BEGIN}", "").replace("{END}", "")',
        f'if text.startswith("{BEGIN}"):\n    fail("UnsupportedPrivateKeyEncodingError")',
        f'pem = "{BEGIN}" + body + "{END}"',
        spelled(["-----BEGIN CERTIFICATE-----", *lines_of("MIIDdzCCAl+g")], '"{}"', " +\n"),
        "publicKey = " + spelled(lines_of("MIIBIjANBgkq"), '"{}"', " +\n"),
    ],
)
def test_code_about_keys_and_public_ones_stay(text):
    assert redact(text) == text
