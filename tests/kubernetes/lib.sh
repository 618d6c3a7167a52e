# shellcheck shell=bash
# What the scripts of this folder share.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
top=${here%/tests/kubernetes}
# shellcheck disable=SC2034 # The scripts that source this use it.
chart=$top/packaging/kubernetes
# shellcheck source=tests/support/checks.sh
source "$top/tests/support/checks.sh" kubernetes
# The servers that this script has started.
started=()

# same WHAT ACTUAL EXPECTED
same() {
  [[ $2 == "$3" ]] || die "$1: expected '$3', and got: $2"
  passed "$1"
}

# refused WHAT PART COMMAND...
refused() {
  local output
  if output=$("${@:3}" 2>&1); then die "$1: it succeeded: $output"; fi
  expect "$1" "$output" "$2"
}

eventually() {
  local deadline=$((SECONDS + 900)) output server
  until output=$("$@" 2>&1); do
    ((SECONDS < deadline)) || die "never true: $*: $output"
    for server in "${started[@]}"; do
      kill -0 "$server" 2>/dev/null || die "a server ended during: $*"
    done
    sleep 2
  done
}
