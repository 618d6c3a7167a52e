#!/usr/bin/env bash
# install.sh BUILD: an installation is whole, and works after it has been moved.
set -euo pipefail
build=$(realpath "$1")
# shellcheck source=tests/packaging/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
require_or_skip groff
use_scratch_home

# With a component of its own name, the record of a real installation stays as it is.
cmake --install "$build" --prefix "$scratch/first" --component Unspecified >/dev/null
prefix="$scratch/moved é"
mv "$scratch/first" "$prefix"
ln -s "$prefix/bin/cordon" "$scratch/link"

for file in lib/systemd/user/cordon@.{service,socket} share/{bash-completion/completions/cordon.bash,zsh/site-functions/_cordon} \
  share/{fish/vendor_completions.d/cordon.fish,cordon/apparmor/cordon-sandbox,doc/cordon/{CHANGELOG.md,docs/guide.md}}; do
  [[ -s $prefix/$file ]] || fail "$file is missing"
done

identity=$("$scratch/link" --identity-json)
expect identity "$identity" "$("$build/cordon" --identity-json)"
digest=$( (cd "$prefix/bin" && sha256sum cordon && cd ../libexec/cordon && sha256sum cordon-*) | sha256sum)
digest=${digest%% *}
[[ $identity == *"\"runtime_sha256\":\"$digest\""* ]] || fail "$identity lacks $digest"

echo outside >"$scratch/canary"
echo inside >file
expect 'unconfined' "$(cat file ../canary)" $'inside\noutside'
expect 'confined' "$("$scratch/link" run --require-digest "$digest" -- cat file ../canary 2>/dev/null)" inside

"$scratch/link" generate apparmor | grep -qF "\"$prefix/libexec/cordon/cordon-sandbox\"" ||
  fail 'the AppArmor profile does not name the moved helper'
mv "$prefix" "$scratch/a*"
prefix="$scratch/a*"
expect 'a profile for a pattern' "$("$prefix/bin/cordon" generate apparmor 2>&1 | grep -c 'cannot name')" 1

# The man page renders without a warning, and has a section for each subcommand with each of its flags.
page=$(groff -man -Tascii -ww -P-cbou "$prefix/share/man/man1/cordon.1" 2>"$scratch/warnings")
expect 'warnings from groff' "$(<"$scratch/warnings")" ''
check_page() {
  local help section word
  help=$("$build/cordon" "$@" --help)
  section=$(awk -v title="${*:+   cordon $*}" '/^ ? ? ?[^ ]/ { on = $0 == (title ? title : "OPTIONS") } on' <<<"$page")
  [[ -n $section ]] || fail "the man page has no section for cordon $*"
  while read -r word; do
    [[ $word == --help ]] || grep -qwe "$word" <<<"$section" || fail "the man page lacks cordon $* $word"
  done < <(flags_in "$help")
  while read -r word; do check_page "$@" "$word"; done < <(subcommands_in "$help")
}
check_page
