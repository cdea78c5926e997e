"""The messages that docs/troubleshooting.md quotes are still the gateway's."""

import re

from .pages import DOCS, pattern, prose, sources


def go_strings() -> list[str]:
    """The product's string literals, joined where they are continued with a plus."""
    files = sources("*.go", ":!*_test.go", ":!tests", ":!examples")
    code = "\n".join(file.read_text() for file in files)
    code = re.sub(r"^\s*//.*", "", code, flags=re.MULTILINE)
    return re.findall(r'"(?:[^"\\\n]|\\.)*"|`[^`\n]*`', re.sub(r'"\s*\+\s*"', "", code))


def test_each_message_is_in_the_source():
    tables, _ = prose(DOCS / "troubleshooting.md").split("## Status codes")
    messages = re.findall(r"^\| `(.+?)` \|", tables, re.MULTILINE)
    assert messages
    strings = go_strings()
    assert [quoted for quoted in messages if not any(map(pattern(quoted).search, strings))] == []
