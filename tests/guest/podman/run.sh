#!/usr/bin/env bash
# Builds packaging/Dockerfile, and runs the image, with rootless Podman on Debian 13.
#
# Usage: run.sh WORK_FOLDER DEB                     takes the programs from that package
#        run.sh WORK_FOLDER --compile PACKAGE...    compiles the checkout, with a mirror of those Debian packages
# shellcheck disable=SC2016 # mmdebstrap's hooks get the new system as $1.
set -euo pipefail

(($# >= 2)) || { echo 'usage: run.sh WORK_FOLDER DEB | --compile PACKAGE...' >&2 && exit 2; }
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
top=${here%/tests/guest/podman}
root=$(realpath -m "$1/root") package=
[[ $2 == --compile ]] || package=$(realpath "$2")
"$here/../debian_root.sh" "$root" trixie amd64 linux-image-amd64 busybox-static \
  podman crun catatonit uidmap passt curl git mawk mount
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir src ccache
git -C "$top" ls-files -z | tar -cC "$top" --null --files-from - | tar -xC src

# bare_debian TARGET OPTION...: as bare as Debian's own image, but for ccache.
bare_debian() {
  mmdebstrap --variant=minbase --include=ccache --dpkgopt='path-exclude=/usr/share/'{doc,man,locale,info}'/*' \
    --dpkgopt='path-include=/usr/share/doc/*/copyright' "${@:2}" bookworm "$1"
}

# An emulated compiler would take three hours. So the stage's command first runs here, and the guest gets its objects.
fill_cache() {
  cat >ccache/ccache.conf <<'END'
sloppiness = pch_defines,time_macros,include_file_mtime,include_file_ctime
ignore_headers_in_manifest = /usr:/src/build-package/CMakeFiles
END
  bare_debian /dev/null --customize-hook='copy-in src ccache /' \
    --customize-hook='chroot "$1" env CCACHE_DIR=/ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache /src/dev package' \
    --customize-hook='sync-out /ccache ccache'
}

if [[ -z $package ]]; then
  fill_cache
  export GUEST_MEMORY=6144
else
  install -D -t src/dist "$package"
  export GUEST_MEMORY=3072
fi
# The guest has no network, so its mirror is a folder.
bare_debian base.tar --quiet --customize-hook='echo "deb [trusted=yes] file:/mirror ./" >"$1/etc/apt/sources.list"'
"$here/../debian_packages.sh" mirror bookworm amd64 git ca-certificates libcurl4 libseccomp2 "${@:3}"
(cd mirror && dpkg-scanpackages . >Packages 2>/dev/null)
"$here/../try_package.sh" "$root" "$here/init.sh" base.tar mirror ccache src
