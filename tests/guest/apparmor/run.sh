#!/usr/bin/env bash
# Tries the .deb's AppArmor profile on Debian 13, whose kernel and AppArmor 4 can deny user namespaces.
#
# Usage: run.sh WORK_FOLDER DEB
set -euo pipefail

(($# == 2)) || { echo 'usage: run.sh WORK_FOLDER DEB' >&2 && exit 2; }
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
"$here/../debian_root.sh" "$1/root" trixie amd64 linux-image-amd64 busybox-static apparmor git libseccomp2 mawk mount
"$here/../try_package.sh" "$1/root" "$here/init.sh" "$2"
