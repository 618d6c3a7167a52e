#!/usr/bin/env bash
# Usage: run.sh [CLIENT...]
# Runs the tests in a network namespace that has only loopback, so that no client can reach another host.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")"

# Gemini CLI needs Node 20, and the tests need zlib.crc32.
if ! node -e 'process.exit(require("node:zlib").crc32 ? 0 : 1)'; then
  echo "These tests need Node 20.15 or later on PATH, and this is $(node --version)." >&2
  exit 1
fi

as_user=()
((EUID == 0)) || as_user=(--map-current-user --keep-caps)

# An ordinary user needs capabilities to bring loopback up, and must not pass them on to Cordon.
CORDON_TEST_CLIENTS=$* exec unshare --net "${as_user[@]}" sh -ec '
  ip link set lo up
  exec setpriv --inh-caps=-all --ambient-caps=-all node --test --test-reporter=spec ./*.test.js'
