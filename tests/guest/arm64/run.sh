#!/usr/bin/env bash
# Tries the arm64 .deb, and then runs the tests of ../run.sh, on Debian 12's kernel for arm64.
#
# Usage: run.sh BUILD_FOLDER DEB [GTEST_FILTER], where the build's sysroot is BUILD_FOLDER/root
set -euo pipefail

(($# == 2 || $# == 3)) || { echo 'usage: run.sh BUILD_FOLDER DEB [GTEST_FILTER]' >&2 && exit 2; }
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$(realpath "$1/root")
"$here/../try_package.sh" "$root" "$here/init.sh" "$2"
GUEST_ROOT=$root "$here/../run.sh" "$1" "${@:3}"
