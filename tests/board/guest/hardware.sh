#!/bin/sh
# Makes the virtual board's devices at each boot. /dev/ttyS1 leads to a file on the host, which outlasts a power cut.
set -eu
modprobe gpio-sim
modprobe v4l2loopback video_nr=0 card_label=palms

# Two chips, and the header's is not the first, as on some kernels of the Pi 5.
mountpoint -q /sys/kernel/config || mount -t configfs configfs /sys/kernel/config
for chip in other:gpio-brcmstb header:pinctrl-rp1; do
    folder=/sys/kernel/config/gpio-sim/${chip%:*}
    mkdir -p "$folder/bank"
    echo "${chip#*:}" >"$folder/bank/label"
    echo 28 >"$folder/bank/num_lines"
    echo 1 >"$folder/live"
done
ln -s "/sys/bus/gpio/devices/$(cat "$folder/bank/chip_name")" /run/header

ln -s /srv/pictures/empty.film /run/showing
run() { systemd-run --no-block --quiet --unit="$1" -p StandardOutput=append:/dev/ttyS1 -p Restart=always "$2" "$3" "$4"; }
run player python3 -S /srv/guest/player.py
run levels python3 -S /srv/guest/levels.py
run subscriber sh -c 'until mosquitto_sub -v -t "palmgate/#" 2>/dev/null; do sleep 0.2; done'
