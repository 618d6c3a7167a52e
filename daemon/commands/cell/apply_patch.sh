#!/bin/sh
# apply_patch [--claim ID] [--encoding NAME] [PATCH]: applies a patch, from the argument or stdin, through Cordon's patch engine.
# It talks to the daemon through files and FIFOs, since the landlock tier may have no sockets.
set -eu

claim=${CORDON_CLAIM_ID-}
encoding=
while [ "$#" -ge 2 ]; do
  case $1 in
    --claim) claim=$2 ;;
    --encoding) encoding=$2 ;;
    *) break ;;
  esac
  shift 2
done

if [ "$#" -gt 1 ] || [ "${1-}" = --help ] || [ "${1-}" = --claim ] || [ "${1-}" = --encoding ] || { [ "$#" -eq 0 ] && [ -t 0 ]; }; then
  echo "Usage: apply_patch [--claim ID] [--encoding NAME] 'PATCH', or with <<'EOF' ... EOF. Paths start at the current folder." >&2
  exit 2
fi
if [ -z "${CORDON_PATCH_KEY-}" ] || [ ! -p "${CORDON_PATCH_MAIL-}/requests" ]; then
  echo "apply_patch: this command has no CORDON_PATCH_KEY or CORDON_PATCH_MAIL. Use your tool for patches." >&2
  exit 1
fi

box=$(mktemp -d "$CORDON_PATCH_MAIL/XXXXXXXX")
trap 'rm -rf "$box"' EXIT
if [ "$#" -eq 1 ] && [ "$1" != - ]; then printf %s "$1"; else cat; fi >"$box/patch"
pwd -P >"$box/folder"
printf %s "$claim" >"$box/claim"
printf %s "$encoding" >"$box/encoding"
mkfifo "$box/status"
exec 3<>"$box/status"
echo "$CORDON_PATCH_KEY ${box##*/}" >"$CORDON_PATCH_MAIL/requests"
read -r status <&3
if [ "$status" -eq 0 ]; then cat "$box/answer"; else cat "$box/answer" >&2; fi
exit "$status"
