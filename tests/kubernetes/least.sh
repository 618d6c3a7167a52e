#!/usr/bin/env bash
# Shows that the full tier needs each setting that the chart relaxes, and that a pod without it fails with the remedy.
# Run it through `cluster.sh --node`.
# shellcheck source=tests/kubernetes/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
: "${CLUSTER:?run this through cluster.sh --node}"

has_ended() {
  kubectl get pod "$1" -o jsonpath='{.status.phase}' | grep -x 'Succeeded\|Failed'
}

# try CHANGE [HELM_FLAG...]: runs the chart's setup container alone, after the jq filter CHANGE has edited its pod.
# Prints how it ended, and the message that `kubectl describe` shows.
try() {
  local name=least-$RANDOM
  helm template $name "$chart" --set image.repository=registry.test/cordon,image.tag=test "${@:2}" |
    kubectl create --dry-run=client -o json -f - | jq '
      if .kind == "ConfigMap" then . elif .kind != "StatefulSet" then empty else
        {apiVersion: "v1", kind: "Pod", metadata, spec: (.spec.template.spec | .restartPolicy = "Never"
          | .containers = .initContainers | del(.initContainers)
          | .volumes = [(.volumes[] | select(.name != "token")), {name: "data", emptyDir: {}}] | '"$1"')}
      end' | kubectl create -f - >/dev/null
  eventually has_ended $name
  kubectl get pod $name -o jsonpath='{.status.phase}: {.status.containerStatuses[0].state.terminated.message}'
  kubectl delete pod,configmap $name --wait=false >/dev/null
}

# fails WHAT CHANGE REMEDY: with that remedy, and no other.
fails() {
  local result
  result=$(try "$2")
  echo "${result%%$'\n'*}"
  [[ $(grep -c '^- ' <<<"$result") -le 1 ]] || die "$1: a remedy that does not apply"
  expect "$1" "$result" Failed: "$3"
}

context='.containers[0].securityContext'
eventually kubectl get serviceaccount default
expect "the chart's pod gets the full tier" "$(try .)" Succeeded:
fails 'not with a masked /proc' "del($context.procMount)" 'procMount: Unmasked'
fails "not under the runtime's seccomp profile" "$context.seccompProfile.type = \"RuntimeDefault\"" seccomp.json
fails 'nor with CAP_SYS_ADMIN, which widens that profile' \
  "$context |= (.seccompProfile.type = \"RuntimeDefault\" | .capabilities.add = [\"SYS_ADMIN\"])" seccomp.json
fails "not under the runtime's AppArmor profile" "del($context.appArmorProfile)" 'appArmorProfile.type: Unconfined'
fails 'not where the cluster drops hostUsers' "del(.hostUsers, $context.procMount)" 'hostUsers: false'
expect 'the landlock tier works with all the defaults' "$(try . --set sandbox=landlock)" Succeeded:

echo "kubernetes: $checks passed, 0 failed"
