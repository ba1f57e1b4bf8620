#!/usr/bin/env bash
# Installs, upgrades or removes palmgate's services. Only --purge ever touches a gallery.
set -euo pipefail
umask 022

readonly USAGE="Usage: install.sh [--terminal] [--hub] [--wheel FILE]
       install.sh --uninstall [--purge]

Upgrades what is installed and adds the parts named. On a new machine, the default is --terminal.
  --wheel FILE  Install this wheel, and not the clone that the script is in.
  --uninstall   Remove the program and its services. Galleries, configs and backups stay.
  --purge       Erase those too, for good.
Set PYTHON to use another Python than /usr/bin/python3."

HERE=$(dirname "$(realpath "$0")")
readonly HERE RELEASES=/opt/palmgate COMMAND=/usr/local/bin/palmgate UNITS=/etc/systemd/system
readonly PASSPHRASE=/etc/palmgate/backup-passphrase GPIO_RULE=/etc/udev/rules.d/60-palmgate.rules
readonly PARTS=(palmgate palmgate-hub) # each is the name of a service, its user and its folders

fail() {
    echo "install.sh: $*" >&2
    exit 2
}

is_booted() { [[ -d /run/systemd/system ]]; } # not so while an image is being prepared
is_installed() { [[ -f $UNITS/$1.service ]]; }

# A new environment beside the old, so that a failure leaves the door working.
build_release() {
    local extras=selftest
    if is_wanted palmgate; then extras+=,gpio,osdp; fi
    if is_wanted palmgate-hub; then extras+=,hub; fi
    mkdir -p $RELEASES
    release=$(mktemp -d $RELEASES/release-XXXXXX)
    trap 'rm -rf "$release"' EXIT
    chmod 755 "$release"
    "${PYTHON:-/usr/bin/python3}" -m venv "$release" || fail "Python cannot make an environment: apt install python3-venv"
    echo "Installing palmgate and its libraries into $release."
    "$release/bin/pip" install --quiet --disable-pip-version-check --prefer-binary "${package}[$extras]" ||
        fail "pip failed, and nothing was changed. palmgate needs a 64-bit system and Python 3.11 to 3.13"
    "$release/bin/palmgate" --help >/dev/null || fail "the new release does not start, and nothing was changed"
    for part in "${parts[@]}"; do
        [[ ! -e /var/lib/$part/config.toml ]] || "$release/bin/palmgate" check-config --state "/var/lib/$part" >/dev/null ||
            fail "nothing was changed. Correct /var/lib/$part/config.toml as CHANGELOG.md says, and run this again"
    done
    sync --file-system "$release"
    trap - EXIT
}

set_up() {
    local part=$1
    install -D -m 644 "$HERE/$part.sysusers" "/etc/sysusers.d/$part.conf"
    systemd-sysusers "$part.conf"
    install -d -m 700 -o "$part" -g "$part" "/var/lib/$part" "/var/backups/$part"
    install -m 644 -t $UNITS "$HERE/$part.service" "$HERE"/palmgate-backup@.{service,timer}
    if [[ $part == palmgate ]]; then
        install -m 644 -t $UNITS "$HERE"/palmgate-{bridge,door}.service
        systemctl --quiet enable palmgate-door.service
        install -D -m 644 "$HERE/palmgate.rules" $GPIO_RULE
        local config=/var/lib/palmgate/config.toml
        [[ -e $config || -L $config ]] || install -T -m 600 -o palmgate -g palmgate "$HERE/config.toml" $config
    else
        install -m 644 -t $UNITS "$HERE/palmgate-broker.service"
        [[ -x /usr/sbin/mosquitto ]] || echo "The hub's own broker needs: sudo apt install mosquitto"
    fi
    systemctl --quiet enable "$part.service" "palmgate-backup@$part.timer"
}

make_passphrase() {
    if [[ ! -s $PASSPHRASE ]]; then
        head -c 24 /dev/urandom | base64 | install -D -m 600 /dev/stdin $PASSPHRASE
        echo "Daily backups open only with the passphrase in $PASSPHRASE. Keep a copy away from this machine."
    fi
}

start() {
    systemctl daemon-reload
    if is_installed palmgate && command -v udevadm >/dev/null; then
        udevadm control --reload && udevadm trigger --settle --subsystem-match=gpio
    fi
    # First, so that the new daemon finds it. It waits for any lines that an older daemon still holds.
    if is_installed palmgate-door; then systemctl restart palmgate-door.service || stalled+=(palmgate-door); fi
    for part in "${parts[@]}"; do
        systemctl start "palmgate-backup@$part.timer"
        systemctl restart "$part.service" || stalled+=("$part")
    done
}

