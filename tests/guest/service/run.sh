#!/usr/bin/env bash
# Tests `cordon service` under a real systemd user manager, in the guest of ../run.sh.
#
# Usage: run.sh BUILD_FOLDER
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
build=$(cd "${1:?usage: run.sh BUILD_FOLDER}" && pwd)
payload=$(mktemp -d)
trap 'rm -rf "$payload"' EXIT

mkdir "$payload/guest"
cp "$here"/{init,session}.sh "$here/../../support/checks.sh" \
  "$here"/../../../packaging/systemd/cordon@.{service,socket} "$payload/guest"
printf '%s' "$build" >"$payload/guest/build"
GUEST_SUITES=' ' GUEST_PAYLOAD=$payload "$here/../run.sh" "$build"
