#!/bin/bash
# The guest's first process. It runs each line of /guest/plan, prints a summary and powers off.
set -uo pipefail
# CI turns a skipped test into a failure. CORDON_GUEST lets the cgroup tests rearrange this machine.
export PATH=/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8 CI=1 CORDON_GUEST=1 GTEST_COLOR=no

# Stands in for a service manager: the ordinary user's tests start in a subtree that this user owns.
prepare_cgroups() {
  local ordinary_user=61234 top=/sys/fs/cgroup name
  echo '+cpu +memory +pids' >$top/cgroup.subtree_control
  for name in root user; do
    mkdir -p $top/$name/tests
    echo '+cpu +memory +pids' >$top/$name/cgroup.subtree_control
  done
  chown $ordinary_user $top/user $top/user/cgroup.{procs,threads,subtree_control}
}

run_suite() {
  local program=$1 user=$2 flags=()
  [[ $user == root ]] || flags=(--as-ordinary-user)
  echo 0 >"/sys/fs/cgroup/$user/tests/cgroup.procs" &&
    "/guest/$program" --gtest_filter="$(</guest/filter)" "${flags[@]}" </dev/null 2>&1
}

echo "guest: Linux $(uname -r), with the controllers $(</sys/fs/cgroup/cgroup.controllers)"
prepare_cgroups
# With swap to spill into, a memory limit that forgets it does not hold.
/guest/busybox mkswap /dev/ram0 >/dev/null && /guest/busybox swapon /dev/ram0

summary=() passed=0 failed=0
while read -r program user; do
  echo "guest: $program as $user"
  verdict=ok
  run_suite "$program" "$user" | tee /guest/output || verdict=FAILED
  [[ $verdict == ok ]] || failed=$((failed + 1))
  count=$(grep -c '^\[       OK \]' /guest/output)
  passed=$((passed + count))
  summary+=("$verdict: $program as $user, $count passed")
done </guest/plan

printf 'guest: %s\n' "${summary[@]}"
if ((failed == 0 && passed > 0)); then
  echo 'guest: all suites passed'
elif ((failed == 0)); then
  echo 'guest: the filter matches no test'
fi
# Setting the terminal's modes waits until its output has drained.
stty sane
/guest/busybox poweroff -f
