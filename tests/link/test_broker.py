"""These only read settings: nothing here connects."""

import ssl
from pathlib import Path

import pytest

from edge.core.config import MqttSettings
from edge.core.errors import PalmgateError
from edge.link.broker import Broker
from edge.system.config_file import load_config


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", "[::1]"])
def test_broker_on_this_machine_needs_no_tls(host):
    broker = Broker.at(f"mqtt://{host}", MqttSettings())
    assert (broker.tls, broker.port) == (None, 1883)


@pytest.mark.parametrize("url", ["mqtt://broker.example", "mqtt://192.0.2.1", "mqtt://localhost.example"])
def test_any_other_broker_is_verified_unless_tls_is_turned_off_by_name(url):
    broker = Broker.at(url, MqttSettings())
    assert (broker.tls.verify_mode, broker.tls.check_hostname, broker.port) == (ssl.CERT_REQUIRED, True, 8883)
    assert Broker.at(url, MqttSettings(insecure_no_tls=True)).tls is None


@pytest.mark.parametrize(
    "url", ["", "host:1883", "http://host", "mqtt://", "mqtt://h:0", "mqtt://h:x", "mqtt://h/a", "mqtt://u:secret@h"]
)
def test_misshapen_address_is_refused_without_being_repeated(url):
    with pytest.raises(PalmgateError, match="broker") as refusal:
        Broker.at(url, MqttSettings())
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("line", "key"),
    [
        ('prefix = "a/#"', "prefix"),
        ('prefix = "a//b"', "prefix"),
        ('prefix = "$SYS"', "prefix"),
        ('protocol = "4"', "protocol"),
        ("ca_file = 3", "ca_file"),
        ('ca_file = "absent.pem"', "ca_file"),
        ('cert_file = "palmgate.toml"', "cert_file"),
        ('key_file = "key.pem"', "cert_file"),
        ('password_file = "absent"', "username"),
        ('username = "door"\npassword_file = "absent"', "password_file"),
        ('insecure_no_tls = true\nca_file = "ca.pem"', "insecure_no_tls"),
    ],
)
def test_mistake_names_its_key(tmp_path, line, key):
    (tmp_path / "palmgate.toml").write_text(f"[mqtt]\n{line}")
    with pytest.raises(PalmgateError, match=key):
        Broker.at("mqtt://localhost", load_config(tmp_path / "palmgate.toml").mqtt)


def test_files_are_found_beside_the_config(tmp_path):
    (tmp_path / "palmgate.toml").write_text('[mqtt]\nusername = "door"\npassword_file = "secret"')
    (tmp_path / "secret").write_text(" pass word \n")
    assert Broker.at("mqtt://localhost", load_config(tmp_path / "palmgate.toml").mqtt).password == " pass word "


def test_manuals_config_loads(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "mqtt.md").read_text()
    (tmp_path / "palmgate.toml").write_text(manual.split("```toml")[1].split("```")[0])
    assert load_config(tmp_path / "palmgate.toml").mqtt.ca_file == tmp_path / "site-ca.pem"
