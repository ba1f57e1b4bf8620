import re
import shutil
from contextlib import ExitStack
from functools import cache
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from edge.core.config import Config, ConsoleSettings
from edge.core.role import Role
from edge.hub import setup
from edge.hub.console import accounts
from edge.hub.console.app import serving
from edge.hub.console.console import Console
from edge.hub.hub import Hub
from edge.system.state_folder import StateFolder
from tests.needs import missing

PASSWORD = "a long test password"
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

_stored = cache(accounts._new_hash)


@pytest.fixture
def hub(tmp_path):
    folder = StateFolder(tmp_path / "hub")
    setup.initialise(folder, "palmgate")
    with Hub.open(folder) as hub:
        hub.store.accounts.add_operator("manager", _stored(PASSWORD), Role.ADMINISTRATOR)
        yield hub


@pytest.fixture
def start(hub):
    """Serves a console on a free loopback port. `pages` is signed in, `api` has a token, and `nobody` has neither."""
    with ExitStack() as stack:

        def start(verify=False, **settings):
            console = stack.enter_context(Console.open(hub.folder, Config(console=ConsoleSettings(port=0, **settings))))
            address = stack.enter_context(serving(console))
            nobody, pages, api = (
                stack.enter_context(httpx.Client(base_url=address, verify=verify, trust_env=False, timeout=60))
                for _ in range(3)
            )
            token = accounts.AccountService(hub.store, "a test").add_token("payroll", role=Role.ADMINISTRATOR)
            api.headers["Authorization"] = f"Bearer {token}"
            return SimpleNamespace(console=console, nobody=nobody, pages=pages, api=api, password=PASSWORD)

        yield start


@pytest.fixture
def served(start):
    return start()


@pytest.fixture
def web(served):
    """Signed in. `post` sends a form with its CSRF token, and gives the page that follows."""
    served.pages.post("/sign-in", data={"name": "manager", "password": PASSWORD})
    csrf = re.search(r'name="csrf" value="(.+?)"', served.pages.get("/").text)[1]

    def post(path, files=None, **fields):
        return served.pages.post(path, data={"csrf": csrf, **fields}, files=files, follow_redirects=True)

    served.post = post
    return served


@pytest.fixture
def page():
    chromium = shutil.which("chromium") or missing("chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=FLAGS) as browser:
        yield browser.new_page()
