#!/usr/bin/env bash
# Installs, upgrades or removes Doorsight on 64-bit Raspberry Pi OS or Debian, Bookworm or Trixie.
set -euo pipefail
umask 022

CHECKOUT=$(cd "$(dirname "$0")/.." && pwd)
VENV=/opt/doorsight/venv SETTINGS=/etc/doorsight STATE=/var/lib/doorsight
UNIT=/etc/systemd/system/doorsight@.service

usage() {
    cat <<EOF
usage: sudo $0 [DOOR...]     install or upgrade, and add these doors (the first time, by default: front)
       sudo $0 --uninstall   remove Doorsight, and keep its settings, gallery and recorded visits
       sudo $0 --purge       remove those too
EOF
}

fail() {
    echo "error: $*" >&2
    exit 1
}

systemd_runs() { [[ -d /run/systemd/system ]]; }

check_system() {
    command -v apt-get >/dev/null || fail "this installer needs Raspberry Pi OS or Debian; elsewhere, run: pip install ."
    [[ $(dpkg --print-architecture) =~ ^(arm64|amd64)$ ]] ||
        fail "onnxruntime needs a 64-bit system; write Raspberry Pi OS Lite (64-bit) to the card"
}

install_packages() {
    local packages=(ca-certificates python3-numpy python3-venv sudo systemd)
    apt-get update -qq
    if [[ $(apt-cache policy python3-picamera2) == *"Candidate: "[0-9]* ]]; then
        packages+=(python3-picamera2)
    else
        echo "note: apt has no python3-picamera2 here, so only webcams and network cameras will work"
    fi
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
    /usr/bin/python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "Doorsight needs Python 3.11; upgrade the system to Bookworm or Trixie"
}

install_program() {
    local python numpy
    python=$(/usr/bin/python3 -I -c 'import sys; print("python%d.%d" % sys.version_info[:2])')
    numpy=$(/usr/bin/python3 -I -c 'import numpy; print(numpy.__version__)')
    [[ -d $VENV/lib/$python/site-packages/pip ]] || /usr/bin/python3 -m venv --clear --system-site-packages "$VENV"

    # A copy, so that the build leaves nothing of root's in the checkout. /tmp may be in a small Pi's memory.
    scratch=$(mktemp -d -p /var/tmp)
    trap 'rm -rf "$scratch"' EXIT
    cp -r "$CHECKOUT"/{pyproject.toml,README.md,LICENSE,edge,tools,models} "$scratch"
    # apt's picamera2 is compiled against the system's numpy, and fails to import with another.
    TMPDIR=/var/tmp "$VENV/bin/pip" install --quiet --no-cache-dir --prefer-binary "$scratch" "numpy==$numpy"
    ln -sf "$VENV/bin/doorsight" "$VENV/bin/doorsightd" /usr/local/bin/
}

install_service() {
    id doorsight &>/dev/null ||
        useradd --system --user-group --groups video --home-dir "$STATE" --shell /usr/sbin/nologin doorsight
    install -d -m 0755 "$SETTINGS"
    install -d -m 0700 "$SETTINGS/credentials"
    install -d -m 0700 -o doorsight -g doorsight "$STATE"
    install -m 0644 "$CHECKOUT/systemd/doorsight@.service" "$UNIT"

    # For `doorsight push`, `pull` and `forget`. sudo skips files with a dot in their name, so the uid names this one.
    if [[ ${SUDO_UID:-0} != 0 ]]; then
        echo "#$SUDO_UID ALL=(doorsight) NOPASSWD: /usr/local/bin/doorsight device *" >"$scratch/sudoers"
        visudo -cqf "$scratch/sudoers"
        install -m 0440 "$scratch/sudoers" "/etc/sudoers.d/doorsight-$SUDO_UID"
    fi
}

add_door() {
    if [[ ! -e $SETTINGS/$1.toml ]]; then
        # A camera's URL may hold a password, so other users cannot read the settings.
        sed "s/front/$1/" "$CHECKOUT/systemd/door.toml" >"$scratch/door.toml"
        install -m 0640 -g doorsight "$scratch/door.toml" "$SETTINGS/$1.toml"
    fi
    systemctl --quiet enable "doorsight@$1.service"
    echo "The door $1 has its settings in $SETTINGS/$1.toml. Check it with: sudo doorsight doctor $1"
}

install_all() {
    local door doors=("$@") settings
    if ((${#doors[@]} == 0)) && [[ ! -e $UNIT ]]; then
        for settings in "$SETTINGS"/*.toml; do
            [[ ! -e $settings ]] || doors+=("$(basename "$settings" .toml)")
        done
        ((${#doors[@]})) || doors=(front)
    fi
    for door in "${doors[@]}"; do
        [[ $door =~ ^[A-Za-z0-9_][A-Za-z0-9_-]{0,63}$ ]] || fail "$door cannot name a door; use letters, digits, _ and -"
    done
    check_system
    install_packages
    install_program
    install_service
    for door in "${doors[@]}"; do add_door "$door"; done
    if systemd_runs; then
        systemctl daemon-reload
        # A door with no gallery yet fails, and tries again until one is pushed.
        systemctl try-restart --no-block 'doorsight@*.service'
        for door in "${doors[@]}"; do systemctl start --no-block "doorsight@$door.service"; done
    fi
    echo "Doorsight is installed."
}

uninstall() {
    if systemd_runs; then systemctl stop 'doorsight@*.service'; fi
    rm -f "$UNIT" /etc/systemd/system/*.wants/doorsight@*.service /etc/sudoers.d/doorsight-[0-9]*
    rm -rf /usr/local/bin/doorsight /usr/local/bin/doorsightd /opt/doorsight
    if systemd_runs; then systemctl daemon-reload; fi
}

case ${1:-} in
-h | --help) usage && exit ;;
--uninstall | --purge) (($# == 1)) || fail "$1 removes every door; for one, run: systemctl disable --now doorsight@DOOR" ;;
-*) fail "$1 is not an option; see --help" ;;
esac
((EUID == 0)) || fail "this needs root; run: sudo $0 $*"

case ${1:-} in
--uninstall)
    uninstall
    echo "Doorsight is removed. $SETTINGS and $STATE are kept; --purge deletes them."
    ;;
--purge)
    uninstall
    rm -rf "$SETTINGS" "$STATE"
    if id doorsight &>/dev/null; then userdel doorsight; fi
    echo "Doorsight is removed, with its settings, gallery and recorded visits."
    ;;
*) install_all "$@" ;;
esac
