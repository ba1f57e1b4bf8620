"""What a process inside a running service's sandbox can reach."""

TRIES = {
    "camera": ": <>/dev/video0",
    "gpio": ": <>/dev/gpiochip1",
    "serial port": ": <>/dev/ttyS1",
    "disk": ": </dev/vda",
    "network": "python3 -S -c 'import socket; socket.socket()'",
    "home": "ls /home/installer",
    "system": "touch /var/spool/written",
    "config": ": >>/var/lib/palmgate/config.toml",
    "door's key": ": </var/lib/palmgate/gallery.key",
    "hub's key": ": </var/lib/palmgate-hub/gallery.key",
    "passphrase": ": </etc/palmgate/backup-passphrase",
}


def reach(board, unit):
    """systemd runs a reload command in the service's sandbox. File modes are opened first, so that they hide no gap."""
    tries = (f'if ({script}) >/dev/null 2>&1; then printf "%s," "{name}"; fi\n' for name, script in TRIES.items())
    board.write("/run/reach.sh", "".join(["printf reached:\n", *tries, "echo\n"]))
    board.run(
        "chmod 777 /dev/video0 /dev/gpiochip1 /dev/ttyS1 /dev/vda /home/installer /var/spool\n"
        f"folder=/run/systemd/system/{unit}.service.d; mkdir $folder\n"
        "printf '[Service]\\nExecReload=/bin/sh /run/reach.sh\\n' >$folder/reach.conf\n"
        f"systemctl daemon-reload; systemctl reload {unit}; journalctl --sync"
    )
    return set(board.run("journalctl --output=cat --grep=^reached: --lines=1").split(":")[1].split(",")[:-1])
