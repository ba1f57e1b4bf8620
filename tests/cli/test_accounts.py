from unittest import mock

import pytest

from edge.cli.main import main
from edge.hub import setup
from edge.hub.console.accounts import AccountService, is_password, token_digest
from edge.hub.hub import Hub
from edge.store.event_log import EventFilter
from edge.system.state_folder import StateFolder


@pytest.fixture
def hub(state, monkeypatch):
    monkeypatch.setenv("SUDO_USER", "admin")
    setup.initialise(StateFolder(state), "palmgate")
    with Hub.open(StateFolder(state)) as hub:
        yield hub


@pytest.fixture
def run(hub, state, capsys):
    def run(*arguments):
        argv = ["palmgate", "hub", *map(str, arguments), "--state", str(state)]
        with mock.patch("sys.argv", argv), mock.patch.dict("os.environ"), pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, capsys.readouterr().out.strip()

    return run


def test_an_operator_needs_a_long_password(run, hub, tmp_path):
    file = tmp_path / "password"
    file.write_text("short\n")
    assert [run("operator", "add", "a", *given)[0] for given in ([], ["--password-file", file])] == [2, 2]
    file.write_text("a long test password\r\n")
    run("operator", "add", "a", "--password-file", file)
    assert is_password("a long test password", hub.store.accounts.password_hash("a"))
    assert run("operator", "list") == (0, "a")
    assert run("operator", "list", "--roles") == (0, "a\tviewer")
    run("operator", "role", "a", "receptionist")
    assert hub.store.accounts.role("a") == "receptionist"
    assert [run("operator", "remove", "a")[0] for _ in range(2)] == [0, 2]


def test_a_token_is_printed_once_and_can_be_revoked(run, hub):
    secret = run("token", "add", "payroll")[1]
    assert (hub.store.accounts.token(token_digest(secret)).role, run("token", "add", "payroll")[0]) == ("viewer", 2)
    assert secret not in run("token", "list")[1]
    run("token", "revoke", "payroll")
    assert hub.store.accounts.token(token_digest(secret)) is None


def test_commands_on_a_hub_log_who_gave_them(palmgate, hub, tmp_path):
    (tmp_path / "people.csv").write_text("person\na\n")
    for arguments in (["rules", "--csv", tmp_path / "people.csv"], ["suspend", "a"], ["remove", "a"]):
        assert palmgate(*arguments).status == 0
    assert [(event.reason, event.detail) for event in hub.store.events.read(EventFilter(person="a"))] == [
        ("person_added", "by admin"),
        ("person_changed", "suspended, by admin"),
        ("person_erased", "by admin"),
    ]


def test_a_new_password_ends_the_tokens_that_the_old_one_could_have_made(hub):
    accounts = AccountService(hub.store, "me")
    accounts.add_operator("a", "a long test password")
    accounts.add_token("theirs", "a")
    accounts.add_token("payroll")
    accounts.set_password("a", "another long password")
    assert [token.name for token in hub.store.accounts.tokens()] == ["payroll"]


def test_a_restore_brings_back_no_operator_and_no_password(palmgate, run, hub, tmp_path):
    (secret := tmp_path / "secret").write_text("a long test password")
    for name in ("gone", "kept"):
        run("operator", "add", name, "--password-file", secret)
    palmgate("backup", tmp_path / "backup", "--passphrase-file", secret)
    run("operator", "remove", "gone")
    assert "gone\tkept" in palmgate("restore", tmp_path / "backup", "--replace", "--passphrase-file", secret).out
    assert run("operator", "list") == (0, "")
    run("operator", "password", "kept", "--password-file", secret)
    assert run("operator", "list") == (0, "kept")


def test_a_hub_restored_over_its_own_store_keeps_every_loss_of_access(palmgate, hub, tmp_path):
    (secret := tmp_path / "secret").write_text("a long test password")
    (tmp_path / "people.csv").write_text("person,doors\nleaver,all\npaused,all\nkept,all\n")
    palmgate("rules", "--csv", tmp_path / "people.csv")
    palmgate("backup", tmp_path / "backup", "--passphrase-file", secret)
    palmgate("remove", "leaver")
    palmgate("suspend", "paused")
    assert "Back again" not in palmgate("restore", tmp_path / "backup", "--replace", "--passphrase-file", secret).out
    people = palmgate("list", "--json").lines
    assert [(line["person"], line["suspended"]) for line in people] == [("kept", False), ("paused", True)]
