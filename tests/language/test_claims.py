import pytest

from substrate.language import claims


def may_merge(first, second):
    return claims.same_particulars(first, second) and claims.same_roles(first, second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("The limit is 100 requests.", "The limit is 1000 requests."),
        ("Retry 3 times, 5 seconds apart.", "Retry 5 times, 3 seconds apart."),
        ("Mira owns billing.", "Omar owns billing."),
        ("The review is on monday.", "The review is on friday."),
        ("The cache is shared.", "The cache isn't shared."),
        ("The proxy calls the gateway.", "The gateway calls the proxy."),
        ("The proxy calls the gateway.", "The proxy is called by the gateway."),
        ("Copy from staging to production.", "Copy to staging from production."),
        ("The job may fail.", "The job must fail."),
        ("The build was green.", "The build is green."),
        ("The cap is 10 MB.", "The cap is 10 Mb."),
        ("The link carries 10 Mb/s.", "The link carries 10 mb/s."),
        ("The code is Hunter2x.", "The code is hunter2X."),
        ("Run it with -v.", "Run it with -V."),
        ("Use `a < b` here.", "Use `a <= b` here."),
        ("服务器在东京", "服务器在大阪"),
    ],
)
def test_the_guards_keep_lookalikes_apart(first, second):
    assert not may_merge(first, second)
    assert not may_merge(second, first)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("The scheduler starts the export.", "The export is started by the scheduler."),
        ("On Fridays we freeze the branch.", "We freeze the branch on Fridays."),
        ("Bob starts the export.", "The export is started by Bob."),
        ("The queue of web-billing holds 12 jobs.", "The queue of web-billing contains 12 jobs."),
        ("The build log is kept.", "The log of the build is kept."),
        ("It retries five times.", "It retries 5 times."),
    ],
)
def test_the_guards_let_grammar_through(first, second):
    assert may_merge(first, second)
    assert may_merge(second, first)


def test_another_subject_is_no_reason_for_a_conflict():
    assert claims.opposed("The timeout is 30 seconds.", "The timeout is 60 seconds.")
    assert claims.opposed("The blog runs on MySQL 8.", "The blog runs on PostgreSQL 16.")
    assert claims.opposed("web-billing needs 12 workers.", "web-billing requires 3 workers.")
    assert not claims.opposed("Server 3 listens on port 80.", "Server 4 listens on port 90.")
    assert not claims.opposed("billing listens on port 80.", "search listens on port 90.")
    assert not claims.opposed("The suite of web-app has 11 cases.", "The suite of mail-api contains 68 cases.")
    assert not claims.opposed("Mira likes tea.", "Omar likes coffee.")


def test_a_plain_denial_denies_nothing_but_the_others_words():
    assert claims.plainly_denied("The nightly job rebuilds the search index.", "No job rebuilds the index.")
    assert not claims.plainly_denied("The job rebuilds the index.", "The job does not rebuild the index on Sundays.")
    assert not claims.plainly_denied("The job rebuilds the index.", "The job rebuilds the index.")


def test_swapped_roles_conflict_only_where_they_last():
    assert claims.opposed("The proxy calls the gateway.", "The gateway calls the proxy.")
    assert not claims.opposed("The proxy is calling the gateway.", "The gateway is calling the proxy.")
