#!/usr/bin/env bash
# hardening.sh BUILD BUILD_TYPE COMPILER: each program has the compiler's and the linker's defences.
set -euo pipefail
build=$(realpath "$1")
build_type=$2
compiler=$3
# shellcheck source=tests/packaging/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
require_or_skip readelf

# Each defence, and the line that it leaves in the output of readelf.
declare -A marks=(
  ['position independence']='\(FLAGS_1\).* PIE'
  ['read-only relocations']='^ *GNU_RELRO '
  ['immediate binding']='\(FLAGS\).* BIND_NOW'
  ['a stack that cannot be executed']='^ *GNU_STACK .* RW  '
  ['the stack protector']=' __stack_chk_fail'
  ['library assertions']='__glibcxx_assert_fail'
)
# The C library fortifies only optimized code.
if [[ $build_type == Release ]]; then marks['fortified calls']=' __[a-z]+_chk(@|$)'; fi

missing_from() {
  local defence
  readelf --wide --program-headers --dynamic --symbols "$1" >"$scratch/elf"
  for defence in "${!marks[@]}"; do
    grep -qE "${marks[$defence]}" "$scratch/elf" || echo "$defence"
  done
}

echo 'int main() {}' | "$compiler" -x c++ - -o "$scratch/bare" -no-pie -fno-stack-protector -Wl,-z,norelro,-z,lazy,-z,execstack
expect 'defences missing from a bare program' "$(missing_from "$scratch/bare" | wc -l)" "${#marks[@]}"

for program in cordon cordon-sandbox cordon-image cordon-proxy; do
  [[ -x $build/$program ]] || fail "$program is not built"
  expect "defences missing from $program" "$(missing_from "$build/$program")" ''
done
