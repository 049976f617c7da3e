"""Each project gets the work that was done in it, and no other project does."""

# ruff: noqa: F811 (the fixture `at` is imported)
import json
import shutil
import uuid
from pathlib import Path
from types import SimpleNamespace

import pytest

from substrate.cli.main import main
from substrate.home import cached_briefings
from substrate.home.capture_switch import set_capture
from substrate.home.folder import Home
from substrate.home.workplace import describe_project
from substrate.hooks.main import respond
from substrate.service.jobs import Upkeep
from substrate.transport import launch
from tests.sessions.chat import Chat
from tests.sessions.test_projects import at, git, repository  # noqa: F401
from tests.support import CALIBRATION, InProcess, texts

LETTER = "Draft the letter to my lawyer", "I drafted it, offering 40,000. I haven't added the custody schedule yet."
VAT = "Fix the rounding of the VAT", "I rounded the VAT per line. I haven't updated the invoice template yet."
FEED = "Add a feed for the essays", "I added the Atom feed. I haven't written the sitemap yet."


@pytest.fixture
def home(world):
    set_capture(str(world.engine.home.path), on=True)
    return world.engine.home.path


@pytest.fixture
def chat_in(world, home):
    return lambda folder: Chat(world, SimpleNamespace(path=folder))


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "code" / "shop")


@pytest.fixture
def blog(tmp_path):
    return repository(tmp_path / "code" / "blog")


@pytest.fixture
def letters(tmp_path):
    (tmp_path / "letters" / "drafts").mkdir(parents=True)
    return tmp_path / "letters"


@pytest.fixture
def site(tmp_path):
    site = repository(tmp_path / "site")
    theme = repository(tmp_path / "theme", "https://example.com/acme/theme")
    git(site, "-c", "protocol.file.allow=always", "submodule", "add", theme, "theme")
    git(site, "commit", "-m", "Add the theme")
    return site


@pytest.fixture
def stored(at, world):
    """All the words of the memories that apply in a folder."""

    def words(folder, project=None):
        owner = at(folder)
        return str([owner.read(found.id) for found in owner.recall(project=project, limit=50).results])

    return words


def cd(chat, folder):
    chat.repository = SimpleNamespace(path=folder)


def worked(chat, turn, file="a.py"):
    chat.turn(*turn, edits=[file])
    chat.end()


def ignore(home, *folders):
    (home / "ignored.json").write_text(json.dumps({"keys": [f"path:{folder}" for folder in folders]}))


def order(owner, when, **check):
    project = check.pop("project", None) or owner._caller["project_name"]
    return owner.calibrate(principle=f"Never {when}.", when=[when], project=project, **check, **CALIBRATION).id


def output(chat, event, **fields):
    sent = {"hook_event_name": event, "session_id": uuid.uuid4().hex, "cwd": str(chat.repository.path)} | fields
    return str(respond(chat.client, sent, chat.home, chat.world.identity))


def pauses(chat, command):
    return "deny" in output(chat, "PreToolUse", tool_name="Bash", tool_input={"command": command})


def test_work_in_a_plain_folder_belongs_to_that_folder(chat_in, stored, at, letters, shop, tmp_path):
    chat = chat_in(letters)
    chat.turn("Remember that the hearing is in courtroom nine.", "Noted.")
    cd(chat, letters / "drafts")
    worked(chat, LETTER)
    (namesake := tmp_path / "other" / "letters").mkdir(parents=True)
    for elsewhere in (shop, namesake):
        other = chat_in(elsewhere)
        told = stored(elsewhere) + other.start() + other.fire("prompt", prompt="what did we offer in the letter?")
        assert not any(word in told for word in ("lawyer", "40,000", "custody", "courtroom"))
    assert all(word in chat_in(letters).start() for word in ("lawyer", "custody", "courtroom"))
    assert "40,000" in stored(letters)
    assert "40,000" in stored(shop, "letters")
    assert "custody" in chat_in(repository(letters)).start()
    assert at(letters).verify().ok


def test_what_is_stored_on_purpose_outside_a_repository_applies_everywhere(chat_in, at, world, letters, shop):
    chat = chat_in(letters)
    worked(chat, LETTER)
    at(letters).remember("The office closes at noon.")
    world.agent(session=chat.id).checkpoint("Finish the letter", unresolved=["Post it to the court"])
    assert texts(at(shop).recall()) == ["The office closes at noon."]


