#!/usr/bin/env bash
# Boots a system from debian_root.sh, with a first process that sources installed.sh. That finds the files in /guest.
#
# Usage: try_package.sh ROOT INIT FILE...
set -euo pipefail

(($# >= 3)) || { echo 'usage: try_package.sh ROOT INIT FILE...' >&2 && exit 2; }
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$(realpath "$1")
payload=$(mktemp -d)
trap 'rm -rf "$payload"' EXIT

mkdir -p "$payload"/{guest,var/lib,var/log} "$root.log"
cp "$2" "$payload/guest/init.sh"
cp -R "$here/installed.sh" "$here/../support/checks.sh" "${@:3}" "$payload/guest"
cp -R "$root/var/lib/dpkg" "$payload/var/lib"
GUEST_SUITES=' ' GUEST_ROOT=$root GUEST_PAYLOAD=$payload "$here/run.sh" "$root.log"
