#!/usr/bin/env bash
# Boots Debian in qemu with no network, and tries the installed service under real systemd: with the kernel's virtual
# camera (vivid), a broker that wants a password, the live view, a frozen daemon and a replaced gallery.
# It takes about ten minutes.
# shellcheck source=tests/slow/common.sh
. "$(dirname "$0")/common.sh"
ROOT=$WORK/bookworm

[[ -d $ROOT ]] || debootstrap --variant=minbase --include=ca-certificates bookworm "$ROOT"
copy_checkout "$ROOT/src"
make_scene "$ROOT/scene"
cat >"$ROOT/trial.sh" <<'EOF'
set -eux
trap 'journalctl -u doorsight@front --no-pager; systemctl poweroff --force --force' EXIT
eventually() { for _ in $(seq 90); do "$@" && return; sleep 2; done; false; }
status_is() { [[ $(mosquitto_sub -h 127.0.0.1 -u doorsight -P secret -t doorsight/front/status -C 1 -W 9) == "$1" ]]; }
pid() { systemctl show -P MainPID doorsight@front; }
logged() { journalctl -u doorsight@front | grep -q "$1"; }

eventually logged "cannot read /etc/doorsight/credentials/mqtt_password"
(umask 077 && echo secret >/etc/doorsight/credentials/mqtt_password)
eventually logged "cannot open webcam 0"
modprobe vivid n_devs=1 node_types=0x1
eventually status_is online
first=$(pid)
eventually doorsightd --status
doorsight doctor | tee /dev/stderr | grep "^ok *camera"
/opt/doorsight/venv/bin/python - <<'END'
from doorsight.service.live.client import RemoteView
view = RemoteView(["runuser", "-u", "doorsight", "--", "/usr/local/bin/doorsight", "device", "live", "/run/doorsight"])
print(view.doors(), next(filter(None, view.frames("front"))).image().shape)
END
install -o doorsight -m 0600 /scene/hybrid.gallery /var/lib/doorsight/home.gallery
eventually logged "swapped in"
cat /run/doorsight/front/gallery.json
mosquitto_sub -h 127.0.0.1 -u doorsight -P secret -t doorsight/front/health -C 1
[[ $(pid) == "$first" ]]
kill -STOP "$first"
eventually logged "Watchdog timeout"
eventually status_is offline
eventually status_is online
systemctl stop doorsight@front
[[ $(systemctl show -P Result doorsight@front) == success ]]
status_is offline
doorsight doctor
doorsightd --config /etc/doorsight/front.toml --instance front --clear-broker
if status_is offline; then false; fi
echo "The trial" passed
EOF
cat >"$ROOT/etc/systemd/system/trial.service" <<'EOF'
[Service]
ExecStart=/bin/bash /trial.sh
StandardOutput=tty
TTYPath=/dev/ttyS0
[Install]
WantedBy=multi-user.target
EOF
in_root "$ROOT" <<'EOF'
/src/systemd/install.sh
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    linux-image-amd64 systemd-sysv udev dbus mosquitto mosquitto-clients >/dev/null
install -o doorsight -m 0600 /scene/classic.gallery /var/lib/doorsight/home.gallery
rm -f /etc/doorsight/credentials/*
mosquitto_passwd -c -b /etc/mosquitto/users doorsight secret
printf 'listener 1883 127.0.0.1\npassword_file /etc/mosquitto/users\n' >/etc/mosquitto/conf.d/trial.conf
sed -i 's/^source = .*/source = 0/; s/^# \(\(live_view\|mqtt\(_username\|_password_file\)\?\) =\)/\1/' /etc/doorsight/front.toml
sed -i 's/homeassistant.local/127.0.0.1/' /etc/doorsight/front.toml
systemctl enable trial
systemctl mask serial-getty@ttyS0
apt-get clean
EOF
mkfs.ext4 -q -F -d "$ROOT" "$WORK/disk.img" 3G
timeout 1500 qemu-system-x86_64 -cpu Nehalem -m 1024 -nic none -display none -serial "file:$WORK/console.txt" -no-reboot \
    -kernel "$ROOT/vmlinuz" -initrd "$ROOT/initrd.img" -drive "file=$WORK/disk.img,format=raw,if=virtio" \
    -append "root=/dev/vda rw console=ttyS0 quiet"
cat "$WORK/console.txt"
grep -q "^The trial passed" "$WORK/console.txt"
