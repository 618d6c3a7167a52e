#!/bin/bash
# Runs before the daemon at each start of the pod. It tries the sandbox, registers the credentials and, the first
# time, clones the repository. The chart's values are in files beside it. Unless they have changed, it writes nothing
# to the volume, so a pod whose volume is full still starts and can be cleaned.
set -euo pipefail
shopt -s nullglob

values=$(dirname "${BASH_SOURCE[0]}")
tier=$CORDON_SANDBOX workspace=$CORDON_WORKSPACE
volume=$(dirname "$workspace")
# The other settings are for the agent, and one such as a read-only workspace would stop the clone.
unset "${!CORDON_@}"

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

# Enters the workspace of a new scratch folder.
enter_scratch() {
  scratch=$1
  rm -rf "$scratch"
  mkdir -p "$scratch/workspace"
  # fsGroup makes a volume setgid, which every new folder would inherit.
  chmod g-s "$scratch" "$scratch/workspace"
  cd "$scratch/workspace"
}

leave_scratch() {
  cd /
  rm -rf "$scratch"
}

# Runs a command in the sandbox, in the scratch folder, so that it leaves nothing in Cordon's state.
confined() {
  XDG_STATE_HOME=$scratch/state XDG_CACHE_HOME=$scratch/cache \
    cordon run --workspace "$scratch/workspace" --sandbox "$tier" --history off "$@"
}

# Admission controllers rewrite pods and old clusters drop fields, so this looks at what the pod really got.
remedies() {
  if grep -q ' /proc/' /proc/self/mountinfo; then
    echo '- Parts of /proc are masked. The containers need securityContext.procMount: Unmasked.'
  fi
  if ! grep -q '^Seccomp:.0' /proc/self/status; then
    echo "- A seccomp profile applies, and it must allow namespaces and mounts. Use the chart's seccomp.json, or" \
      'securityContext.seccompProfile.type: Unconfined.'
  fi
  if grep -qs '(enforce)' /proc/self/attr/apparmor/current; then
    echo '- An AppArmor profile applies, and it must allow userns, mount and pivot_root. Use one that does, or' \
      'securityContext.appArmorProfile.type: Unconfined.'
  elif grep -qsx 1 /proc/sys/kernel/apparmor_restrict_unprivileged_userns; then
    echo "- The node lets only programs with an AppArmor profile use user namespaces. Load the one that" \
      "'cordon generate apparmor' prints in this image on each node."
  fi
}

check_sandbox() {
  local error
  if [[ $tier == full ]] && grep -q ' 4294967295$' /proc/self/uid_map; then
    fail "This pod shares the node's users. It needs hostUsers: false, which takes Kubernetes 1.33 or later."
  fi
  error=$(confined -- true 2>&1) && return
  [[ $tier == full && $error != *'No space left'* ]] || fail "$error"
  # Cordon's own advice ends with a flag that this pod does not take.
  fail "${error%% Or start Cordon with*}" 'The full tier does not work in this pod, so Cordon does not start.' \
    "$(remedies)" 'To accept a much weaker sandbox instead, set the value sandbox: landlock.'
}

# Cordon's list of credentials holds only where each secret is, and is made anew when the chart's values change.
configure() {
  local file arguments digest applied=$HOME/.applied-values
  digest=$(cd "$values" && sha256sum user-* credential-*)
  [[ ! -e $applied || $(<"$applied") != "$digest" ]] || return 0
  rm -f "$applied" "${XDG_CONFIG_HOME:-$HOME/.config}/cordon/credentials.json"
  git config --global user.name "$(<"$values/user-name")"
  git config --global user.email "$(<"$values/user-email")"
  for file in "$values"/credential-*; do
    mapfile -t arguments <"$file"
    cordon credentials add "${arguments[@]}" || fail "Check the value credentials.${arguments[0]}."
  done
  printf '%s\n' "$digest" >"$applied"
}

# The clone runs in the sandbox, so it gets its login from the proxy as any command does. It checks nothing out
# there, because Cordon would hold the project's protected files as ones that a command had planted.
make_workspace() {
  local ref host
  ref=$(<"$values/ref")
  if [[ -z $url ]]; then
    git init --quiet --initial-branch main clone
  else
    host=${url#*://}
    confined --permission network --permission git_write --allow-host "${host%%[:/]*}" -- \
      git clone --no-checkout ${ref:+"--branch=$ref"} -- "$url" clone ||
      fail "Cannot clone $url. Check git.url, git.ref, credentials, caConfigMap and networkPolicy."
    # Git LFS would have no login out here. An empty repository has no HEAD.
    if git -C clone rev-parse --quiet --verify HEAD >/dev/null; then
      GIT_LFS_SKIP_SMUDGE=1 git -C clone reset --hard
    fi
  fi
  # A clone that was interrupted never gets this name.
  mv -T clone "$workspace"
}

[[ -w $volume ]] || fail 'The volume is not writable. Its storage class must apply fsGroup.'
mkdir -p "$HOME"
[[ ! -g $HOME ]] || chmod g-s "$HOME"
enter_scratch "${TMPDIR:-/tmp}/setup"
check_sandbox
configure
leave_scratch

url=$(<"$values/url")
if [[ ! -e $workspace ]]; then
  enter_scratch "$volume/setup"
  make_workspace
  leave_scratch
elif [[ -n $url && $(git config --file "$workspace/.git/config" remote.origin.url) != "$url" ]]; then
  echo "The checkout's origin is not $url. git.url counts only at the first start." >&2
fi
