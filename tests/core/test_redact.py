import pytest
from hypothesis import given
from hypothesis import strategies as st

from aan.core import durations, redact
from aan.errors import AanError

SECRET = "Zq8xT4mW2pL9vB6n"


@pytest.mark.parametrize(
    "text",
    [
        *(f"password: {SECRET}", f"GITHUB_TOKEN={SECRET}", f'{{"api_key": "two {SECRET}"}}'),
        *(f"Authorization: Bearer {SECRET}", f"Authorization: Basic {SECRET}", f"use sk-ant-{SECRET}"),
        *(
            f"ghp_{SECRET}",
            f"xoxb-1234-{SECRET}",
            f"https://example.com/?k={SECRET}",
            f"{SECRET}@example.com",
        ),
        *(f"postgres://app:{SECRET}@db/main", f"{SECRET}/{SECRET}+{SECRET}=", f"{SECRET}/{SECRET}/{SECRET}"),
        *(f"AWS_SECRET_ACCESS_KEY={SECRET}", f"\x1b[1;32mtoken\x1b[0m: {SECRET}", f"\x1b[32mghp_{SECRET}"),
    ],
)
def test_a_secret_is_removed(text):
    assert SECRET not in redact.redact(f"see {text} now")


@pytest.mark.parametrize(
    "text",
    [
        "Fix the task-list and risk-assessment pages",
        "Edit src/main/java/com/example/billing/InvoiceService/v2/helpers",
        "Count the tokens of each request",
        "修复登录页面",
    ],
)
def test_ordinary_text_stays(text):
    assert redact.redact(text) == text


def test_a_title_is_redacted_before_it_is_cut():
    assert SECRET[:4] not in redact.title("x " * 35 + f"sk-{SECRET}")


@given(st.text(st.characters()))
def test_a_title_is_one_short_line_without_controls(text):
    title = redact.title(text)
    assert len(title) <= 80
    assert not any(ord(c) < 32 or 127 <= ord(c) < 160 for c in title)
    assert title.encode().decode() == title


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), ("45s", 45), ("10 min", 600), ("1H30m", 5400), ("0.5d", 43200)]
)
def test_durations_are_read_as_people_write_them(text, seconds):
    assert durations.seconds(text) == seconds


@pytest.mark.parametrize("text", ["", "soon", "-5m", "5ms", "nan", "1e99"])
def test_anything_else_is_not_a_duration(text):
    with pytest.raises(AanError, match="is not a duration"):
        durations.seconds(text)
