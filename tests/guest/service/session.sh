#!/bin/bash
# What an ordinary user does with `cordon service`, and what must come of it. The first failure ends the run.
# shellcheck disable=SC2016 # Single quotes keep a $ for the sandbox's shell.
set -euo pipefail
export SYSTEMD_PAGER=cat SYSTEMD_COLORS=0

finish() {
  (($? == 0)) || journalctl --user --no-hostname --lines=40
}
trap finish EXIT

# shellcheck source=tests/support/checks.sh
source /guest/checks.sh guest

eventually() {
  local deadline=$((SECONDS + 300))
  until "$@"; do
    ((SECONDS < deadline)) || die "never true: $*"
    sleep 1
  done
}

# A string member of the JSON on stdin.
member() {
  grep -o "\"$1\":\"[^\"]*\"" | sed -n '1s/.*:"\(.*\)"/\1/p'
}

property() {
  systemctl --user show --value --property="$1" "$unit"
}

has() {
  [[ $(property "$1") == "$2" ]]
}

call() {
  curl --silent --show-error --max-time 300 --write-out ' HTTP %{http_code}' "$url" \
    --header @- --header 'Content-Type: application/json' --header 'Accept: application/json' \
    --data "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\",\"params\":{\"name\":\"$1\",\"arguments\":$2}}" \
    <<<"${token:+Authorization: Bearer $token}" 2>&1 || true
}

# Runs a script in the sandbox to its end, and gives every reply.
confined() {
  local reply
  printf '%s\n' "$1" >script.sh
  reply=$(call exec_command '{"cmd":"bash script.sh","timeout_ms":600000,"yield_time_ms":45000}')
  while echo "$reply" && [[ $reply == *'"status":"running"'* ]]; do
    reply=$(call write_stdin "{\"command_id\":\"$(member command_id <<<"$reply")\",\"yield_time_ms\":45000}")
  done
}

install_service() {
  cordon service install --json --memory-max 48M --pids-max 77 --env "GREETING=$odd" "$@"
}

use_96_mib='dd if=/dev/zero of=/dev/null bs=96M count=1'
odd=$'a "b" \'c\' 100%h $HOME ${x} \\ é;'
workspace="$HOME/src/app $odd"
export XDG_STATE_HOME="$HOME/state [1]* 5%"
mkdir -p "$workspace" "$HOME/tools %h \$x"
printf '#!/bin/sh\necho my own tool\n' >"$HOME/tools %h \$x/my-tool"
chmod +x "$HOME/tools %h \$x/my-tool"
export PATH="$HOME/tools %h \$x:$PATH" RUSTFLAGS='-C "opt-level=1"'
echo canary >"$HOME/private"
umask 027
cd "$workspace"

expect 'a service that cannot start is taken back, with its reason' \
  "$(cordon service install --allow-read /proc 2>&1 && echo succeeded)" 'Name something narrower'
[[ -z $(find "$HOME" -name 'cordon@*' -o -name '*.env') ]] || die 'the failed install left files'

installed=$(install_service) || die "$installed"
url=$(member url <<<"$installed") token=$(member token <<<"$installed") unit=$(member service_unit <<<"$installed")
expect 'install' "$installed $(property ActiveState) $(property StatusText)" 'enable-linger' ' active ' "$url"
expect 'no token, no entry' "$(token='' call server_info '{}')" 'HTTP 401'

printf '%s' "$odd" >odd
expect 'a confined command has the PATH, the variables and the umask' "$(confined '
  my-tool; echo "tier $CORDON_SANDBOX, umask $(umask)"; cat ~/private
  [[ $GREETING == "$(<odd)" && $RUSTFLAGS == "-C \"opt-level=1\"" ]] && echo variables intact
  setarch -R true && echo personality allowed')" \
  'my own tool' 'tier full, umask 0027' 'private: No such file' 'variables intact' 'personality allowed'
if grep -rqF "$token" "$HOME" "/proc/$(property MainPID)/cmdline"; then die 'the token is stored'; fi

first=$(property MainPID)
expect 'the memory limit holds' "$(confined "$use_96_mib")" MEMORY_LIMIT
expect 'the process limit holds' \
  "$(confined 'perl -e "for (1..100) { \$p = fork // last; \$p or sleep 600, exit; push @p, \$p } kill 9, @p"')" \
  PROCESS_LIMIT
has MainPID "$first" || die 'a command at its limit took the daemon along'
expect 'the daemon has moved down a level' "$(<"/proc/$first/cgroup")" "$unit/cordon-daemon"

beat=$(property WatchdogTimestampMonotonic)
beats_again() { ! has WatchdogTimestampMonotonic "$beat"; }
eventually beats_again
has MainPID "$first" || die 'the watchdog restarted the daemon'
passed 'the watchdog hears it from there'

expect 'installing again changes nothing' "$(install_service) $(property MainPID)" '"changes":[]' "$url" " $first"

expect 'a command is left running' "$(call exec_command '{"cmd":"sleep 4321","yield_time_ms":100}')" '"running"'
sleeper() { grep -qsa '^sleep.4321' /proc/[0-9]*/cmdline; }
eventually sleeper
kill -KILL "$first"
eventually has NRestarts 1
eventually has ActiveState active
! sleeper || die 'a command outlived the daemon'
expect 'after SIGKILL it is back by itself, with its limits' \
  "$(confined "my-tool; $use_96_mib")" 'my own tool' MEMORY_LIMIT
expect 'the journal has its lines, with their priority' \
  "$(journalctl --user --unit "$unit" --priority=6..6 --output=cat)" $'\n'"serving $HOME/src/app"

expect 'an update that cannot start is taken back' "$(install_service --allow-read /proc || true)" 'earlier settings'
expect 'the earlier service still answers' "$(confined my-tool)" 'my own tool'

expect 'a new flag restarts it, on the same port' "$(install_service --idle-exit 5)" '--idle-exit' "$url"
eventually has ActiveState inactive
expect 'it exits when idle' "$(property Result) $(cordon service status --json)" 'success ' '"state":"listening"'
expect 'a connection starts it, and the token is the same' "$(confined my-tool)" 'my own tool'

url=http://127.0.0.1:24680/mcp
expect 'it moves to another port' "$(install_service --port 24680) $(confined my-tool)" "$url" 'my own tool'

expect 'uninstall' "$(cordon service uninstall --json)" '"removed":['
expect 'the port is closed' "$(call server_info '{}')" 'HTTP 000'
[[ -z $(find "$HOME" -name 'cordon@*' -o -name '*.env') ]] || die 'uninstall left files'
[[ -z $(systemctl --user list-units --all --no-legend 'cordon@*') ]] || die 'uninstall left units'
[[ $(journalctl --user) != *'Failed to resolve'* ]] || die 'the manager fell back on the template'
[[ $(cordon token list --json) != *'"service"'* ]] || die 'uninstall left the token'

systemctl --user start "cordon@$(systemd-escape --path "$workspace").socket"
url=http://127.0.0.1:8765/mcp token=
expect 'the shipped template works by itself' "$(confined 'echo "tier $CORDON_SANDBOX"')" 'tier full'

# A shell stands for a client, whose cgroup a stdio daemon starts in.
expect 'a daemon without a cgroup gets a scope' \
  "$(systemd-run --user --pipe --wait --quiet --unit app-client --same-dir bash -c '"$0" doctor; true' "$(command -v cordon)")" cgroup_memory

echo 'guest: all suites passed'
