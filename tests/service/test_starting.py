"""What makes a start quick changes nothing that is stored."""

import subprocess
import sys
import threading
import time

from substrate.home.folder import Home
from substrate.home.settings import Settings
from substrate.server.class_archive import ClassArchive
from substrate.service.daemon import Service
from substrate.service.supervisor import Supervisor
from substrate.service.traffic import Traffic
from substrate.service.warm_up import warm_up
from tests.support import refused


def test_the_warm_up_stores_nothing(world):
    before = world.engine.database.unscoped("identities")
    warm_up(world.engine, Traffic(), threading.Event())
    assert sorted(world.engine.database.unscoped("identities")) == sorted(before)
    assert world.cypher("MATCH (m:Note {content: 'Warm up the Neo4j planner'}) RETURN m") == []


def test_a_service_that_is_stopping_does_not_wait_for_its_warm_up(world, monkeypatch):
    stopping, begun = threading.Event(), []
    monkeypatch.setattr("substrate.service.warm_up.perform", lambda call, _: (begun.append(call), stopping.set()))
    warm_up(world.engine, Traffic(), stopping)
    assert 1 <= len(begun) <= 2


def test_the_services_own_work_waits_for_a_call_to_end():
    traffic, order = Traffic(), []
    waiting = threading.Thread(target=lambda: (traffic.await_lull(120), order.append("own work")))
    with traffic.call():
        waiting.start()
        waiting.join(0.5)
        order.append("call")
    waiting.join()
    assert order == ["call", "own work"]


def test_asking_whether_it_is_ready_keeps_a_service_awake_and_does_not_hold_back_its_warm_up(tmp_path):
    supervisor = Supervisor(Home(tmp_path), Settings())
    traffic = supervisor.traffic
    traffic._last_call = traffic._last_wanted = time.monotonic() - 3600
    with Service(supervisor) as service, refused("STARTING"):
        service.answer({"operation": "ready"})
    assert traffic.is_lull and traffic.idle_seconds < 3600


def test_an_archive_of_classes_is_used_only_when_whole_and_for_the_same_jars(tmp_path, monkeypatch):
    monkeypatch.setenv("SUBSTRATE_CACHE", str(tmp_path))
    jar, listing = tmp_path / "neo4j.jar", tmp_path / "classes.list"
    jar.touch(), listing.write_text("java/lang/Object\n")

    def archive(version="25"):
        return ClassArchive([jar], [version], listing)

    def is_used(version="25"):
        return any("SharedArchiveFile" in option for option in archive(version).options())

    def dump_and_exit_with(code):
        script = f"import sys; open(sys.argv[-1].partition('=')[2], 'w'); sys.exit({code})"
        archive().make(lambda *options: subprocess.Popen([sys.executable, "-c", script, *options]))

    dump_and_exit_with(1)
    assert not is_used()
    dump_and_exit_with(0)
    assert (is_used(), is_used("26")) == (True, False)
    archive().discard()
    assert not is_used()
