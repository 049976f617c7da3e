import pytest

from substrate.language.replacement import Statements, is_plain


@pytest.mark.parametrize(
    ("earlier", "later", "plain"),
    [
        ("The API runs on port 8080.", "The API now runs on port 9090.", True),
        ("The pool size is 20.", "The pool size is 50.", True),
        ("The capital of Orlavia is Tesk.", "The capital of Orlavia is Port Brunn.", True),
        ("The cache is shared.", "The cache is no longer shared.", True),
        ("We install JS dependencies with yarn.", "pnpm has replaced yarn in this repo.", True),
        ("Error reports go to Sentry.", "We dropped Sentry, exceptions are sent to Honeybadger.", True),
        ("The queue runs on RabbitMQ.", "We moved off RabbitMQ in May.", True),
        ("The queue runs on RabbitMQ.", "We haven't moved off RabbitMQ.", False),
        ("We install JS dependencies with yarn.", "yarn has replaced npm in this repo.", False),
        ("Payments go through Braintree.", "We had Adyen, which replaced Braintree in Tahini.", False),
        ("My son is Tom.", "I dropped Tom at school.", False),
        ("The first release was built with yarn.", "pnpm has replaced yarn.", False),
        ("The library supports Python 3.11.", "The library supports Python 3.12.", False),
        ("The library supports Python 3.11.", "The library now also supports Python 3.12.", False),
        ("Tested with 3 workers.", "Now tested with 7 workers.", False),
        ("Server 1 has 16 cores.", "Server 2 now has 16 cores.", False),
        ("The timeout is 60 seconds.", "The timeout is 1 minute.", False),
        ("The owner is Mira.", "The owner is Mira Holt.", False),
    ],
)
def test_only_the_plainest_changes_need_no_judge(earlier, later, plain):
    assert is_plain(Statements(earlier, later, 0.9)) is plain
