import re
import ssl
import subprocess
import time

import pytest
from fastapi.routing import iter_route_contexts

from edge.core import limits
from edge.core.config import ConsoleSettings
from edge.core.errors import PalmgateError
from edge.core.event import EventType
from edge.core.person import Person
from edge.hub.console.accounts import AccountService
from edge.hub.console.app import application
from edge.hub.console.authentication import COOKIE
from edge.hub.console.sessions import Sessions, Throttled, WrongPassword, device_cookie
from edge.hub.console.throttle import Throttle
from edge.store.event_log import EventFilter
from tests.mosquitto import eventually


def routes(console):
    """Every method and path that the application has, but for signing in."""
    contexts = iter_route_contexts(application(console).routes)
    found = {(method, re.sub(r"{.*?}", "x", each.path)) for each in contexts for method in each.methods or ()}
    assert len(found) > 50
    return sorted(route for route in found if route[1] != "/sign-in")


def test_every_route_refuses_a_caller_without_the_right_credentials(web, hub):
    before = list(hub.store.events.read())
    for method, path in [
        *routes(web.console),
        ("GET", "/static/console.js"),
        ("GET", "/docs"),
        ("GET", "/openapi.json"),
    ]:
        is_api = path.startswith("/api/")
        for client in (web.nobody, web.pages if is_api else web.api):
            answer = client.request(method, path)
            expected = (401, None) if is_api else (303, "/sign-in")
            assert (answer.status_code, answer.headers.get("location")) == expected, path
            assert "default-src 'none'" in answer.headers["content-security-policy"]
    assert list(hub.store.events.read()) == before


def test_every_form_needs_its_csrf_token_and_its_own_origin(web, hub):
    hub.store.people.put(Person("a"))
    for method, path in routes(web.console):
        if method == "POST" and not path.startswith("/api/"):
            for token in ({}, {"csrf": "wrong é"}):
                assert web.pages.post(path, data={"person": "a", **token}).status_code == 403, path
    web.pages.headers["Origin"] = "http://elsewhere.invalid"
    assert web.post("/person/erase", person="a").status_code == 403
    assert web.post("/sign-in", name="manager", password=web.password).status_code == 403
    assert hub.store.people.count() == 1


def test_only_known_host_names_are_answered(start):
    client = start(hosts=("Doors.invalid",)).nobody
    hosts = {"doors.invalid:1": 200, "localhost": 200, "[::1]:1": 200, "other.invalid": 421, "[": 421}
    assert {host: client.get("/sign-in", headers={"Host": host}).status_code for host in hosts} == hosts


def test_wrong_passwords_are_throttled_and_logged(served, hub, monkeypatch):
    monkeypatch.setattr(limits, "GUESS_WAIT_SECONDS", 600)  # longer than a slow machine takes

    def sign_in(name, password):
        return served.nobody.post("/sign-in", data={"name": name, "password": password})

    names = ["manager"] * (limits.GUESSES_AN_ADDRESS - 1) + ["typed in the wrong box"]
    assert {sign_in(name, "admin").status_code for name in names} == {403}
    assert sign_in("manager", served.password).status_code == 429
    details = {event.detail for event in hub.store.events.read(EventFilter(event_type=EventType.REFUSED))}
    assert details == {"manager, from 127.0.0.1"}


def test_a_guesser_keeps_out_neither_a_known_browser_nor_another_address(hub, monkeypatch):
    monkeypatch.setattr(limits, "GUESS_WAIT_SECONDS", 600)
    monkeypatch.setattr(limits, "GUESSES_AN_OPERATOR", 2)
    monkeypatch.setattr(limits, "GUESSES_AN_ADDRESS", 2)
    monkeypatch.setattr("edge.hub.console.sessions.is_password", lambda password, _: password == "right")
    device = device_cookie(Sessions().sign_in(hub.store, "manager", "right", "shared").stored_hash)
    sessions = Sessions()  # as after a restart

    def guess_until_throttled(*who):
        for _ in range(2):
            with pytest.raises(WrongPassword):
                sessions.sign_in(hub.store, "manager", "wrong", *who)
        with pytest.raises(Throttled):
            sessions.sign_in(hub.store, "manager", "right", *who)

    guess_until_throttled("shared")
    with pytest.raises(Throttled):
        sessions.sign_in(hub.store, "manager", "right", "shared", "made.up")
    assert sessions.sign_in(hub.store, "manager", "right", "shared", device).operator == "manager"
    assert sessions.sign_in(hub.store, "manager", "right", "another place").operator == "manager"
    guess_until_throttled("a third place", device)
    guess_until_throttled("2001:db8::1")
    with pytest.raises(Throttled):
        sessions.sign_in(hub.store, "manager", "right", "2001:db8::2")


def test_an_imports_preview_forgets_someone_who_is_erased(web, hub):
    hub.store.people.put(Person("a"))
    web.post("/import", files={"table": ("t.csv", "person,name\na,Ada\n")})
    session = web.console.sessions.find(hub.store, web.pages.cookies[COOKIE], time.monotonic())
    assert session.preview
    hub.people("a test").erase("a")
    eventually(lambda: session.preview is None)


