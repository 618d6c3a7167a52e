#!/usr/bin/env bash
# Lints and renders the chart. It needs only helm and jq.
# shellcheck source=tests/kubernetes/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

render() {
  helm template app "$chart" "$@"
}

kinds() {
  render "$@" | sed -n 's/^kind: //p' | sort | xargs
}

route=(--set route.hostname=app.test --set 'route.parentRefs[0].name=gateway')
helm lint --strict --quiet "$chart"
helm lint --strict --quiet "$chart" -f "$here/every-value.yaml" "${route[@]}"
helm lint --strict --quiet "$chart" -f "$here/every-value.yaml" --set pool.enabled=true
passed 'helm lint'

same 'the default values make a workspace' "$(kinds)" 'ConfigMap NetworkPolicy Secret Service StatefulSet'
same "a route is added, and a token of the operator's is left alone" \
  "$(kinds -f "$here/every-value.yaml" "${route[@]}")" 'ConfigMap HTTPRoute NetworkPolicy Service StatefulSet'
same 'a pool has no shared token' "$(kinds --set pool.enabled=true)" \
  'ConfigMap NetworkPolicy SandboxTemplate SandboxWarmPool'
expect 'the pod asks for the full tier, without privileges' "$(render)" 'hostUsers: false' 'runAsNonRoot: true' \
  'capabilities: {drop: [ALL]}' 'allowPrivilegeEscalation: false' '{name: "CORDON_SANDBOX", value: "full"}'
same 'the default NetworkPolicy allows nothing' "$(render -s templates/network-policy.yaml | grep -i 'gress')" \
  '  policyTypes: [Ingress, Egress]'
expect "commands get less memory than the pod" "$(render)" '{name: "CORDON_MEMORY_TOTAL", value: "3430M"}'
expect 'or what the operator says' "$(render --set env.CORDON_MEMORY_TOTAL=1G)" '"CORDON_MEMORY_TOTAL", value: "1G"'
expect "the chart has the programs' version" "$(<"$top/CMakeLists.txt")" \
  "project(cordon VERSION $(sed -n 's/^appVersion: //p' "$chart/Chart.yaml") "

# The pod's filter lies under the commands' own, so a call that it lacked would fail only on Kubernetes.
same "seccomp.json has the sandbox's system calls" "$(jq -r '.syscalls[].names[]' "$chart/seccomp.json" | sort)" \
  "$(sed -n 's/^ *"\(.*\)";\?$/\1/p' "$top/sandbox/helper/syscalls.h" | xargs -n 1 | grep -vx 'chroot\|fspick' | sort)"

while IFS='|' read -r values message; do
  refused "$values is refused" "$message" render --set "$values"
done <<'END'
sandbox=auto|/sandbox
permisionMode=trusted|permisionMode
resources.limits.memory=null|memory
resources.limits.memory=1.5G|/resources/limits/memory
resources.limits.memory=256Mi|at least 512Mi
credentials.acme.secretName=acme|secretKey
git.url=https://ada:made-up@git.test/a|must hold no login
git.url=git@git.test:a.git|https://HOST/PATH
git.url=https://git.test/a|would block the clone
git.url=http://git.test/a,networkPolicy.allowPublicHttps=true|opens only HTTPS
image.repository=registry.test:5000/cordon:1.2|must hold no tag
git.ref=main|needs git.url
route.hostname=app.test|need each other
route.hostname=app.test,route.parentRefs[0].name=g|would block the Gateway
route.hostname=app.test,route.parentRefs[0].name=g,pool.enabled=true|a pool cannot have one
sandbox=landlock,credentials.a.secretName=a,credentials.a.secretKey=a|credentials need sandbox: full
env.CORDON_SANDBOX=off|is set by the chart
END
refused 'a line break cannot add an option to a credential' /credentials/a/user \
  render --set-json 'credentials.a={"secretName": "a", "secretKey": "a", "user": "a\n--host=other.test"}'
refused 'a name that no Service can have is refused' 'must start with a letter' helm template 1app "$chart"

echo "kubernetes: $checks passed, 0 failed"