def test_a_plain_folder_does_not_take_a_repositorys_name(chat_in, at, shop, tmp_path):
    at(shop).remember("The port is 8000.")
    (tmp_path / "shop").mkdir()
    worked(chat_in(tmp_path / "shop"), LETTER)
    assert texts(at(tmp_path).recall(project="shop")) == ["The port is 8000."]


def test_a_session_that_crosses_repositories_gives_each_its_part(chat_in, stored, at, shop, blog):
    chat = chat_in(shop)
    chat.turn(*VAT, edits=["vat.py"])
    cd(chat, blog)
    worked(chat, FEED, "feed.py")
    of_shop, of_blog = ("VAT", "vat.py", "invoice"), ("essays", "feed.py", "sitemap")
    for folder, own, others in ((shop, of_shop, of_blog), (blog, of_blog, of_shop)):
        assert all(word in chat_in(folder).start() for word in own)
        assert not any(word in stored(folder) for word in others)
    at(blog).erase(project="shop", confirm=True)
    assert "VAT" not in stored(blog, "*")
    assert at(blog).verify().ok


def test_a_turn_goes_where_it_did_its_work(chat_in, stored, shop, blog):
    chat = chat_in(shop)
    chat.fire("prompt", prompt=VAT[0])
    chat.use("Edit", "vat.py")
    cd(chat, blog)
    chat.reply(VAT[1])
    cd(chat, shop)
    chat.fire("prompt", prompt=FEED[0])
    cd(chat, blog)
    chat.use("Edit", "feed.py")
    chat.reply(FEED[1])
    chat.end()
    assert [("VAT" in stored(folder), "feed" in stored(folder)) for folder in (shop, blog)] == [
        (True, False),
        (False, True),
    ]


def test_a_session_above_several_repositories(chat_in, stored, at, shop, blog):
    order(at(shop), "run npm publish")
    chat = chat_in(shop.parent)
    assert (pauses(chat, "cd shop && npm publish"), pauses(chat, "cd blog && npm publish")) == (True, False)
    worked(chat, (f"{VAT[0]}. Remember that the database is on port 5544.", VAT[1]), "shop/vat.py")
    assert stored(blog) == "[]"
    assert all(word in chat_in(shop).start() for word in ("VAT", "vat.py", "invoice"))
    assert all(word in chat_in(shop.parent).start() for word in ("VAT", "shop/vat.py", "invoice", "5544"))


@pytest.mark.parametrize("route", ["iib", "ibb", "bib", "bii", "bbi", "by its path"])
def test_an_ignored_projects_turn_is_never_kept(route, chat_in, stored, home, blog, tmp_path):
    secret = repository(tmp_path / "secretco")
    ignore(home, secret)
    chat = chat_in(blog)
    chat.turn(*FEED, edits=["feed.py"])
    prompt, edit, stop = [blog] * 3 if route == "by its path" else [secret if at == "i" else blog for at in route]
    cd(chat, prompt)
    chat.fire("prompt", prompt="Price the merger with Initech")
    cd(chat, edit)
    chat.use("Edit", secret / "merger.md" if "i" in route[1] or route == "by its path" else "notes.md")
    cd(chat, stop)
    chat.reply("The merger costs nine million. I haven't told Initech yet.")
    cd(chat, blog)
    chat.turn("Now proofread the about page", "I proofread the about page.")
    cd(chat, stop)
    chat.end()
    kept = stored(blog, "*")
    assert not any(word in kept for word in ("merger", "Initech", "secretco"))
    assert all(word in kept for word in ("Atom feed", "I proofread", "checkpoint"))


@pytest.mark.parametrize(
    ("tool", "given"),
    [
        *[
            ("Bash", {"command": command})
            for command in (
                "ls -R ../secretco",
                "wc -l ../secretco/*.md",
                "python3 ../secretco/run.py",
                "../secretco/run.py",
                "make --file=../secretco/run.py",
            )
        ],
        ("Glob", {"pattern": "**/*.md", "path": "../secretco"}),
    ],
)
def test_a_turn_whose_call_names_an_ignored_project_is_not_kept(tool, given, chat_in, stored, home, blog):
    secret = repository(blog.parent / "secretco")
    (secret / "run.py").touch()
    ignore(home, secret)
    chat = chat_in(blog)
    chat.fire("prompt", prompt="Price the merger with Initech")
    chat.fire("tool", tool_name=tool, tool_input=given)
    chat.reply("The merger costs nine million.")
    chat.fire("prompt", prompt="Now proofread the about page")
    chat.fire("tool", tool_name="Bash", tool_input={"command": "ls .. && echo secretco"})
    chat.reply("I proofread the about page.")
    chat.end()
    kept = stored(blog, "*")
    assert ("merger" in kept, "I proofread" in kept) == (False, True)


