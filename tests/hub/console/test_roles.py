import io

import pytest
from prometheus_client.parser import text_string_to_metric_families

from edge.core.role import Role
from edge.hub.console.accounts import AccountService
from edge.hub.doors.pairing import add_terminal
from edge.store.backup.archive import Archive
from tests.hub.console.test_authentication import routes

HIDDEN_FROM_VIEWERS = {"/people/new", "/visitor", "/enrol", "/enrol/door", "/enrolment", "/api/enrolments/x"}
HIDDEN_FROM_RECEPTION = {
    "/import",
    "/import/preview",
    "/doors/pair",
    "/doors/pair/file",
    "/person/erase",
    "/person/export",
    "/api/exports/x",
}
OWN = {"POST /sign-out", "POST /account/password"}
RECEPTION = {
    *("POST /people/new", "POST /person", "POST /person/suspend", "POST /visitor", "POST /demo"),
    *("POST /enrol/door", "POST /enrolment/confirm", "POST /enrolment/cancel"),
    *("POST /doors/unlock", "POST /doors/lockdown", "POST /doors/selftest"),
    *("POST /api/people", "PATCH /api/people/x"),
    *("POST /api/enrolments", "POST /api/enrolments/x/confirm", "DELETE /api/enrolments/x"),
    *("POST /api/doors/x/unlock", "POST /api/doors/x/lockdown", "POST /api/doors/x/selftest"),
}


def is_allowed(role, method, path):
    if role is Role.ADMINISTRATOR:
        return True
    if method == "GET":
        return path not in HIDDEN_FROM_RECEPTION | (HIDDEN_FROM_VIEWERS if role is Role.VIEWER else set())
    return f"{method} {path}" in OWN | (set() if role is Role.VIEWER else RECEPTION)


@pytest.mark.parametrize("role", Role)
def test_every_route_against_every_role(web, hub, role):
    accounts = AccountService(hub.store, "a test")
    web.api.headers["Authorization"] = f"Bearer {accounts.add_token('own', role=role)}"
    accounts.set_role("manager", role)
    for method, path in routes(web.console):
        answer = (web.api if path.startswith("/api/") else web.pages).request(method, path)
        is_refused = answer.status_code == 403 and "needs the role of" in answer.text
        assert is_refused != is_allowed(role, method, path), (method, path)
        assert answer.status_code not in (401, 500), (method, path)


def test_a_viewer_is_shown_no_button_and_their_tokens_fall_with_them(web, hub):
    add_terminal(hub, "front", "a test")
    web.post("/account/tokens", name="theirs", role="administrator")
    assert "Lock down" in web.pages.get("/doors").text
    AccountService(hub.store, "a test").set_role("manager", Role.VIEWER)
    assert "Lock down" not in web.pages.get("/doors").text
    assert {token.name: token.role for token in hub.store.accounts.tokens()} == {
        "payroll": "administrator",
        "theirs": "viewer",
    }


def test_metrics_are_what_prometheus_reads(web, hub):
    add_terminal(hub, "front", "a test")
    families = text_string_to_metric_families(web.api.get("/api/metrics").text)
    samples = {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}
    assert (samples["palmgate_door_online", "front"], samples["palmgate_people",]) == (0, 0)


def test_a_backup_is_downloaded_and_leaves_no_file(web, hub):
    assert "differ" in web.post("/site/backup", passphrase="several words", again="other words").text
    content = web.post("/site/backup", passphrase="several words", again="several words").content
    label, records = Archive(io.BytesIO(content)).unlock("several words")
    assert (label.terminal, "gallery.db" in {getattr(each, "name", None) for each in records}) == ("hub", True)
    assert not list(hub.folder.path.glob("*download*"))
