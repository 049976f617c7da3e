"""The owner's commands, as a person types them."""


def test_a_person_looks_through_memory_tidies_it_and_takes_that_back(shell):
    with shell.api(agent="ada", project="shop", session="monday") as ada:
        rule, decision = ada.calibrate("Round half up.").id, ada.remember("We use Postgres.", kind="decision").id
        ada.remember("asdf"), ada.remember("test"), ada.checkpoint("Add refunds")

    def says(*arguments, code=0):
        done = shell.but(SUBSTRATE_PROJECT="shop").run(*arguments)
        assert done.returncode == code, done.stderr
        return done.stdout

    assert "Moved 1 memory to shop" in says("move", rule[:8], "--to", "shop")
    assert "Pinned 2 memories" in says("pin", rule, decision)
    assert "in shop, by ada  pinned" in says("list", "--pinned")
    assert "Forget 2 memories? Nothing was changed. Add --yes" in says("forget", "--junk", code=1)
    assert "Forgot 2 memories" in says("forget", "--junk", "--yes")
    assert "3 current, 2 archived" in says("status")
    assert "Undone: 2" in says("undo")
    assert "asdf" in says("list", "--junk")
    assert "Add refunds" in says("timeline", "--since", "yesterday")
    assert "monday  ada, shop, stored 5" in says("sessions")
    assert "+ We use Postgres." in says("diff", "yesterday")
