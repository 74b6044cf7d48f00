#!/usr/bin/env bash
# usage: installer.sh bookworm|trixie
# Installs twice in a fresh Debian root, runs the daemon there, and removes it again.
# shellcheck source=tests/slow/common.sh
. "$(dirname "$0")/common.sh"
ROOT=$WORK/$1

[[ -d $ROOT ]] || debootstrap --variant=minbase --include=ca-certificates "$1" "$ROOT"
copy_checkout "$ROOT/src"
make_scene "$ROOT/scene"
in_root "$ROOT" <<'EOF'
id pi &>/dev/null || useradd --create-home pi
export SUDO_UID=$(id -u pi)
# As on Raspberry Pi OS, where picamera2 brings the system's PyAV and its FFmpeg.
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends python3-av >/dev/null
echo 'p"a ss' | /src/systemd/install.sh --learn --mqtt mqtt://me@127.0.0.1:1 --source 0
grep -qx 'p"a ss' /etc/doorsight/credentials/mqtt_password_front
grep -qx 'live_view = true' /etc/doorsight/front.toml
[[ $(stat -c '%a %G' /etc/doorsight/front.toml) == "640 doorsight" ]]
echo 'fps = 10' >>/etc/doorsight/front.toml
/src/systemd/install.sh back
grep -qx 'fps = 10' /etc/doorsight/front.toml
grep -qx 'door = "back"' /etc/doorsight/back.toml
systemctl is-enabled doorsight@front doorsight@back
[[ $(stat -c '%a %U' /var/lib/doorsight) == "700 doorsight" ]]

/opt/doorsight/venv/bin/python -c '
import av, cv2, numpy
assert av.__file__.startswith("/opt/doorsight/"), av.__file__
assert numpy.__file__.startswith("/usr/lib/"), numpy.__file__
print("numpy", numpy.__version__, "OpenCV", cv2.__version__, "PyAV", av.__version__)'
python3 -c 'import av; print("the system keeps PyAV", av.__version__)'
systemd-analyze verify --recursive-errors=no doorsight@front.service
systemd-analyze security --offline=true --threshold=30 /etc/systemd/system/doorsight@.service | tail -1

runuser -u pi -- sudo -n -u doorsight /usr/local/bin/doorsight device --help >/dev/null
if runuser -u pi -- sudo -n -u doorsight /usr/local/bin/doorsight inspect --help 2>/dev/null; then exit 1; fi
install -o doorsight /scene/hybrid.gallery /var/lib/doorsight/home.gallery
runuser -u doorsight -- doorsightd --config /etc/doorsight/front.toml --source /scene/clip.mp4 \
    --mqtt "" --no-live-view --no-picture-check | grep -c recognized

/src/systemd/install.sh --uninstall
[[ ! -e /opt/doorsight && ! -L /usr/local/bin/doorsightd && -e /var/lib/doorsight/home.gallery ]]
/src/systemd/install.sh --purge
[[ -z $(find /etc /var/lib /opt /usr/local -name 'doorsight*') ]]
if id doorsight 2>/dev/null; then exit 1; fi
echo passed
EOF
