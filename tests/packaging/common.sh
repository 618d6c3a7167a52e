# shellcheck shell=bash
# A scratch folder with a home and a workspace, and assertions.
scratch=$(realpath "$(mktemp -d)")
# overlayfs leaves work folders of mode 000.
trap 'chmod -R u+rwX "$scratch"; rm -rf "$scratch"' EXIT
mkdir "$scratch/home" "$scratch/work"

use_scratch_home() {
  export HOME=$scratch/home
  unset XDG_CONFIG_HOME XDG_STATE_HOME XDG_CACHE_HOME XDG_DATA_HOME
  cd "$scratch/work" || exit
}

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# expect WHAT ACTUAL EXPECTED
expect() {
  [[ $2 == "$3" ]] || fail "$1: got '$2', expected '$3'"
}

require_or_skip() {
  command -v "$1" >/dev/null && return
  echo "$1 is not installed"
  if [[ -n ${CI:-} ]]; then exit 1; else exit 77; fi
}

# These read the text of a --help.
flags_in() {
  sed -n '/^Options:/,/^$/s/^  \(-.,\)\?\(--[a-z0-9-]*\).*/\2/p' <<<"$1"
}

subcommands_in() {
  sed -n '/^Subcommands:/,/^$/s/^  \([a-z][a-z-]*\).*/\1/p' <<<"$1"
}
