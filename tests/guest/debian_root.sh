#!/usr/bin/env bash
# Unpacks Debian packages, with all that they depend on, into a folder that a compiler can use as its sysroot and a
# guest as its system. It runs none of their scripts, and leaves this machine's apt and dpkg as they are.
#
# Usage: debian_root.sh FOLDER SUITE ARCHITECTURE PACKAGE...
set -euo pipefail
umask 022

(($# >= 4)) || { echo 'usage: debian_root.sh FOLDER SUITE ARCHITECTURE PACKAGE...' >&2 && exit 2; }
folder=$(realpath -m "$1") suite=$2 architecture=$3
shift
request=$*
shift 2
if [[ -e $folder ]]; then
  [[ -f $folder/.request ]] || { echo "debian_root.sh: $folder exists, and this script did not make it" >&2 && exit 1; }
  [[ $(<"$folder/.request") != "$request" ]] || exit 0
fi
mkdir -p "$(dirname "$folder")"
work=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf "$work"' EXIT
root=$work/root

# Also writes as much of dpkg's database as dpkg-query and dpkg-shlibdeps read.
unpack() {
  local database=$root/var/lib/dpkg name file
  mkdir -p "$database/info"
  echo 1 >"$database/info/format"
  echo "$architecture" >"$database/arch"
  name=$(dpkg-deb --field "$1" Package)
  [[ $(dpkg-deb --field "$1" Multi-Arch) != same ]] || name+=:$architecture
  dpkg-deb --fsys-tarfile "$1" | tar -xv --no-same-owner --keep-directory-symlink -C "$root" |
    sed 's|^\./$|/.|; s|^\./|/|; s|/$||' >"$database/info/$name.list"
  { dpkg-deb --field "$1" && printf 'Status: install ok installed\n\n'; } >>"$database/status"
  rm -rf "$work/control"
  dpkg-deb --control "$1" "$work/control"
  for file in shlibs symbols; do
    [[ ! -e $work/control/$file ]] || cp "$work/control/$file" "$database/info/$name.$file"
  done
}

# What the packages' scripts would have done, as far as the tests need it.
configure() {
  local pair link
  cp "$root/usr/share/base-passwd/passwd.master" "$root/etc/passwd"
  cp "$root/usr/share/base-passwd/group.master" "$root/etc/group"
  cp "$root/usr/share/libc-bin/nsswitch.conf" "$root/etc"
  echo '127.0.0.1 localhost' >"$root/etc/hosts"
  for pair in awk:mawk which:which.debianutils cc:gcc c++:g++; do
    [[ ! -e $root/usr/bin/${pair#*:} ]] || ln -sf "${pair#*:}" "$root/usr/bin/${pair%:*}"
  done
  # A linker would follow an absolute link to this machine's library.
  while IFS= read -r -d '' link; do
    ln -sfnr "$root$(readlink "$link")" "$link"
  done < <(find "$root/usr/lib" -type l -name '*.so' -lname '/*' -print0)
}

echo "Unpacking Debian $suite for $architecture into $folder"
"$(dirname "${BASH_SOURCE[0]}")/debian_packages.sh" "$work/archives" "$suite" "$architecture" '?essential' "$@"
mkdir -p "$root"/usr/{bin,sbin,lib,lib64}
ln -s usr/{bin,sbin,lib,lib64} "$root"
for package in "$work"/archives/*.deb; do unpack "$package"; done
configure
echo "$request" >"$root/.request"
rm -rf "$folder"
mv -T "$root" "$folder"