def test_what_is_to_be_remembered_is_dropped_too_if_its_turn_enters_an_ignored_project(chat_in, stored, home, blog):
    secret = repository(blog.parent / "secretco")
    ignore(home, secret)
    chat = chat_in(blog)
    chat.turn("Remember that the merger is with Initech.", "Noted.", edits=[secret / "merger.md"])
    chat.turn("Remember that the feed is Atom.", "Noted.")
    kept = stored(blog, "*")
    assert ("Initech" in kept, "the feed is Atom" in kept.replace("Remember that the feed", "")) == (False, True)


@pytest.mark.parametrize("damaged", ['{"keys": ["path:/co', "", '{"keys": "path:/code"}', "[]"])
def test_a_damaged_list_of_ignored_projects_ignores_all_and_says_so(damaged, chat_in, stored, at, home, shop):
    order(at(shop), "run npm publish")
    (home / "ignored.json").write_text(damaged)
    chat = chat_in(shop)
    assert chat.start() == ""
    assert "ignored.json is damaged" in output(chat, "SessionStart")
    worked(chat, VAT)
    assert "VAT" not in stored(shop)
    assert pauses(chat, "npm publish")


def test_a_damaged_switch_is_not_written_over(chat_in, stored, home, shop, monkeypatch, capsys):
    (home / "capture.json").write_text('{"home": true, "projects": {"exa')
    chat = chat_in(shop)
    chat.turn(*VAT)
    assert stored(shop) == "[]"
    assert "capture.json is damaged" in output(chat, "SessionStart")
    (home / "ignored.json").write_text('{"keys": ["exa')
    monkeypatch.setenv("SUBSTRATE_HOME", str(home))
    for command in (["capture", "on"], ["project", "ignore"], ["import", "--found"]):
        assert main(command) == 1
        assert "is damaged" in capsys.readouterr().err
    launch.stop(Home(home))


def test_a_home_folder_in_git_holds_only_the_folders_that_it_tracks(chat_in, stored, letters, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(repository(tmp_path)))
    for name in ("recipes", ".vim"):
        (tmp_path / name).mkdir()
    (tmp_path / ".vim" / "vimrc").touch()
    git(tmp_path, "add", ".vim")
    worked(chat_in(letters), LETTER)
    worked(chat_in(tmp_path / ".vim"), FEED)
    found = [[word for word in ("40,000", "Atom") if word in stored(tmp_path / f)] for f in ("letters", "recipes", "")]
    assert found == [["40,000"], [], ["Atom"]]


def test_a_submodule_is_part_of_the_repository_around_it(chat_in, at, site):
    order(at(site), "run npm publish")
    chat = chat_in(site)
    chat.fire("prompt", prompt=FEED[0])
    cd(chat, site / "theme")
    chat.use("Edit", "footer.html")
    chat.reply(FEED[1])
    chat.end()
    for folder in (site, site / "theme"):
        assert all(word in chat_in(folder).start() for word in ("essays", "theme/footer.html", "sitemap"))
    assert pauses(chat, "npm publish")
    assert pauses(chat, "cd .. && npm publish")


def test_a_submodule_keeps_its_own_orders_memories_and_branch(chat_in, at, site, tmp_path):
    order(at(tmp_path / "theme"), "run npm publish")
    at(tmp_path / "theme").remember("The accent is teal.")
    order(at(site), "run git commit", on=["release"], project="*")
    git(site / "theme", "checkout", "-b", "release")
    outer, inner = chat_in(site), chat_in(site / "theme")
    for command in ("npm publish", "git commit -m x"):
        assert (pauses(outer, command), pauses(outer, f"cd theme && {command}")) == (False, True)
        assert (pauses(inner, command), pauses(inner, f"cd .. && {command}")) == (True, False)
    assert "teal" in inner.start()


