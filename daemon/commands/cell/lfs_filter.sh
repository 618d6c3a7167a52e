#!/usr/bin/env bash
# Stands in for `git-lfs filter-process` in the read-only git of the git tools. It turns a file into the pointer
# that Git LFS would make of it, and stores nothing. The protocol is that of gitattributes(5), "Long Running
# Filter Process".
set -eu
export LC_ALL=C
version='version https://git-lfs.github.com/spec/v1'

send() { printf '%04x%s' $((${#1} + 4)) "$1"; }

# Reads packets up to the next flush, and keeps the path that they name. Fails at the end of the input.
read_list() {
  local size packet
  while IFS= read -rN4 size; do
    [[ $size != 0000 ]] || return 0
    IFS= read -rN$((16#$size - 4)) packet
    if [[ $packet == pathname=* ]]; then path=${packet:9:-1}; fi
  done
  return 1
}

# The contents are read from the path instead, which takes far fewer processes.
skip_contents() {
  local size
  while IFS= read -rN4 size && [[ $size != 0000 ]]; do
    dd bs=$((16#$size - 4)) count=1 iflag=fullblock status=none >/dev/null
  done
}

read_list
send $'git-filter-server\n' && send $'version=2\n' && printf 0000
read_list
send $'capability=clean\n' && printf 0000

while read_list; do
  skip_contents
  size=$(wc -c <"$path")
  pointer=
  # An empty file stays as it is, and so does a pointer whose object was never fetched.
  if ((size < 1024)); then IFS= read -rd '' pointer <"$path" || true; fi
  if ((size > 0)) && [[ $pointer != "$version"$'\n'* ]]; then
    hash=$(sha256sum <"$path")
    printf -v pointer '%s\noid sha256:%s\nsize %d\n' "$version" "${hash:0:64}" "$size"
  fi
  send $'status=success\n' && printf 0000
  [[ -z $pointer ]] || send "$pointer"
  printf 00000000
done