def test_waits_double_up_to_a_limit_and_are_forgotten():
    throttle, waits = Throttle(free=3, longest=10), []
    for now in (0, 1, 2, 20, 40, 60, 80, 10_000):
        throttle.count("a", now)
        waits.append(throttle.wait("a", now))
    assert (waits, throttle.wait("b", 0)) == ([0, 0, 2, 4, 8, 10, 10, 0], 0)


def test_a_session_expires_and_a_live_page_does_not_keep_it(web, hub):
    sessions, key = web.console.sessions, web.pages.cookies[COOKIE]
    session = sessions.find(hub.store, key, time.monotonic())
    used = session.used
    web.pages.get("/events", headers={"X-Live": "1"})
    assert session.used == used
    assert sessions.find(hub.store, key, used + limits.SESSION_IDLE_SECONDS + 1) is None
    session.began -= limits.SESSION_SECONDS
    assert web.pages.get("/").status_code == 303


@pytest.mark.parametrize("end", ["sign out", "new password", "removal"])
def test_an_old_cookie_opens_nothing(web, hub, end):
    cookie = {"Cookie": f"{COOKIE}={web.pages.cookies[COOKIE]}"}
    assert web.nobody.get("/", headers=cookie).status_code == 200
    if end == "sign out":
        web.post("/sign-out")
    elif end == "new password":
        AccountService(hub.store, "a test").set_password("manager", "another long password")
    else:
        AccountService(hub.store, "a test").remove_operator("manager")
    assert web.nobody.get("/", headers=cookie).status_code == 303


def test_tokens_are_hashed_and_end_with_revocation_their_operator_or_a_restore(web, hub):
    def works(secret):
        return web.nobody.get("/api/doors", headers={"Authorization": f"Bearer {secret}"}).status_code == 200

    first, second = (re.search(r"palmgate_[\w-]+", web.post("/account/tokens", name=name).text)[0] for name in "ab")
    third = AccountService(hub.store, "a test").add_token("c")
    stored = subprocess.check_output(
        ["cat", *hub.folder.path.glob("gallery.db*")]
    )  # here, closing them drops our locks
    assert stored
    assert not any(secret.encode() in stored for secret in (first, web.password))
    web.post("/account/revoke", name="a")
    assert [works(each) for each in (first, second, third)] == [False, True, True]
    AccountService(hub.store, "a test").remove_operator("manager")
    assert [works(each) for each in (second, third)] == [False, True]
    hub.store.meta.put("epoch", "as after a restore")
    assert not works(third)


def test_changing_a_password_needs_the_old_one(web):
    new = {"new": "another long password", "again": "another long password"}
    assert web.post("/account/password", current="wrong", **new).status_code == 400
    assert "at least 12" in web.post("/account/password", current=web.password, new="short", again="short").text
    assert "is changed" in web.post("/account/password", current=web.password, **new).text


def test_a_large_request_is_refused(web):
    large = "x" * (limits.REQUEST_BYTES + 1)
    assert web.nobody.post("/sign-in", data={"name": large}).status_code == 413
    assert web.api.post("/api/people", json={"person": large}).status_code == 413
    table = "person\n" + "\n" * limits.REQUEST_BYTES + "a\n"
    assert "New: 1" in web.post("/import", files={"table": ("t.csv", table)}).text


def test_it_leaves_loopback_only_with_tls_or_a_proxy(tmp_path):
    with pytest.raises(ValueError, match="needs TLS"):
        ConsoleSettings(listen="0.0.0.0")
    ConsoleSettings(listen="0.0.0.0", cert_file=tmp_path)
    ConsoleSettings(listen="0.0.0.0", tls_proxy="127.0.0.1")


def test_over_tls_the_cookie_is_secure(start, hub):
    with pytest.raises(PalmgateError, match="cannot use"):
        start(cert_file=hub.folder.path / "ca.pem")
    trust = ssl.create_default_context(cafile=hub.folder.path / "ca.pem")
    served = start(trust, cert_file=hub.folder.path / "broker.pem")
    served.nobody.base_url = served.nobody.base_url.copy_with(host="localhost")
    answer = served.nobody.post("/sign-in", data={"name": "manager", "password": served.password})
    session, device = answer.headers.get_list("set-cookie")
    assert {"Secure", "HttpOnly", "SameSite=strict"} <= set(session.split("; ")) & set(device.split("; "))
    assert "strict-transport-security" in answer.headers


@pytest.mark.parametrize(("proxy", "status"), [("127.0.0.1", 200), ("127.0.0.2", 403)])
def test_only_the_named_proxy_can_vouch_for_tls(start, proxy, status):
    client = start(tls_proxy=proxy).nobody
    assert client.get("/sign-in").status_code == 403
    assert client.get("/sign-in", headers={"X-Forwarded-Proto": "https"}).status_code == status