is_wanted() { [[ " ${parts[*]} " == *" $1 "* ]]; }

install_parts() {
    for part in "${PARTS[@]}"; do
        if is_installed "$part" && ! is_wanted "$part"; then parts+=("$part"); fi
    done
    [[ ${#parts[@]} -gt 0 ]] || parts=(palmgate)
    build_release
    for part in "${parts[@]}"; do set_up "$part"; done
    make_passphrase
    ln -sfn "$release/bin/palmgate" $COMMAND
    # A power cut in the next half minute would leave the units and the passphrase empty.
    sync --file-system /etc "${COMMAND%/*}" /var/lib /var/backups
    stalled=()
    if is_booted; then start; else echo "systemd is not running, so the services start at the next boot."; fi
    find $RELEASES -mindepth 1 -maxdepth 1 -name 'release-*' ! -path "$release" -exec rm -rf {} +
    sync --file-system $RELEASES
    [[ ${#stalled[@]} -eq 0 ]] || fail "installed, but it does not start: see journalctl -u ${stalled[0]}"
    if is_wanted palmgate; then echo "Installed. Set up /var/lib/palmgate/config.toml, then: sudo palmgate selftest"; fi
    if is_wanted palmgate-hub; then echo "Installed. A new hub needs 'palmgate hub init': see docs/install.md."; fi
}

uninstall() {
    for helper in palmgate-bridge palmgate-broker; do
        if is_booted && is_installed $helper; then systemctl stop $helper.service; fi
    done
    for part in "${PARTS[@]}"; do
        is_installed "$part" || continue
        if is_booted; then systemctl stop "$part.service" "palmgate-backup@$part".{timer,service}; fi
        systemctl --quiet disable "$part.service" "palmgate-backup@$part.timer"
    done
    if is_installed palmgate-door; then
        # While the program is still there: it locks the relay as the controller stops.
        if is_booted; then systemctl stop palmgate-door.service; fi
        systemctl --quiet disable palmgate-door.service
    fi
    rm -f $UNITS/palmgate{,-bridge,-door,-hub,-broker,-backup@}.service $UNITS/palmgate-backup@.timer $GPIO_RULE $COMMAND
    rm -rf $RELEASES /run/palmgate-bridge /etc/sysusers.d/palmgate{,-hub}.conf
    if is_booted; then systemctl daemon-reload; fi
    echo "palmgate is removed."
}

purge() {
    rm -rf /var/{lib,backups}/palmgate{,-hub} /etc/palmgate
    for user in "${PARTS[@]}" palmgate-bridge; do
        if getent passwd "$user" >/dev/null; then userdel "$user"; fi
    done
    echo "Its galleries, configs, backups and users are erased."
}

parts=() package=$(dirname "$HERE") uninstalling='' purging=''
while [[ $# -gt 0 ]]; do
    case $1 in
    --terminal) is_wanted palmgate || parts+=(palmgate) ;;
    --hub) is_wanted palmgate-hub || parts+=(palmgate-hub) ;;
    --wheel)
        shift
        [[ -f ${1:-} ]] || fail "--wheel needs a wheel file"
        package=$(realpath "$1")
        ;;
    --uninstall) uninstalling=yes ;;
    --purge) purging=yes ;;
    -h | --help) echo "$USAGE" && exit ;;
    *) fail "there is no option $1; see --help" ;;
    esac
    shift
done
[[ $uninstalling || ! $purging ]] || fail "--purge needs --uninstall"
[[ ! $uninstalling || ${#parts[@]} -eq 0 ]] || fail "--uninstall removes every part, so it takes no --terminal or --hub"
[[ $EUID -eq 0 ]] || fail "run this with sudo"
command -v systemd-sysusers >/dev/null || fail "this system has no systemd"
exec {lock}>/run/palmgate-install.lock
flock --nonblock "$lock" || fail "another install.sh is running"

if [[ ! $uninstalling ]]; then
    install_parts
elif [[ $purging ]]; then
    uninstall
    purge
else
    uninstall
    echo "Galleries and configs stay in /var/lib, backups in /var/backups, and their passphrase in /etc/palmgate."
fi
