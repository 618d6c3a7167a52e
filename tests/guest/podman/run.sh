#!/usr/bin/env bash
# Builds packaging/Dockerfile, and runs the image, with rootless Podman on Debian 13.
#
# Usage: run.sh WORK_FOLDER DEB                     takes the programs from that package
#        run.sh WORK_FOLDER --compile PACKAGE...    compiles the checkout, with a mirror of those Debian packages
set -euo pipefail

(($# >= 2)) || { echo 'usage: run.sh WORK_FOLDER DEB | --compile PACKAGE...' >&2 && exit 2; }
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
top=${here%/tests/guest/podman}
"$here/../debian_root.sh" "$1/root" trixie amd64 linux-image-amd64 busybox-static \
  podman crun catatonit uidmap passt curl git mawk mount
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The guest has no network, so the base image is made here, as bare as Debian's own, and its mirror is a folder.
# shellcheck disable=SC2016 # The hook gets the new system as $1.
mmdebstrap --quiet --variant=minbase --dpkgopt='path-exclude=/usr/share/'{doc,man,locale,info}'/*' \
  --dpkgopt='path-include=/usr/share/doc/*/copyright' \
  --customize-hook='echo "deb [trusted=yes] file:/mirror ./" >"$1/etc/apt/sources.list"' bookworm "$work/base.tar"
"$here/../debian_packages.sh" "$work/mirror" bookworm amd64 git ca-certificates libcurl4 libseccomp2 "${@:3}"
(cd "$work/mirror" && dpkg-scanpackages . >Packages 2>/dev/null)

mkdir "$work/checkout"
git -C "$top" ls-files -z | tar -cC "$top" --null --files-from - | tar -xC "$work/checkout"
if [[ $2 == --compile ]]; then
  export GUEST_MEMORY=8192 GUEST_TIMEOUT=${GUEST_TIMEOUT:-14400}
else
  export GUEST_MEMORY=3072
  install -D -t "$work/checkout/dist" "$2"
fi
"$here/../try_package.sh" "$1/root" "$here/init.sh" "$work"/{base.tar,mirror,checkout}
