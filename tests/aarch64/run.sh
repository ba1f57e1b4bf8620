#!/usr/bin/env bash
# Runs the wheel's self-tests on an emulated Cortex-A72, and compares its decisions with this machine's.
# It needs Debian 12 and qemu-user-static, but neither root nor binfmt. Downloads are kept under WORK.
# Usage: tests/aarch64/run.sh WHEEL WORK [SET OF WHOLE-HAND IMAGES]...
set -euo pipefail

wheel=$(realpath "$1")
work=$(realpath --canonicalize-missing "$2")
project=$(realpath "$(dirname "$0")/../..")
bin=$project/.venv/bin
root=$work/root
site=$work/site
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

if ! command -v qemu-aarch64-static >/dev/null; then
    echo "qemu is missing: apt-get install qemu-user-static" >&2
    exit 2
fi

unpack_python() {
    mkdir -p "$work"/apt/{lists/partial,archives/partial} "$root/proc"
    touch "$work/apt/status"
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
        -o "Dir::State::lists=$work/apt/lists" -o "Dir::State::status=$work/apt/status" -o "Dir::Cache=$work/apt")
    "${apt[@]}" update
    "${apt[@]}" install --yes --download-only --no-install-recommends python3.11 libstdc++6
    for package in "$work"/apt/archives/*.deb; do dpkg -x "$package" "$root"; done
    # onnxruntime crashes on import if it reads the host's cpuinfo.
    printf '%s\t: %s\n' processor 0 Features 'fp asimd evtstrm crc32 cpuid' 'CPU implementer' 0x41 \
        'CPU architecture' 8 'CPU variant' 0x0 'CPU part' 0xd08 'CPU revision' 3 >"$root/proc/cpuinfo"
}

install_wheel() {
    rm -rf "$site"
    "$bin/pip" install --quiet --target "$site" --only-binary=:all: --python-version 3.11 \
        --platform={manylinux_2_{34,28,27,26,24}_aarch64,manylinux2014_aarch64} "${wheel}[gpio,osdp,selftest]"
}

arm_python() {
    PYTHONPATH=$site qemu-aarch64-static -L "$root" -cpu cortex-a72 "$root/usr/bin/python3.11" -P "$@"
}

[[ -f $root/proc/cpuinfo ]] || unpack_python
install_wheel

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
decisions=$project/tests/aarch64/decisions.py
"$bin/python" "$decisions" enrol "$scratch" "${@:3}"

# Emulated timings say nothing about a board.
PALMGATE_SELFTEST_STATE=$scratch/state arm_python -m pytest "$site/edge/selftest" -k "not test_speed"
arm_python "$decisions" compare "$scratch"
