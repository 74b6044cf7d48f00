#!/usr/bin/env bash
# Installs, upgrades or removes Doorsight on 64-bit Raspberry Pi OS or Debian, Bookworm or Trixie.
set -euo pipefail
umask 022

CHECKOUT=$(cd "$(dirname "$0")/.." && pwd)
VENV=/opt/doorsight/venv SETTINGS=/etc/doorsight STATE=/var/lib/doorsight
UNIT=/etc/systemd/system/doorsight@.service
doors=() broker='' user='' password='' source='' learn=''

usage() {
    cat <<EOF
usage: sudo $0 [OPTION...] [DOOR...]   install or upgrade, and add these doors (the first time: front)
       sudo $0 --uninstall             remove Doorsight, and keep its settings, gallery and recorded visits
       sudo $0 --purge                 remove those too

The options change the settings of the doors that are named, or else of every door:
  --mqtt mqtt://[USER@]HOST[:PORT]   the broker; with a USER, it asks for the password
  --source SOURCE                    the camera: picamera, a webcam's number or a URL
  --learn                            keep face crops of visits, and offer the live view to this Pi's administrator
EOF
}

fail() {
    echo "error: $*" >&2
    exit 1
}

systemd_runs() { [[ -d /run/systemd/system ]]; }

read_options() {
    local value
    while (($#)); do
        case $1 in
        -h | --help) usage && exit ;;
        --learn) learn=yes ;;
        --mqtt=* | --source=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" && continue ;;
        --mqtt | --source)
            value=${2:-}
            [[ $value && $value != -* ]] || fail "$1 needs a value; see --help"
            if [[ $1 == --mqtt ]]; then read_broker "$value"; else source=$value; fi
            shift
            ;;
        --uninstall | --purge) fail "$1 removes every door; for one, run: systemctl disable --now doorsight@DOOR" ;;
        -*) fail "${1%%=*} is not an option; see --help" ;;
        *)
            # It is not repeated, since it may be a URL with a password.
            [[ $1 =~ ^[A-Za-z0-9_][A-Za-z0-9_-]{0,63}$ ]] || fail "a door's name takes only letters, digits, _ and -"
            doors+=("$1")
            ;;
        esac
        shift
    done
}

read_broker() {
    [[ $1 =~ ^(mqtts?://)(([^:]+)@)?(([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?)/?$ ]] ||
        fail "write --mqtt as mqtt://USER@HOST or mqtts://USER@HOST:PORT, without the password, which is asked for"
    broker=${BASH_REMATCH[1]}${BASH_REMATCH[4]} user=${BASH_REMATCH[3]}
}

ask_password() {
    IFS= read -rs -p "The password of $user at the broker: " password || true
    [[ ! -t 0 ]] || echo
    [[ $password ]] || fail "no password was given; type it, or send it to standard input"
}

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
        fail "Doorsight needs Python 3.11 or later; upgrade the system to Bookworm or Trixie"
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
    "$VENV/bin/python" -I -c 'import av, cv2' || fail "the libraries do not load; delete $VENV, and run this again"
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

configure_door() {
    local keys=() credential=$SETTINGS/credentials/mqtt_password_$1
    [[ ! $source ]] || keys+=("source=$source")
    [[ ! $broker ]] || keys+=("mqtt=$broker")
    [[ ! $user ]] || keys+=("mqtt_username=$user" "mqtt_password=" "mqtt_password_file=$credential")
    if [[ $learn ]]; then
        keys+=(live_view)
        grep -Eq '^\s*visits_dir\s*=\s*.[^"'\'']' "$SETTINGS/$1.toml" || keys+=("visits_dir=$STATE/visits/$1")
    fi
    ((${#keys[@]})) || return 0
    printf '%s\0' "${keys[@]}" | "$VENV/bin/python" -I "$CHECKOUT/systemd/set_keys.py" "$SETTINGS/$1.toml"
    [[ ! $user ]] || (umask 077 && printf '%s\n' "$password" >"$credential")
}

configured_doors() {
    local settings
    for settings in "$SETTINGS"/*.toml; do
        [[ ! -e $settings ]] || basename "$settings" .toml
    done
}

install_all() {
    local door changed=("${doors[@]}")
    if ((${#doors[@]} == 0)); then
        mapfile -t changed < <(configured_doors)
        ((${#changed[@]})) || changed=(front) doors=(front)
        [[ -e $UNIT ]] || doors=("${changed[@]}")
    fi
    [[ ! $source || ${#changed[@]} == 1 ]] || fail "--source is for one door; name one of: ${changed[*]}"
    [[ ! $user ]] || ask_password
    check_system
    install_packages
    install_program
    install_service
    for door in "${doors[@]}"; do add_door "$door"; done
    for door in "${changed[@]}"; do configure_door "$door"; done
    if systemd_runs; then
        systemctl daemon-reload
        # A door with no gallery yet fails, and tries again until one is pushed.
        systemctl try-restart --no-block 'doorsight@*.service'
        for door in "${doors[@]}"; do systemctl start --no-block "doorsight@$door.service"; done
    fi
    echo "Doorsight is installed."
}

uninstall() {
    local door
    if systemd_runs; then systemctl stop 'doorsight@*.service'; fi
    for door in $(configured_doors); do
        [[ ! -x $VENV/bin/doorsightd ]] ||
            "$VENV/bin/doorsightd" --config "$SETTINGS/$door.toml" --instance "$door" --clear-broker ||
            echo "note: the broker may still hold $door and its people's names; delete its device in Home Assistant"
    done
    if systemd_runs; then systemctl stop 'doorsight-review*.service'; fi
    rm -f /etc/systemd/system/{,*.wants/}doorsight-review.service
    rm -f "$UNIT" /etc/systemd/system/*.wants/doorsight@*.service /etc/sudoers.d/doorsight-[0-9]*
    rm -rf /usr/local/bin/doorsight /usr/local/bin/doorsightd /opt/doorsight
    if systemd_runs; then systemctl daemon-reload; fi
}

[[ $* == --uninstall || $* == --purge ]] || read_options "$@"
((EUID == 0)) || fail "this needs root; run it again with sudo"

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
*) install_all ;;
esac
