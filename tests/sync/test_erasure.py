"""An erasure reaches the other machines and the shared place, and a lost machine is shut out."""

from substrate.home.capture_switch import set_capture
from substrate.sync.membership import shut_out
from substrate.sync.state import saved_state
from tests.citations.repository import SHOP, Repository
from tests.sessions.chat import Chat
from tests.support import refused
from tests.sync.conftest import files_of, git, readable_with, settle


def test_an_erasure_takes_the_words_out_of_another_machines_files_and_out_of_history(joined, machine, place):
    desk, laptop = joined(place)
    id = desk.agent.remember("The patient is Quillfeather.").id
    desk.agent.remember("The ward is closed.")
    settle(desk, laptop)
    assert laptop.operator.erase(id, confirm=True).syncs
    laptop.sync()
    assert "Quillfeather" not in readable_with(desk.key, place)

    new = machine("new")
    assert new.operator.sync_join(place, desk.key).problems == []
    assert new.texts() == ["The ward is closed."]
    desk.agent.revise(id, "The patient is Mrs Quillfeather.", mode="supersede")
    settle(desk, laptop, new)
    for each in (desk, laptop, new):
        assert "Quillfeather" not in each.everything()
        assert each.operator.verify().problems == []
        for clone in each.home.sync.glob("*.git"):
            assert git(clone, "fsck", "--unreachable", "--no-progress") == b""
            assert "Quillfeather" not in readable_with(desk.key, clone)
    assert "Quillfeather" not in readable_with(desk.key, place)


def test_an_old_file_that_comes_back_restores_nothing_and_goes_again(joined, folder):
    desk, laptop = joined(folder)
    id = desk.agent.remember("The patient is Quillfeather.").id
    settle(desk, laptop)
    old = files_of(folder)
    desk.operator.erase(id, confirm=True)
    settle(desk, laptop)
    for name, content in old:
        (folder / name).write_bytes(content)
    laptop.sync()
    assert "Quillfeather" not in laptop.everything() + readable_with(desk.key, folder)


def test_a_revision_by_a_machine_that_never_syncs_again_goes_with_the_erased(joined, folder):
    desk, laptop = joined(folder)
    id = desk.agent.remember("The patient is Quillfeather.").id
    settle(desk, laptop)
    laptop.agent.revise(id, "The patient is Mrs Quillfeather.", mode="supersede")
    laptop.sync()
    desk.operator.erase(id, confirm=True)
    desk.sync()
    assert "Quillfeather" not in desk.everything() + readable_with(desk.key, folder)


def test_an_erased_message_leaves_its_handoff_and_an_erased_project_its_name(joined, folder, tmp_path):
    desk, laptop = joined(folder)
    repository = Repository(tmp_path / "shop")
    repository.commit(SHOP)
    set_capture(str(desk.home.path), on=True)
    chat = Chat(desk.world, repository)
    chat.turn("Add jitter to the retry delay", "The jitter is in.", ["shop/net/retry.py"])
    chat.turn("Now rename the job for patient Quillfeather of ward nine", "It is renamed.", ["shop/cart.py"])
    chat.end()
    settle(desk, laptop)
    assert laptop.everything().count("Quillfeather of ward") > 1
    id = next(id for id, memory in laptop.memories().items() if "Quillfeather" in memory["content"])
    laptop.operator.erase(id, confirm=True)
    laptop.sync()
    assert "Quillfeather" not in readable_with(desk.key, folder)
    settle(desk, laptop)
    assert "Quillfeather" not in desk.everything()
    assert "Add jitter" in desk.everything()

    desk.operator.erase(project="shop", confirm=True)
    settle(desk, laptop)
    assert (laptop.memories(), laptop.operator.projects().projects) == ({}, [])
    assert "team/shop" not in readable_with(desk.key, folder)
    assert desk.operator.verify().problems == laptop.operator.verify().problems == []


def test_a_machine_that_is_shut_out_reads_and_writes_no_more_and_the_others_go_on(joined, machine, place):
    desk, laptop, lost = joined(place, "desk", "laptop", "lost")
    lost.agent.remember("From before it was lost.")
    lost.sync()
    laptop.agent.remember("Not sent yet.")
    with refused("NOT_FOUND", "laptop .*, lost "):
        desk.operator.sync_shut_out("desk")
    reply = desk.operator.sync_shut_out("Lost")
    assert [each.name for each in reply.machines] == ["desk", "laptop"]
    desk.agent.remember("From afterwards.")
    lost.agent.remember("From its finder.")
    with refused("WRONG_KEY", "shut out"):
        lost.sync()
    settle(desk, laptop)
    assert readable_with(lost.key, place) == ""
    assert desk.key == laptop.key != lost.key

    new = machine("new")
    with refused("WRONG_KEY"):
        new.operator.sync_join(place, lost.key)
    new.operator.sync_join(place, laptop.key)
    assert new.texts() == desk.texts() == ["From afterwards.", "From before it was lost.", "Not sent yet."]


def test_of_two_machines_that_shut_a_third_out_at_once_the_second_is_told_to_join_again(joined, folder):
    desk, laptop, _ = joined(folder, "desk", "laptop", "lost")
    settle(desk, laptop)
    shut_out(laptop.home, saved_state(laptop.home), "lost")
    laptop.agent.remember("Not sent yet.")
    desk.operator.sync_shut_out("lost")
    with refused("WRONG_KEY", "sync join"):
        laptop.sync()
    laptop.operator.sync_join(folder, desk.key)
    settle(desk, laptop)
    assert desk.texts() == ["Not sent yet."]


def test_a_remote_that_keeps_its_history_still_syncs_and_is_named(joined, remote):
    desk, laptop = joined(remote)
    git(remote, "config", "receive.denyNonFastForwards", "true")
    id = desk.agent.remember("The patient is Quillfeather.").id
    settle(desk, laptop)
    desk.operator.erase(id, confirm=True)
    assert "allow force-pushes" in desk.sync().problems[0]
    laptop.sync()
    assert laptop.texts() == []
    git(remote, "config", "receive.denyNonFastForwards", "false")
    assert desk.sync().problems == []
    assert "Quillfeather" not in readable_with(desk.key, remote)
