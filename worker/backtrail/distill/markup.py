"""The tags that set captured text apart in a prompt."""

import re

_OUR_TAG = re.compile(
    r"<(?=\s*/?\s*(?:log|lessons|known|prompt|tool|reply|earlier_reply|summary_so_far)\b)", re.I
)


def element(tag: str, text: str, attributes: str = "") -> str:
    """The text cannot close this element, or open another."""
    return f"<{tag}{attributes}>\n{_OUR_TAG.sub('&lt;', text)}\n</{tag}>"
