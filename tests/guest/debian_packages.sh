#!/usr/bin/env bash
# Downloads Debian packages into a folder, with all that they depend on. It leaves this machine's apt as it is.
#
# Usage: debian_packages.sh FOLDER SUITE ARCHITECTURE PACKAGE...
set -euo pipefail

(($# >= 4)) || { echo 'usage: debian_packages.sh FOLDER SUITE ARCHITECTURE PACKAGE...' >&2 && exit 2; }
folder=$1 suite=$2 architecture=$3
mkdir -p "$folder"
work=$(mktemp -d "$(realpath "$folder").XXXXXX")
trap 'rm -rf "$work"' EXIT

keys=/usr/share/keyrings/debian-archive-keyring.gpg
mkdir -p "$work"/{lists,archives}/partial "$work/parts"
: >"$work/status"
cat >"$work/sources.list" <<END
deb [signed-by=$keys] http://deb.debian.org/debian $suite main
deb [signed-by=$keys] http://deb.debian.org/debian-security $suite-security main
END
apt=(apt-get -qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
  -o "Dir::State=$work" -o "Dir::State::status=$work/status" -o "Dir::Cache=$work" -o Acquire::Languages=none
  -o "Dir::Etc::sourcelist=$work/sources.list" -o "Dir::Etc::sourceparts=$work/parts"
  -o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=true)
"${apt[@]}" --error-on=any update
"${apt[@]}" install --download-only --no-install-recommends "${@:4}"
mv "$work"/archives/*.deb "$folder"
