from tests.sessions.chat import Chat

FILE, CAPPED = "shop/net/retry.py", "`backoff_delay` in shop/net/retry.py caps the wait between attempts at 60 s."


def test_a_files_notes_come_once_when_it_is_first_touched_and_under_its_old_name(world, repository):
    world.agent().remember(CAPPED)
    chat = Chat(world, repository)
    assert chat.use("Read", "shop/cart.py") == ""
    assert CAPPED in chat.use("Read", FILE)
    assert chat.use("Edit", FILE) == ""
    assert CAPPED in chat.use("Read", FILE, agent_id="a subagent")
    chat.fire("compact")
    assert CAPPED in chat.run(f"cat {FILE}")
    repository.git("mv", FILE, "shop/waiting.py")
    assert f"code moved to shop/waiting.py] {CAPPED}" in Chat(world, repository, "cursor").use(
        "Read", "shop/waiting.py"
    )


def test_the_briefing_its_cached_copy_and_a_prompts_notes_are_marked(world, repository):
    world.agent().remember(CAPPED)
    world.engine.derived.catch_up(at_once=True)
    repository.replace(FILE, "60", "90")
    cold = Chat(world, repository)
    cold.is_served = False
    told = [cold.start(), Chat(world, repository).start()]
    told.append(Chat(world, repository).fire("prompt", prompt="what does backoff_delay do?"))
    assert [f"code changed] {CAPPED}" in text for text in told] == [True] * 3
    assert "cached briefing" in told[0]


def test_the_owner_can_list_what_is_stale(world, repository):
    operator = world.operator()
    stale = operator.remember(CAPPED).id
    operator.remember("`total_price` in shop/cart.py ignores tax.")
    repository.replace(FILE, "60", "90")
    assert [(each.id, each.code) for each in operator.list_memories({"only": "stale"}).results] == [(stale, "changed")]
