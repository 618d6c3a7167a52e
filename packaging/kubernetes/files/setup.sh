#!/bin/bash
# Runs before the daemon at each start of the pod. It tries the sandbox, registers the credentials and, the first
# time, clones the repository. The chart's values are in files beside it.
set -euo pipefail
shopt -s nullglob

values=$(dirname "${BASH_SOURCE[0]}")
scratch=/data/setup
tier=$CORDON_SANDBOX workspace=$CORDON_WORKSPACE
# The other settings are for the agent, and one such as a read-only workspace would stop the clone. Also, while
# CORDON_SANDBOX is set, `cordon credentials` takes itself to be inside the sandbox.
unset "${!CORDON_@}"

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

# Runs a command in the sandbox, in a workspace of its own that leaves nothing in Cordon's state.
confined() {
  XDG_STATE_HOME=$scratch/state XDG_CACHE_HOME=$scratch/cache \
    cordon run --workspace $scratch/workspace --sandbox "$tier" --history off "$@"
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
  [[ $tier == full ]] || fail "$error"
  # Cordon's own advice ends with a flag that this pod does not take.
  fail "${error%% Or start Cordon with*}" 'The full tier does not work in this pod, so Cordon does not start.' \
    "$(remedies)" 'To accept a much weaker sandbox instead, set the value sandbox: landlock.'
}

# Cordon's list holds only where each secret is, and is made anew so that it follows the chart's values.
add_credentials() {
  local file arguments
  rm -f "${XDG_CONFIG_HOME:-$HOME/.config}/cordon/credentials.json"
  for file in "$values"/credential-*; do
    mapfile -t arguments <"$file"
    cordon credentials add "${arguments[@]}"
  done
}

# The clone runs in the sandbox, so it gets its login from the proxy as any command does. It checks nothing out
# there, because Cordon would hold the project's protected files as ones that a command had planted.
make_workspace() {
  local url ref host clone=$scratch/workspace/clone
  url=$(<"$values/url") ref=$(<"$values/ref")
  if [[ -z $url ]]; then
    git init --quiet --initial-branch main $clone
  else
    host=${url#*://}
    confined --permission network --permission git_write --allow-host "${host%%[:/]*}" -- \
      git clone --no-checkout ${ref:+"--branch=$ref"} -- "$url" clone ||
      fail "Cannot clone $url. Check git.url, git.ref, credentials, caConfigMap and networkPolicy."
    # Git LFS would have no login out here. An empty repository has no HEAD.
    if git -C $clone rev-parse --quiet --verify HEAD >/dev/null; then
      GIT_LFS_SKIP_SMUDGE=1 git -C $clone reset --hard
    fi
  fi
  # A clone that was interrupted never gets this name.
  mv -T $clone "$workspace"
}

[[ -w /data ]] || fail 'The volume is not writable. Its storage class must apply fsGroup.'
rm -rf $scratch
mkdir -p "$HOME" $scratch/workspace
# fsGroup makes the volume setgid, which every new folder would inherit.
chmod g-s "$HOME" $scratch $scratch/workspace
cd $scratch/workspace

check_sandbox
git config --global user.name "$(<"$values/user-name")"
git config --global user.email "$(<"$values/user-email")"
add_credentials
[[ -e $workspace ]] || make_workspace
rm -rf $scratch