@pytest.mark.parametrize("commit", [True, False])
def test_another_repository_at_the_same_path_gets_no_orders_and_no_cached_briefing(
    commit, chat_in, at, world, home, tmp_path
):
    folder = repository(tmp_path / "shop", commit=False)
    order(at(folder), "run npm publish")
    chat_in(folder).start()
    world.engine.derived.catch_up(at_once=True)
    git(folder, "commit", "--allow-empty", "-m", "first")
    at(folder).remember("After the first commit.")
    assert pauses(chat_in(folder), "npm publish")
    at(tmp_path)
    shutil.rmtree(folder)
    repository(folder, commit=False)
    if commit:
        git(folder, "commit", "--allow-empty", "-m", "another")
    assert not pauses(chat_in(folder), "npm publish")
    assert "npm" not in str(cached_briefings.read(str(home), at(folder)._caller))
    at(folder).remember("Of the new one.")
    assert texts(at(folder).recall()) == ["Of the new one."]


SPELLINGS = [
    ("https://github.com/acme/shop", "git@github-work:acme/shop.git"),
    ("https://github.com/acme/shop", "gh:acme/shop"),
    ("https://github.com/acme/shop", "ssh://git@ssh.github.com:443/acme/shop.git"),
    ("https://acme@dev.azure.com/acme/web/_git/shop", "git@ssh.dev.azure.com:v3/acme/web/shop"),
    ("https://acme.visualstudio.com/DefaultCollection/web/_git/shop", "acme@vs-ssh.visualstudio.com:v3/acme/web/shop"),
    ("https://git.example.com/scm/web/shop.git", "ssh://git@git.example.com:7999/web/shop.git"),
]


@pytest.mark.parametrize("origins", [*SPELLINGS, *(pair[::-1] for pair in SPELLINGS)])
def test_two_spellings_of_an_address_are_one_project(origins, at, tmp_path, monkeypatch):
    (tmp_path / ".ssh").mkdir()
    (tmp_path / ".ssh" / "config").write_text("Host other\n  HostName example.org\nHost *\nInclude work\n")
    (tmp_path / ".ssh" / "work").write_text("Host github-work # the office\n  Hostname=github.com\n")
    (tmp_path / ".gitconfig").write_text('[url "git@github.com:"]\n  insteadOf = gh:\n')
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / ".gitconfig"))
    first, second = (repository(tmp_path / str(n), origin) for n, origin in enumerate(origins))
    at(first).remember("The port is 8000.")
    assert texts(at(second).recall()) == ["The port is 8000."]
    assert texts(at(repository(tmp_path / "fork", origins[1].replace("shop", "blog"))).recall()) == []


def transcript(path, *turns):
    """Each turn is a folder, a prompt and a reply."""
    session, rows = str(uuid.uuid4()), []
    for folder, *said in turns:
        for role, text in zip(("user", "assistant"), said, strict=True):
            parent = rows[-1]["uuid"] if rows else None
            ids = {"sessionId": session, "uuid": str(uuid.uuid4()), "parentUuid": parent}
            rows.append({"type": role, "cwd": str(folder), "message": {"role": role, "content": text}} | ids)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_found_transcripts_go_to_the_project_of_their_own_folder(world, stored, home, letters, tmp_path, monkeypatch):
    flowers, books = (repository(tmp_path / "work" / name) for name in ("花店", "书店"))
    kept = tmp_path / "claude" / "projects"
    transcript(kept / "-work---" / "a.jsonl", (flowers, *VAT))
    transcript(kept / "-work---" / "b.jsonl", (books, *FEED))
    transcript(kept / "-letters" / "c.jsonl", (letters, *LETTER))
    variables = {"CLAUDE_CONFIG_DIR": kept.parent, "HOME": tmp_path, "SUBSTRATE_HOME": home}
    for name, value in (variables | {"SUBSTRATE_IDENTITY": world.identity}).items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setattr("substrate.api.Client", lambda *_, **__: InProcess(world.engine))
    assert main(["import", "--found", "all"]) == 0
    found = [[word for word in ("VAT", "Atom", "40,000") if word in stored(f)] for f in (flowers, books, letters)]
    assert found == [["VAT"], ["Atom"], ["40,000"]]


