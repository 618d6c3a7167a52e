#!/usr/bin/env bash
# Builds packaging/Dockerfile from a .deb, and runs the image, with rootless Podman on Debian 13.
#
# Usage: run.sh WORK_FOLDER DEB
set -euo pipefail

(($# == 2)) || { echo 'usage: run.sh WORK_FOLDER DEB' >&2 && exit 2; }
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
"$here/../debian_root.sh" "$1/root" trixie amd64 linux-image-amd64 busybox-static \
  podman crun catatonit uidmap git mawk mount

# The guest has no network, so the base image already has what the Dockerfile installs, and names no mirror.
if [[ ! -e $1/base.tar ]]; then
  # shellcheck disable=SC2016 # The hook gets the new system as $1.
  mmdebstrap --quiet --variant=apt --include=git,ca-certificates,libcurl4,passwd \
    --dpkgopt='path-exclude=/usr/share/'{doc,man,locale,info}'/*' --customize-hook=': >"$1/etc/apt/sources.list"' \
    bookworm "$1/partial.tar"
  mv "$1/partial.tar" "$1/base.tar"
fi
GUEST_MEMORY=3072 "$here/../try_package.sh" "$1/root" "$here/init.sh" "$2" \
  "$1/base.tar" "$here/../../../packaging/Dockerfile"
