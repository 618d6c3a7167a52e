#!/usr/bin/env bash
# packages.sh DIST: the official MCP clients fix a bug through the installed .deb, the unpacked tarball and
# `cmake --install` of a fresh clone. That happens in a private mount namespace, where the checkout is covered
# and the .deb lands on overlays, so the machine stays as it was.
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
top=$(realpath "$here/../..")
# shellcheck source=tests/packaging/common.sh
source "$here/common.sh"

# fix_the_bug NAME FOLDER
fix_the_bug() {
  local user report
  for user in '' 1; do
    report=$(INTEROP_INSTALLED=$2/cordon INTEROP_AS_ORDINARY_USER=$user \
      node --test --test-reporter=tap "$scratch/interop/clients.test.js") || fail "$1: $report"
    # Two clients on two transports.
    expect "bugs fixed from $1" "$(grep -c '^ *ok .* finds and fixes a bug$' <<<"$report")" 4
  done
  echo "ok: $1, as root and as an ordinary user: $("$2/cordon" --identity-json | cut -d, -f3)"
}

in_namespace() {
  local folder
  set -euo pipefail
  cd /
  for folder in usr etc var; do
    mkdir -p "$scratch/layers/$folder/"{upper,work}
    mount -t overlay overlay "/$folder" \
      -o "lowerdir=/$folder,upperdir=$scratch/layers/$folder/upper,workdir=$scratch/layers/$folder/work"
  done
  mount -t tmpfs tmpfs "$top"
  expect 'the checkout' "$(ls -A "$top")" ''

  fix_the_bug 'the installed clone' "$scratch/installed/bin"
  fix_the_bug 'the tarball' "$scratch/unpacked/bin"

  # As where AppArmor 4 is installed.
  install -D /dev/null /etc/apparmor.d/abi/4.0
  dpkg --install "$scratch"/dist/*.deb >/dev/null
  fix_the_bug 'the .deb' /usr/bin
  expect 'the digest of the .deb' "$(/usr/bin/cordon --identity-json)" "$("$scratch/unpacked/bin/cordon" --identity-json)"
  expect 'the AppArmor profile' "$(</etc/apparmor.d/cordon-sandbox)" "$(/usr/bin/cordon generate apparmor)"
  dpkg --purge cordon >/dev/null
  expect 'what removal leaves' "$(find "$scratch"/layers/*/upper -name '*cordon*')" ''
}

((EUID == 0)) || fail 'dpkg and the overlays need root'
chmod 755 "$scratch"
cp -r "$1" "$scratch/dist"
cp -a "$top/tests/interop" "$scratch"
(cd "$scratch/dist" && sha256sum --check SHA256SUMS)
mkdir "$scratch/unpacked"
tar -xf "$scratch"/dist/*.tar.gz -C "$scratch/unpacked" --strip-components=1

git clone --quiet "file://$top" "$scratch/clone"
(
  cd "$scratch/clone"
  # Where the caller uses ccache, the clone then shares the packages' objects.
  export CCACHE_BASEDIR=$PWD
  cmake -B build -G Ninja -DBUILD_TESTING=OFF -DCMAKE_UNITY_BUILD=ON
  cmake --build build
  cmake --install build --prefix "$scratch/installed"
) >"$scratch/build.log" 2>&1 || fail "$(tail -n 40 "$scratch/build.log")"
rm -rf "$scratch/clone"

export scratch top
unshare --mount bash -c "$(declare -f fail expect fix_the_bug in_namespace); in_namespace"
