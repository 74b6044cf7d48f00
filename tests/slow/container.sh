#!/usr/bin/env bash
# Builds the Dockerfile with buildah on a fresh Trixie root, and runs both of compose.yaml's commands in the image, as
# its user. It needs no Docker engine, so it tries neither compose nor a read-only mount, and looks for writes instead.
# shellcheck source=tests/slow/common.sh
. "$(dirname "$0")/common.sh"
ROOT=$WORK/container-base
buildah() { command buildah --root "$WORK/images" --runroot "$WORK/images-run" --storage-driver vfs "$@"; }
export BUILDAH_ISOLATION=chroot

[[ -d $ROOT ]] || debootstrap --variant=minbase trixie "$ROOT"
rm -f "$ROOT"/var/cache/apt/archives/*.deb
cp /etc/ssl/certs/ca-certificates.crt "$ROOT/host-ca.pem"
base=$(buildah from scratch)
buildah add --quiet "$base" "$ROOT" /
buildah config --env PIP_CERT=/host-ca.pem --env PATH=/usr/sbin:/usr/bin "$base"
buildah commit --quiet --rm "$base" localhost/trixie
buildah build --format docker --pull-never --build-arg BASE=localhost/trixie --tag localhost/doorsight "$CHECKOUT"
buildah images localhost/doorsight

make_scene "$WORK/scene"
rm -rf "$WORK/data" "$WORK/runtime"
install -d -m 0700 -o 1000 -g 1000 "$WORK/data" "$WORK/runtime" "$WORK/data/models"
[[ -z ${DOORSIGHT_MODELS:-} ]] || install -o 1000 "$DOORSIGHT_MODELS"/*.onnx "$WORK/data/models"
cat >"$WORK/doorsight.toml" <<'END'
gallery = "/data/home.gallery"
visits_dir = "/data/visits"
live_view = true
picture_check = false
[doors.front]
source = "/scene/clip.mp4"
END
chmod -R a+rX "$WORK/scene" "$WORK/doorsight.toml"
page=$(python -c 'import sys, yaml; print(yaml.safe_load(open(sys.argv[1]))["services"]["page"]["command"])' \
    "$CHECKOUT/compose.yaml")

container=$(buildah from --pull-never localhost/doorsight)
trap 'buildah rm "$container"' EXIT
root=$(buildah mount "$container")
before=$(mktemp)
buildah run --tty=false -v "$WORK/data:/data" -v "$WORK/runtime:/run/doorsight" -v "$WORK/scene:/scene:ro" \
    -v "$WORK/doorsight.toml:/etc/doorsight.toml:ro" --cap-drop all --env "PAGE=${page/0.0.0.0/127.0.0.1}" \
    ${DOORSIGHT_MODELS:+--env DOORSIGHT_MODELS=/data/models} "$container" bash -euo pipefail <<'END'
[[ $(id -u) == 1000 ]]
trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
eventually() { for _ in $(seq 600); do "$@" 2>/dev/null && return; sleep 0.3; done; "$@"; }
echo "a long test password" | doorsight password /data/password
$PAGE </dev/null &
eventually python3 -c "import urllib.request as u; print(u.urlopen('http://127.0.0.1:8443/healthz').read())"
eventually test -e /data/home.gallery
if doorsightd --status; then exit 1; fi
doorsightd --config /etc/doorsight.toml --gallery /scene/hybrid.gallery </dev/null | grep -c recognized
doorsightd --config /etc/doorsight.toml </dev/null | grep -c left
ls /data/visits/front/*.visit >/dev/null

python3 -c "import cv2; cv2.imwrite('/tmp/still.jpg', cv2.VideoCapture('/scene/clip.mp4').read()[1])"
python3 -m http.server --bind 127.0.0.1 --directory /tmp 8444 </dev/null 2>/dev/null &
eventually python3 -c "import urllib.request as u; u.urlopen('http://127.0.0.1:8444/still.jpg')"
doorsightd --config /etc/doorsight.toml --source http://127.0.0.1:8444/still.jpg </dev/null &
eventually doorsightd --status
END
written=$(find "$root" -xdev -newer "$before" -user 1000 -type f -not -path "$root/tmp/*")
[[ -z $written ]]
echo "passed: nothing was written outside the volumes and /tmp"
