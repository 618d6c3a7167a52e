#!/usr/bin/env bash
# run.sh address|thread BUILD ORDINARY_BUILD SUITE...
# Runs each suite, a folder in tests/, and fails on a finding in any process. The end-to-end tests come from
# ORDINARY_BUILD and drive the programs of BUILD.
set -euo pipefail
kind=$1
build=$2
ordinary_build=$3
shift 3

# reporter.cpp has the log's format, and canary.cpp that of the planted fault.
log=$build/sanitizer-log
planted=$log.planted
scratch=$(mktemp -d)
trap 'rm -rf "$scratch" "$planted"' EXIT

clear_log() {
  rm -f "$log"
  truncate --size 16M "$log"
}

# These remarks are no findings: on a thread that the leak checker cannot stop or that a fork left behind, and on the
# stack that init gives a command until its exec.
read_log() {
  tail --bytes +9 "$log" | tr -d '\0' |
    sed -e '/==Unable to get registers from thread/d' -e '/==Running thread .* was not suspended/d' \
      -e '/ignoring requested __asan_handle_no_return/,+2d'
}

# A confined process cannot start a symbolizer, so its frames are "#NUMBER PROGRAM OFFSET".
symbolize() {
  local frame='^ *#[0-9]+ /.* 0x[0-9a-f]+$'
  cat >"$scratch/report"
  awk -v frame="$frame" '$0 ~ frame { sub(/^ *#[0-9]+ /, "\""); sub(/ [^ ]*$/, "\"&"); print }' "$scratch/report" |
    llvm-symbolizer-19 --pretty-print --no-inlines --output-style=GNU >"$scratch/places"
  awk -v frame="$frame" -v places="$scratch/places" \
    '$0 ~ frame && (getline place <places) > 0 { $0 = "    " $1 " " place } { print }' "$scratch/report"
}

# Has a daemon run one command, and ends it once it has answered.
serve_one_command() {
  mkdir -p "$scratch/home" "$scratch/project"
  rm -f "$scratch/answers"
  mkfifo "$scratch/answers"
  # shellcheck disable=SC2094
  {
    printf '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"exec_command","arguments":{"cmd":"%s"}}}\n' "$1"
    read -r -t 60 _
  } <"$scratch/answers" | env -i PATH="$PATH" HOME="$scratch/home" \
    timeout 90 "$build/cordon" --stdio --workspace "$scratch/project" >"$scratch/answers" 2>"$scratch/errors"
}

# require_caught 'PROCESS: FAULT' [COMMAND]
require_caught() {
  clear_log
  printf %s "$1" >"$planted"
  serve_one_command "${2:-true}" || true
  rm "$planted"
  [[ $(read_log) != *"${1#*: }"* ]] || return 0
  cat "$scratch/errors" >&2
  echo "sanitize: a planted fault did not reach $log, so a real one might not. It was in the $1" >&2
  exit 1
}

if [[ $kind == address ]]; then
  for process in daemon broker helper init; do
    require_caught "$process: heap-buffer-overflow"
    require_caught "$process: signed integer overflow"
  done
  require_caught 'daemon: memory leak'
  require_caught 'command: status of a finding' 'exit 213'
else
  require_caught 'daemon: data race'
fi

failed=()
mkdir -p "$build/findings"
for suite; do
  clear_log
  folder=$build
  [[ $suite != e2e/* ]] || folder=$ordinary_build
  SANITIZED_PROGRAMS=$build ctest --test-dir "$folder/tests/$suite" --parallel "$(nproc)" --output-on-failure \
    --no-tests=error --label-exclude ordinary_user --exclude-regex 'Heavy[A-Z]' || failed+=("$suite")
  findings=$build/findings/${suite//\//-}.txt
  rm -f "$findings"
  [[ -n $(read_log) ]] || continue
  read_log | symbolize >"$findings"
  head --lines 100 "$findings"
  failed+=("$findings")
done
if ((${#failed[@]} > 0)); then
  echo "sanitize: $kind failed: ${failed[*]}" >&2
  exit 1
fi
echo "sanitize: $kind has no findings"
