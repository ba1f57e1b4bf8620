from edge.store.backup.contents import portable_config
from edge.system.state_folder import StateFolder


def test_hardware_is_kept_as_written_and_is_not_missed(tmp_path, caplog):
    text = '[camera]\ndevice = "/dev/video63"\n[door]\nchip = "mcp23017"\nrelay = 1\n'
    text += '[camera.lamps]\nchip = "mcp23017"\nlines = [2, 3, 4]\n[card_reader]\ndevice = "/dev/input/event63"\n'
    (config := tmp_path / "config.toml").write_text(text)
    assert portable_config(config, StateFolder.at(tmp_path)) == (text, {})
    assert caplog.messages == []
