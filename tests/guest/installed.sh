# shellcheck shell=bash
# For a guest's first process that tries the .deb: a system that can be changed, an ordinary user with a
# repository, and checks. The first failure ends the run.
set -euo pipefail
export PATH=/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8
# shellcheck source=tests/support/checks.sh
source /guest/checks.sh guest

power_off() {
  (($? != 0)) || echo 'guest: all suites passed'
  # Setting the terminal's modes waits until its output has drained.
  stty sane
  /guest/busybox poweroff -f
}
trap power_off EXIT

# runs WHAT STATUS PART COMMAND...: the command ends with that status, and prints that part.
runs() {
  local output status=0
  output=$("${@:4}" 2>&1 </dev/null) || status=$?
  [[ $status == "$2" && $output == *"$3"* ]] || die "$1: expected status $2 and '$3', got $status and: $output"
  passed "$1"
}

as_ada() {
  setpriv --reuid 1000 --regid 1000 --clear-groups env -C /home/ada/app HOME=/home/ada USER=ada "$@"
}

# expect_work WHERE TIER CORDON...: those words run commands in that tier, and keep what a command destroys.
expect_work() {
  local where=$1 tier=$2
  shift 2
  runs "$where: the tier is $tier" 0 "$tier" "$@" run -- printenv CORDON_SANDBOX
  runs "$where: a command changes a file" 0 oops "$@" run -- bash -c 'echo oops | tee notes'
  runs "$where: undo" 0 'M notes' "$@" undo
  runs "$where: the file is back" 0 precious cat /home/ada/app/notes
  [[ $tier == full ]] || return 0
  runs "$where: a secret is closed" 1 'Permission denied' "$@" run -- cat .env
  runs "$where: a command makes no user namespace" 1 'not permitted' "$@" run -- unshare --user true
}

echo "guest: Linux $(uname -rm), Debian $(</etc/debian_version)"
for folder in usr etc; do
  mkdir -p "/layers/$folder/"{upper,work}
  mount -t overlay overlay "/$folder" -o "lowerdir=/$folder,upperdir=/layers/$folder/upper,workdir=/layers/$folder/work"
done
echo ada:x:1000:1000::/home/ada:/bin/bash >>/etc/passwd
echo ada:x:1000: >>/etc/group
install -d -o ada -g ada /home/ada /home/ada/app
as_ada sh -ec 'git init -q -b main; echo precious >notes; echo KEY=made-up >.env'
