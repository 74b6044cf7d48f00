# shellcheck shell=bash
# Shared by the checks that are too slow for CI. Run them as root, with the development environment active.
set -euo pipefail
CHECKOUT=$(cd "$(dirname "$0")/../.." && pwd)
WORK=${WORK:-/var/tmp/doorsight-checks}
mkdir -p "$WORK"

# Leaves people, clip.mp4, lingering.mp4, hybrid.gallery and classic.gallery in a folder.
make_scene() {
    mkdir -p "$1"
    rm -rf "${1:?}/people"
    python - "$1" <<'EOF'
import sys
from pathlib import Path
from doorsight_tools.simulation.demo.scene import cast, film, write_clip
folder = Path(sys.argv[1])
frames = list(film(cast(folder / "people")[:6]))
write_clip(iter(frames), folder / "clip.mp4")
for last in (120, 80, 40):  # each pair sways at the door for 4 s
    frames[last:last] = [frames[last - step] for step in (0, 1, 2, 3, 2, 1) * 7]
write_clip(iter(frames), folder / "lingering.mp4")
EOF
    for engine in hybrid classic; do
        DOORSIGHT_CACHE=$WORK/cache doorsight build "$1/people" -o "$1/$engine.gallery" --engine $engine &>/dev/null
    done
}

copy_checkout() {
    rm -rf "$1" && mkdir -p "$1"
    cp -r "$CHECKOUT"/{pyproject.toml,README.md,LICENSE,edge,tools,models,systemd} "$1"
}

# Runs the script on standard input in a root, with mounts of its own. It trusts the CAs that this machine trusts.
in_root() {
    cp /etc/ssl/certs/ca-certificates.crt "$1/host-ca.pem"
    cat >"$1/check.sh"
    # shellcheck disable=SC2016
    unshare --mount --pid --fork sh -c 'mount -t proc proc "$1/proc" && exec chroot "$1" env -i LANG=C.UTF-8 \
        PATH=/usr/local/bin:/usr/sbin:/usr/bin PIP_CERT=/host-ca.pem bash -euo pipefail /check.sh' sh "$1" </dev/null
}
