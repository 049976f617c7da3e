import json
import shutil
import subprocess
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import COMMAND


@contextmanager
def running_ui(shell, cwd=None):
    """Runs `substrate ui`, and gives the link that it prints."""
    with subprocess.Popen([COMMAND, "ui", "--json"], env=shell.environment, cwd=cwd, stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())["url"]
        finally:
            process.terminate()


@pytest.fixture
def start(shell):
    with ExitStack() as running:
        yield lambda shell=shell, cwd=None: running.enter_context(running_ui(shell, cwd))


# Not for the session: Playwright keeps an event loop running, and other files start their own.
@pytest.fixture(scope="module")
def chromium():
    assert shutil.which("chromium"), "install chromium"
    with sync_playwright() as playwright:
        expect.set_options(timeout=30_000)
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@contextmanager
def watched_page(chromium):
    """Whatever a test does, no page may fail, ask another host, open a dialog or break its own policy."""
    wrong = []
    with chromium.new_context() as context:
        page = context.new_page()
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or wrong.append(request.url))
        page.on("response", lambda response: response.status < 500 or wrong.append(response.url))
        page.on("dialog", lambda dialog: (wrong.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: "Content Security Policy" in message.text and wrong.append(message.text))
        yield page
    assert wrong == []


@pytest.fixture
def page(chromium):
    with watched_page(chromium) as page:
        yield page


@pytest.fixture
def ada(shell):
    with shell.api(agent="ada", project="shop") as ada:
        yield ada


@pytest.fixture
def operator(shell):
    with shell.api(operator=True, project="*") as operator:
        yield operator
