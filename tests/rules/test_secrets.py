import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.secret_forms import samples
from substrate.home.private_text import without_private
from substrate.rules.secrets import redacted

# Made of parts, so that no scanner takes this file for a leak.
KEY = "q7Xk2" + "Lm9Zp4Rt8Vw3Yb6Nc1Hd5Jf0Gs"


@pytest.mark.parametrize(
    ("shape", "secret"),
    [
        ("push with {}", "ghp_" + "a1B2" * 9),
        ("the mail key {} works", "SG." + "a" * 21 + "1." + "b" * 43),
        ("twilio {}", "SK" + "0a" * 16),
        ("DATABASE_URL=postgres://app:{}@db/shop", "plum"),
        ("curl -H 'Authorization: Bearer {}' example.com", "abc123"),
        ("export DB_PASSWORD={}", "plum"),
        ('{{"api_key": "{}"}}', "two words"),
        ("the password for staging is {}", "marmalade"),
        ("mysql -u root -p{} shop", "plum7"),
        ("redis-cli -h cache AUTH {}", "plum"),
        ("redis-cli -h cache AUTH {}", "failed!77"),
        ("try {} instead", KEY),
        ("-----BEGIN RSA PRIVATE " + "KEY-----\n{}", "MIIEow"),
    ],
)
def test_a_secret_is_hidden(shape, secret):
    hidden = redacted(shape.format(secret))
    assert secret not in hidden and "[secret]" in hidden
    assert redacted(hidden) == hidden


@pytest.mark.parametrize(
    "text",
    [
        "Committed as 3f786850e387550fdab836ed7e6dc881de23001b.",
        "The password is hashed with argon2, and the token is refreshed hourly.",
        "redis-cli -h cache ping printed AUTH failed: WRONGPASS invalid username-password pair",
        "valkey-cli says auth required.",
        "def login(password: str, token=None)",
        "api_key = os.environ['API_KEY']",
        "See src/components/CheckoutSummaryPanel2/index.tsx and test_retry_after_429_is_honoured.",
        "The request id was 123e4567-e89b-12d3-a456-426614174000.",
    ],
)
def test_ordinary_talk_of_code_is_kept(text):
    assert redacted(text) == text


def test_private_tags_nest_take_any_case_and_need_no_end():
    texts = ["a<private>b<private>c</private>d</private>e", "a<PRIVATE>b</Private>e", "ae<private>b"]
    assert [without_private(text) for text in texts] == ["ae"] * 3


@pytest.mark.parametrize("tag", ["<private reason='x'>", "<private >", "<Private\n>", "< private>"])
def test_a_private_tag_may_have_attributes_and_spaces(tag):
    assert without_private(f"a{tag}b</private >e") == "ae"


def test_other_tags_are_not_private():
    text = "<private-key>a</private-key> <privateer> b</private>"
    assert without_private(text) == text


def test_every_form_of_the_tuning_set_is_read_rightly():
    assert [sample.text for sample in samples("tuning", draws=3) if not sample.is_right()] == []


PARTS = ["password", "DB_PASS", "token", "key", " is ", "=", ": ", " ", "\n", '"', "'", "`", "|", ",", "@", "://", "/"]
PARTS += ["admin", "Plum77tree", KEY, "plum", "-p", "mysql", "[secret]", "İ", "<", ">", "</", "(", ")", "\\", "密码"]


@given(st.lists(st.sampled_from(PARTS), max_size=25).map("".join))
def test_hiding_twice_changes_nothing_more_and_adds_nothing_but_the_mark(text):
    hidden = redacted(text)
    assert redacted(hidden) == hidden
    rest = iter(text)
    assert all(character in rest for character in hidden.replace("[secret]", ""))
