# shellcheck shell=bash
# Checks for test scripts. The first failure ends the run. Source it with the word that starts each line of the report.
reporter=$1
checks=0

passed() {
  checks=$((checks + 1))
  echo "$reporter: ok after ${SECONDS}s: $1"
}

die() {
  echo "$reporter: FAILED: $*" >&2
  exit 1
}

# expect WHAT TEXT PART...
expect() {
  local part
  for part in "${@:3}"; do
    [[ $2 == *"$part"* ]] || die "$1: no '$part' in: $2"
  done
  passed "$1"
}
