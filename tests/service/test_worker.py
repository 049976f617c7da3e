"""None of it needs a database."""

from substrate.engine.worker import Job, Worker


def times_it_runs(job_fields, asked_at, outcomes, seconds):
    now, ran = [0], []

    def run(identity):
        ran.append(now[0])
        outcome = outcomes.pop(0) if outcomes else False
        if outcome == "fail":
            raise RuntimeError("a fault")
        return outcome

    job, worker = Job("a job", run, **job_fields), Worker(lambda: now[0])
    for now[0] in range(seconds):
        if now[0] in asked_at:
            worker.ask(job, "ada")
        worker.run()
    return ran


def test_a_burst_of_requests_is_one_run_after_its_end():
    assert times_it_runs({"quiet_seconds": 2}, {0, 1, 2, 9}, [], 20) == [4, 11]


def test_requests_that_never_pause_do_not_hold_a_job_back_for_good():
    assert times_it_runs({"quiet_seconds": 2}, range(100), [], 100) == [60]


def test_a_job_that_fails_is_tried_again_ever_more_rarely_until_it_works():
    assert times_it_runs({}, {0, 2}, ["fail"] * 4, 100) == [0, 1, 3, 7, 15]


def test_a_job_with_more_to_do_goes_on():
    assert times_it_runs({}, {0}, [True, True], 9) == [0, 1, 2]
