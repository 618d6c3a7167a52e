#!/usr/bin/env bash
# package.sh BUILD OUT: packs a build made with CORDON_PORTABLE and the prefix /usr. `./dev package` runs it.
# The project names no licence or maintainer, so lintian reports a missing changelog, maintainer and copyright notice.
# CORDON_MAINTAINER='Name <address>' fills in the maintainer.
set -euo pipefail
umask 022
export LC_ALL=C

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
build=$(realpath "$1")
mkdir -p "$2"
out=$(realpath "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

declare version processor compiler strip sysroot
# shellcheck source=/dev/null
source "$build/package.env"
# A sysroot needs dpkg's database, as tests/guest/debian_root.sh writes it.
database=--admindir=$sysroot/var/lib/dpkg
architecture=$(dpkg-query "$database" --show -f '${Architecture}' dpkg)
# The same commit and build give the same bytes.
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git -C "$here" log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH

root=$work/root
programs=("$root/usr/bin/cordon" "$root"/usr/libexec/cordon/cordon-{image,proxy,sandbox})

# The Debian packages whose code is inside the programs.
embedded_packages() {
  local files
  mapfile -t files <"$build/linked-statically.txt"
  files+=("/usr/lib/gcc/$("$compiler" -dumpmachine)/$("$compiler" -dumpversion)/libstdc++.a" /usr/include/CLI/CLI.hpp)
  realpath -sm "${files[@]#"$sysroot"}" | xargs -d '\n' dpkg-query "$database" --search | cut -d: -f1 | sort -u
}

stage() {
  local package notices=$root/usr/share/doc/cordon/third-party
  DESTDIR=$root cmake --install "$build" >/dev/null
  "$strip" --remove-section=.comment "${programs[@]}"
  gzip -9n "$root/usr/share/man/man1/cordon.1"
  mkdir "$notices"
  for package in "${embedded[@]}"; do
    # Slim container images keep these files too.
    gzip -9n <"$sysroot/usr/share/doc/$package/copyright" >"$notices/$package.gz"
  done
  install -m 644 "$here/debian/copyright" "$root/usr/share/doc/cordon/copyright"
}

pack_tarball() {
  tar --create --directory "$root" --transform "s|^usr|$1|" --sort=name --owner=0 --group=0 --numeric-owner \
    --mtime="@$SOURCE_DATE_EPOCH" usr | gzip -9n >"$work/$1.tar.gz"
}

shared_libraries() {
  # dpkg-shlibdeps cannot look into a sysroot, but it can take one for a package that is being built beside this one.
  if [[ -n $sysroot ]]; then
    mkdir -p debian/system/{DEBIAN,lib}
    cat "$sysroot"/var/lib/dpkg/info/*.symbols >debian/system/DEBIAN/symbols
    cp -P "$sysroot/usr/lib/$("$compiler" -dumpmachine)"/*.so.* debian/system/lib
  fi
  DEB_HOST_ARCH=$architecture dpkg-shlibdeps -O "${programs[@]}"
}

pack_deb() {
  local libraries sources
  # Debian's zsh reads only this folder.
  mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
  install -D -m 644 "$here/debian/lintian-overrides" "$root/usr/share/lintian/overrides/cordon"
  install -D -t "$root/DEBIAN" "$here/debian/postinst" "$here/debian/postrm"
  (cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum) >"$root/DEBIAN/md5sums"

  # dpkg-shlibdeps insists on a source package's control file, even an empty one.
  install -D /dev/null "$work/debian/control"
  libraries=$(cd "$work" && shared_libraries)
  sources=$(dpkg-query "$database" --show -f '${source:Package} (= ${source:Version})\n' "${embedded[@]}" |
    sort -u | paste -sd,)
  cat - "$here/debian/description" >"$root/DEBIAN/control" <<END
Package: cordon
Version: $version
Architecture: $architecture
Maintainer: ${CORDON_MAINTAINER:-none}
Installed-Size: $(du -sk --apparent-size "$root/usr" | cut -f1)
Depends: ${libraries#shlibs:Depends=}, git
Recommends: libcurl4, ca-certificates
Suggests: libnotify-bin
Built-Using: ${sources//,/, }
Section: devel
Priority: optional
END
  dpkg-deb -Zgzip --root-owner-group --build "$root" "$work/$1" >/dev/null
}

listed=$(embedded_packages)
mapfile -t embedded <<<"$listed"
tarball=cordon-$version-linux-$processor
deb=cordon_${version}_$architecture.deb

stage
pack_tarball "$tarball"
pack_deb "$deb"
(cd "$work" && sha256sum "$tarball.tar.gz" "$deb" >SHA256SUMS)
# Packages of another version would match the same wildcards.
rm -f "$out"/cordon-*.tar.gz "$out"/cordon_*.deb
mv "$work/$tarball.tar.gz" "$work/$deb" "$work/SHA256SUMS" "$out"
printf '%s\n' "$out/$deb" "$out/$tarball.tar.gz" "$out/SHA256SUMS"