def test_each_turn_of_a_named_transcript_goes_to_its_project(at, stored, home, shop, blog, letters, tmp_path):
    ignore(home, secret := repository(tmp_path / "secretco"))
    turns = [(letters, *LETTER), (shop, *VAT), (secret, "Price the merger", "The merger is dear."), (blog, *FEED)]
    file = transcript(tmp_path / "a.jsonl", *turns)
    done = at(tmp_path).import_path(file)
    assert (done.projects, done.skipped) == ({"letters": 2, "shop": 2, "blog": 2}, 2)
    found = [[word for word in ("VAT", "Atom", "40,000") if word in stored(f)] for f in (shop, blog, letters)]
    assert found == [["VAT"], ["Atom"], ["40,000"]]
    assert at(shop).import_path(file).stored == 0
    elsewhere = transcript(tmp_path / "b.jsonl", ("/on/another/machine", "Name the walrus", "The walrus is Otto."))
    at(letters).import_path(elsewhere)
    assert ("Otto" in stored(letters), "Otto" in stored(shop)) == (True, False)


@pytest.fixture
def as_in_the_last_release(world, chat_in, letters, monkeypatch):
    """A session whose hooks named no project, and whose work was stored for everywhere."""
    with monkeypatch.context() as patch:
        for module in ("activity", "parts", "wishes", "checkpoints"):
            patch.setattr(f"substrate.sessions.{module}.at_work", lambda caller: caller)
        patch.setattr("substrate.hooks.event.describe_work", lambda folder, *_: describe_project(None, folder))
        chat = chat_in(letters)
        chat.turn("Remember that the hearing is in courtroom nine.", "Noted.")
        chat.turn("From now on use British spelling.", "I will.")
        world.agent(session=chat.id).checkpoint("Write to the lawyer", unresolved=["Find the deed of the house"])
        worked(chat, LETTER)
        world.agent().remember("The office closes at noon.")


@pytest.mark.parametrize("route", ["its folder is known", "it is not", "an export"])
@pytest.mark.usefixtures("as_in_the_last_release")
def test_old_work_for_everywhere_is_moved_to_a_project(
    route, world, new_world, stored, at, home, letters, shop, tmp_path
):
    words = ("40,000", "custody", "courtroom", "British", "deed")
    assert all(word in stored(shop) for word in words)
    if route == "an export":
        at(shop).export(tmp_path / "all.jsonl")
        world = new_world()
        world.operator().import_path(tmp_path / "all.jsonl")
    else:
        if route == "it is not":
            shutil.rmtree(home / "sessions")
        Upkeep(world.engine).land_spool(world.identity)
    owner = world.operator()
    assert texts(owner.recall()) == texts(owner.recall("offer to the lawyer, office")) == ["The office closes at noon."]
    assert not any(word in owner.briefing() for word in words)
    project = "letters" if route == "its folder is known" else "unfiled"
    assert all(word in str(owner.recall(project=project, limit=50)) for word in words)
    assert "40,000" in str(owner.recall("offer to the lawyer", project=project))
    assert owner.verify().ok


def test_only_the_operator_moves_what_hooks_do_not_store(world, operator):
    from substrate.memory.lookup import load
    from substrate.model import replies, requests

    note = operator.remember("The office closes at noon.", kind="fact").id

    def move(draft):
        draft.amend(load(draft.graph, [note])[0], project="p0")
        return replies.Reply()

    caller = requests.Caller(identity=world.identity, session="s")
    world.engine.writer(caller, "tidy", "k").commit(requests.Nothing(), replies.Reply, move)
    assert "without the operator's signature" in operator.verify().problems[0].message


def test_citations_beside_and_inside_a_submodule(at, site, tmp_path):
    files = {".gitignore": "secrets.yaml\n", "secrets.yaml": "a: 1\n", "theme/.gitignore": "out.js\n"}
    files |= {"theme/out.js": "x\n", "theme/util.py": "def tint_colour():\n    return 1\n"}
    for name, text in files.items():
        Path(site, name).write_text(text)
    owner = at(site)
    by_path = owner.remember("See theme/util.py, theme/out.js and secrets.yaml.").id
    by_name = owner.remember("`tint_colour` gives the accent.").id
    assert [cited.path for cited in owner.read(by_path).cites] == ["theme/util.py"]
    assert "theme/util.py" in str(owner.read(by_name).cites)
    git(tmp_path, "clone", site, "second")
    assert [result.code for result in at(tmp_path / "second").recall().results] == [None, None]
