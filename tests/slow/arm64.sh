#!/usr/bin/env bash
# Runs the base install on Bookworm's arm64 Python under qemu-user, with galleries built here, and compares verdicts.
# shellcheck source=tests/slow/common.sh
. "$(dirname "$0")/common.sh"
ROOT=$WORK/arm64

[[ -d $ROOT ]] || debootstrap --foreign --arch=arm64 --variant=minbase --include=python3 bookworm "$ROOT"
for package in "$ROOT"/var/cache/apt/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$ROOT"
done
copy_checkout "$ROOT/src"
make_scene "$ROOT/scene"
rm -rf "$ROOT/site"
python -m pip install --quiet --no-warn-conflicts --target "$ROOT/site" --python-version 3.11 --only-binary :all: \
    --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 "$ROOT/src" numpy==1.24.2

# onnxruntime crashes on an x86 /proc/cpuinfo, which qemu would pass through. This is a Pi 4's Cortex-A72.
[[ ! -L $ROOT/proc ]] || rm "$ROOT/proc" # debootstrap may leave a link to the real one
mkdir -p "$ROOT/proc"
for core in $(seq 0 $(($(nproc --all) - 1))); do
    printf '%s\t: %s\n' processor "$core" Features "fp asimd evtstrm crc32 cpuid" "CPU implementer" 0x41 \
        "CPU architecture" 8 "CPU variant" 0x0 "CPU part" 0xd08 "CPU revision" 3
    echo
done >"$ROOT/proc/cpuinfo"

# Sorted, since rounding may move a verdict by a frame.
verdicts() {
    python -c 'import json, sys; [print(e["event_type"], e["name"]) for e in map(json.loads, sys.stdin)]' | sort
}
for engine in hybrid classic; do
    arguments=(--gallery "$ROOT/scene/$engine.gallery" --source "$ROOT/scene/clip.mp4" --no-picture-check)
    doorsightd "${arguments[@]}" | verdicts >"$WORK/here.txt"
    PYTHONPATH=$ROOT/site qemu-aarch64-static -cpu cortex-a72 -L "$ROOT" "$ROOT/usr/bin/python3.11" \
        "$ROOT/site/bin/doorsightd" "${arguments[@]}" | verdicts >"$WORK/there.txt"
    grep -q recognized "$WORK/there.txt"
    diff "$WORK/here.txt" "$WORK/there.txt"
    echo "$engine: the same $(wc -l <"$WORK/there.txt") events"
done
