#!/usr/bin/env bash
# Prepares the virtual board's Debian system in FOLDER: root/, and from it root.img, var.img, vmlinuz and initrd.img.
# Usage: tests/board/root.sh FOLDER
set -euo pipefail
cd "$1"

packages=(systemd-sysv udev dbus kmod sudo procps e2fsprogs qemu-guest-agent linux-image-amd64 initramfs-tools zstd
    python3-venv mosquitto mosquitto-clients v4l-utils gpiod util-linux-extra
    linux-headers-amd64 linux-source v4l2loopback-dkms make xz-utils)

bootstrap() {
    rm -rf root
    mmdebstrap --mode=root --variant=apt --architectures=amd64 --include="${packages[*]}" \
        --essential-hook='mkdir -p "$1/etc/initramfs-tools/conf.d"' \
        --essential-hook='echo MODULES=list >"$1/etc/initramfs-tools/conf.d/board"' \
        trixie root http://deb.debian.org/debian
}

# Debian builds neither gpio-sim nor the simulated interrupts under it, so both go into one module.
build_gpio_sim() {
    local source=root/usr/src/gpio-sim
    mkdir -p $source
    tar -xf root/usr/src/linux-source-*.tar.xz -C $source --transform='s,.*/,,' \
        --wildcards '*/drivers/gpio/gpio-sim.c' '*/drivers/gpio/*.h' '*/kernel/irq/irq_sim.c'
    mv $source/gpio-sim.c $source/chip.c
    # A module may not call irq_to_desc.
    sed -i 's/handle_simple_irq(irq_to_desc(irqnum))/generic_handle_irq(irqnum)/; /^EXPORT_SYMBOL/d' $source/irq_sim.c
    printf 'obj-m := gpio-sim.o\ngpio-sim-y := chip.o irq_sim.o\n' >$source/Kbuild
    chroot root make -C "/lib/modules/$kernel/build" M=/usr/src/gpio-sim modules
    cp $source/gpio-sim.ko "root/lib/modules/$kernel/updates/"
    chroot root depmod "$kernel"
}

configure() {
    echo board >root/etc/hostname
    echo '127.0.0.1 localhost board hub.example.org' >root/etc/hosts
    printf '%s\n' '/dev/vda / ext4 noatime 0 1' '/dev/vdb /var ext4 noatime 0 2' '/dev/vdc /srv ext4 ro 0 0' >root/etc/fstab
    printf '%s\n' virtio_pci virtio_blk ext4 >root/etc/initramfs-tools/modules
    FSTYPE=ext4 chroot root update-initramfs -u
    chroot root useradd --create-home installer
    echo 'installer ALL=(ALL) NOPASSWD: ALL' >root/etc/sudoers.d/installer
    printf '[global]\nno-index = true\nfind-links = /srv/wheels\n[install]\ncompile = false\n' >root/etc/pip.conf

    # Only Raspberry Pi OS has this package, which the manual asks for.
    mkdir -p root/tmp/empty/DEBIAN
    printf '%s\n' 'Package: rpicam-apps-lite' 'Version: 0' 'Architecture: all' 'Maintainer: none' 'Description: empty' \
        >root/tmp/empty/DEBIAN/control
    chroot root sh -c 'dpkg-deb --build /tmp/empty && dpkg -i /tmp/empty.deb && rm -r /tmp/empty*'

    cat >root/etc/systemd/system/hardware.service <<'UNIT'
[Unit]
Description=The virtual board's hardware
DefaultDependencies=no
After=local-fs.target systemd-udevd.service
Before=sysinit.target

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/srv/guest/hardware.sh

[Install]
WantedBy=sysinit.target
UNIT
    mkdir root/etc/systemd/system/qemu-guest-agent.service.d
    printf '[Service]\nLogLevelMax=warning\n' >root/etc/systemd/system/qemu-guest-agent.service.d/quiet.conf
    chroot root systemctl enable hardware
    chroot root systemctl mask serial-getty@ getty@ apt-daily{,-upgrade}.timer e2scrub_{all.timer,reap} \
        {dpkg-db-backup,fstrim}.timer
}

# /var is a disk of its own, so that the host can read it quickly after a power cut.
make_disks() {
    cp "root/boot/vmlinuz-$kernel" vmlinuz
    cp "root/boot/initrd.img-$kernel" initrd.img
    rm -rf root/usr/src root.img var.img
    mke2fs -q -t ext4 -E lazy_itable_init=0 -d root/var var.img 512M
    mke2fs -q -t ext4 -E lazy_itable_init=0 -d root root.img 4G
}

bootstrap
kernel=$(ls root/lib/modules)
build_gpio_sim
configure
make_disks
