#!/usr/bin/env bash
# Gives the chart's manifests to a real API server. Run it through cluster.sh.
#
# AGENT_SANDBOX_CRDS   a file or folder with agent-sandbox's own CRDs, to use in place of the shortened ones
# shellcheck disable=SC2016 # Single quotes keep a $ as text.
# shellcheck source=tests/kubernetes/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
: "${CLUSTER:?run this through cluster.sh}"

# Strictly: a field that the server does not know is an error.
apply() {
  helm template "$1" "$chart" "${@:2}" | kubectl apply --validate=strict -f - >/dev/null
}

# try_pod NAMESPACE: has the server admit the pod whose template is on stdin, with the volume of its controller.
try_pod() {
  jq '{apiVersion: "v1", kind: "Pod", metadata: (.metadata + {name: "trial"}), spec}
    | .spec.volumes += [{name: "data", persistentVolumeClaim: {claimName: "data"}}]' |
    kubectl create --namespace "$1" --validate=strict --dry-run=server -f -
}

try_workspace() {
  kubectl get statefulset "$1" -o jsonpath='{.spec.template}' | try_pod "$2"
}

for level in privileged restricted; do
  kubectl create namespace $level
  kubectl label namespace $level pod-security.kubernetes.io/enforce=$level
  kubectl create serviceaccount default --namespace $level
done >/dev/null

apply plain
expect 'the default workspace is accepted' "$(try_workspace plain privileged)" created
refused 'the restricted level refuses the full tier' procMount try_workspace plain restricted
apply weak --set sandbox=landlock
expect 'it admits the landlock tier' "$(try_workspace weak restricted)" created

apply every -f "$here/every-value.yaml"
expect 'a workspace with every value set is accepted' "$(try_workspace every privileged)" created
same 'values stay text' \
  "$(kubectl get configmap every -o json |
    jq -r '.data | .url, .ref, ."user-name", ."user-email", ."credential-007"')" \
  "$(printf '%s\n' "https://git.test/\$(id)/a'b.git" 1.10 "O'Neil: \"\$(id)\" #1 {{ .Release.Name }}" null 007 \
    --from=file:/run/cordon/credentials/007 '--header=Authorization: token {}' --host={git.test,api.test:8443} \
    '--only=GET /v1/*' --preset=npm '--reads=POST /search' '--user=-u $USER' --variable=ACME_TOKEN)"

token() { kubectl get secret kept -o jsonpath='{.data.token}' | base64 -d; }
helm install kept "$chart" >/dev/null
first=$(token)
helm upgrade kept "$chart" --set permissionMode=trusted >/dev/null
same 'an upgrade keeps the token' "${#first} $(token)" "43 $first"

kubectl create -f "${AGENT_SANDBOX_CRDS:-$here/agent-sandbox/crds.yaml}" >/dev/null
kubectl wait --for condition=Established crd --all >/dev/null
eventually kubectl get sandboxtemplates,sandboxwarmpools
apply pool -f "$here/every-value.yaml" --set pool.enabled=true
template=$(kubectl get sandboxtemplate pool -o json)
expect "the template, the pool and the pool's pod are accepted" \
  "$(jq .spec.podTemplate <<<"$template" | try_pod privileged)" created
expect "so is the pool's volume" \
  "$(jq '.spec.volumeClaimTemplates[0] + {apiVersion: "v1", kind: "PersistentVolumeClaim"}' <<<"$template" |
    kubectl create --validate=strict --dry-run=server -f -)" created
same "the NetworkPolicy selects the pool's pods" "$(jq -c .spec.podTemplate.metadata.labels <<<"$template")" \
  "$(kubectl get networkpolicy pool -o jsonpath='{.spec.podSelector.matchLabels}')"
refused 'the schema refuses a misspelt field' 'unknown field "spec.services"' \
  kubectl apply --validate=strict -f <(jq '.spec.services = true' <<<"$template")

echo "kubernetes: $checks passed, 0 failed"
