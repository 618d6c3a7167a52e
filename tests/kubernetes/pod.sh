#!/usr/bin/env bash
# What an operator and an agent do with a workspace, and what must come of it. Run it through `cluster.sh --node`.
# shellcheck disable=SC2016 # Single quotes keep a $ for the pod's shell.
# shellcheck source=tests/kubernetes/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
: "${CLUSTER:?run this through cluster.sh --node}"
export GIT_CONFIG_GLOBAL=/dev/null
trap '(($? == 0)) || kubectl logs app-0 --all-containers --tail 30; kill "${started[@]}"' EXIT

password=made-up-$(openssl rand -hex 12)
login=$(printf '%s' "agent:$password" | base64 -w 0)
scraper=made-up-$(openssl rand -hex 12)
author="O'Neil \$(id) #1"
remote=$CLUSTER/shop.git

serve_repository() {
  local source=$CLUSTER/shop
  git init --quiet --initial-branch main "$source"
  echo 'total() { echo $(($1 + $2)); }' >"$source/cart.sh"
  echo '. ./cart.sh; [ "$(total 3 4)" = 12 ] && echo "the test passes"' >"$source/test.sh"
  echo '{}' >"$source/.mcp.json"
  git -C "$source" add .
  git -C "$source" -c user.name=Ada -c user.email=ada@shop.test commit --quiet -m 'Add a cart'
  git clone --quiet --bare "$source" "$remote"
  git -C "$remote" branch 1.10
  node "$here/git-server.js" "$CLUSTER" 198.51.100.1 8443 "agent:$password" &
  started+=($!)
}

prepare_cluster() {
  kubectl create secret generic git --from-literal "password=$password"
  kubectl create secret generic scraper --from-literal "metrics-token=$scraper"
  kubectl create configmap authority --from-file "ca.crt=$CLUSTER/cert.pem"
  kubectl create -f - <<'END'
apiVersion: v1
kind: PersistentVolume
metadata: {name: volume}
spec:
  capacity: {storage: 20Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /volume}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/os, operator: Exists}]}]}}
END
  cat >"$CLUSTER/values.yaml" <<END
image: {repository: registry.test/cordon, tag: test}
git: {url: "https://198.51.100.1:8443/shop.git", ref: "1.10", userName: "$author"}
caConfigMap: authority
metrics: {secretName: scraper}
networkPolicy: {egress: [{to: [{ipBlock: {cidr: 198.51.100.1/32}}]}]}
resources: {limits: {memory: 512Mi}}
drainSeconds: 300
env: {CORDON_ENV: "ODD=\$(HOME) \$\$", CORDON_ALLOW_HOST: 198.51.100.1}
END
}

deploy() {
  helm upgrade --install app "$chart" -f "$CLUSTER/values.yaml" "$@" >/dev/null
}

field() {
  kubectl get pod app-0 -o jsonpath="{$1}"
}

# The Service has no proxy in this cluster, so the address is the ready one that a proxy would be given.
has_successor() {
  kubectl get endpointslices -l kubernetes.io/service-name=app -o json | jq -er --arg earlier "$pod" \
    '.items[].endpoints[]? | select(.conditions.ready and .targetRef.uid != $earlier) | .addresses[0]'
}

await_successor() {
  eventually has_successor
  url=http://$(has_successor):8765 pod=$(field .metadata.uid)
}

get() {
  curl --silent --show-error --max-time 600 --write-out ' HTTP %{http_code}' "$url$1" "${@:2}" \
    --header @- <<<"${token:+Authorization: Bearer $token}" 2>&1 || true
}

call() {
  get /mcp --header 'Content-Type: application/json' --header 'Accept: application/json' --data "$(jq -nc \
    --arg name "$1" --argjson arguments "$2" \
    '{jsonrpc: "2.0", id: 1, method: "tools/call", params: {name: $name, arguments: $arguments}}')"
}

# run LINE [PERMISSION...]: runs the line to its end, and gives every reply.
run() {
  local reply
  reply=$(call exec_command "$(jq -nc --arg cmd "$1" --args \
    '{cmd: $cmd, permissions: $ARGS.positional, timeout_ms: 600000, yield_time_ms: 45000}' "${@:2}")")
  while echo "$reply" && [[ $reply == *'"status":"running"'* ]]; do
    reply=$(call write_stdin "$(jq -c '.result.structuredContent | {command_id, yield_time_ms: 45000}' \
      <<<"${reply% HTTP *}")")
  done
}

inside() {
  kubectl exec app-0 -- "$@" 2>&1
}

setup_says() {
  field '.status.initContainerStatuses[0].lastState.terminated.message' | grep -F "$1"
}

serve_repository
prepare_cluster >/dev/null
pod=none

deploy
eventually setup_says 'Cannot clone https://198.51.100.1:8443/shop.git. Check'
expect 'without the credential, the clone fails and says what to check' "$(setup_says fatal:)" 'could not read Username'

echo 'credentials: {git: {secretName: git, secretKey: password, hosts: ["198.51.100.1:8443"], user: agent}}' \
  >>"$CLUSTER/values.yaml"
deploy --set seccompProfile=cordon.json
await_successor
passed 'with it, and under seccomp.json, the pod becomes ready'
token=$(kubectl get secret app -o jsonpath='{.data.token}' | base64 -d)

expect 'the pod is unprivileged' "$(inside cat /proc/self/status)" $'Uid:\t1000' $'CapBnd:\t0000000000000000' \
  $'NoNewPrivs:\t1' $'Seccomp:\t2'
expect 'doctor reports the full tier' "$(inside cordon doctor)" 'tier: full' daemon_landlock
same 'the clone is whole, on its branch' "$(inside git -C /data/workspace status --short --branch)" \
  '## 1.10...origin/1.10'
expect 'calls need the token' "$(token='' call server_info '{}')" 'HTTP 401'
expect 'so do the metrics' "$(token='' get /metrics)" 'HTTP 401'
expect 'a command is confined, and values reach it as text' \
  "$(run 'echo "tier $CORDON_SANDBOX, $ODD"; echo x >>.mcp.json')" 'tier full, $(HOME) $$' 'Read-only file system'

# The same search finds the password where it is, so it would find a copy.
search=(grep -rlsF -e "$password" -e "$login")
expect 'the Secret is in the pod' "$(inside "${search[@]}" /run/cordon/credentials/git)" credentials/git
same "it is not on the volume or in the pod's environment" \
  "$(inside sh -c '"$@" /data /tmp /proc/self/environ; echo searched' - "${search[@]}")" searched
inside sh -c 'echo "cat /run/cordon/credentials/git /run/cordon/token/token" >/data/workspace/peek.sh'
expect 'commands see neither it nor the token' "$(run 'sh peek.sh; rm peek.sh')" \
  'credentials/git: No such file' 'token/token: No such file'
[[ $(kubectl logs app-0 --all-containers) != *"$password"* ]] || die 'the password is in the log'

expect 'the test fails at first' "$(run 'bash test.sh')" '"exit_code":1'
expect 'the agent patches the bug' "$(call apply_patch "$(jq -Rs '{patch: .}' <<'END'
*** Begin Patch
*** Update File: cart.sh
-total() { echo $(($1 + $2)); }
+total() { echo $(($1 * $2)); }
*** End Patch
END
)")" '"isError":false'
expect 'the test passes' "$(run 'bash test.sh')" 'the test passes'
expect 'diff, through kubectl exec' "$(inside cordon diff)" '+total() { echo $(($1 * $2)); }'
fix=$(inside cordon history --json -n 1 | jq -er '.patches[0].patch_id')

expect 'the agent commits' "$(run 'git commit -qam "Multiply the price"')" '"exit_code":0'
push='git push origin HEAD:refs/heads/fix/cart'
expect 'a push needs permission' "$(run "$push")" PERMISSION_REQUIRED
expect 'status shows the request' "$(inside cordon status)" 'Waiting for you' "Run: $push"
inside cordon permissions approve --always >/dev/null
expect 'and so does its writing' "$(run "$push")" REMOTE_WRITE_BLOCKED
inside cordon permissions approve >/dev/null
expect 'approved through kubectl exec, it goes ahead' "$(run "$push")" '"exit_code":0'
same 'the server has the commit' "$(git -C "$remote" log -1 --format='%an: %s' fix/cart)" "$author: Multiply the price"

expect 'a runaway command is stopped' "$(run 'tail /dev/zero')" MEMORY_LIMIT
same 'and the pod goes on' "$(field '.status.containerStatuses[0].restartCount')" 0
expect 'the metrics count the calls' "$(token=$scraper get /metrics)" 'tool="apply_patch"' 'HTTP 200'
expect 'their token calls no tool' "$(token=$scraper call server_info '{}')" 'HTTP 401'
kubectl logs app-0 | jq -es 'length > 0 and all(has("message"))' >/dev/null || die 'the log is not JSON'

run 'touch begun; sleep 20; echo late >late.txt' >"$CLUSTER/last-call" &
last_call=$!
eventually inside test -e /data/workspace/begun
kubectl delete pod app-0 --wait=false >/dev/null
wait $last_call
expect 'a call under way outlasts the deletion of its pod' "$(<"$CLUSTER/last-call")" '"exit_code":0'

await_successor
expect "the successor has that call's history" "$(inside cordon history --brief)" late.txt
expect 'and the grant, the credential and the work' "$(run "$push") $(run 'bash test.sh')" 'Everything up-to-date' \
  'the test passes'
expect 'it undoes the fix' "$(inside cordon undo "$fix")" 'M cart.sh'
expect 'the test fails again' "$(run 'bash test.sh')" '"exit_code":1'

is_rejected() { [[ $(run "$push") == *CREDENTIAL_REJECTED* ]]; }
kubectl patch secret git --patch '{"stringData": {"password": "made-up-and-wrong"}}' >/dev/null
# This has the kubelet look at the pod's Secrets now.
kubectl annotate pod app-0 changed=secret >/dev/null
eventually is_rejected
passed 'a changed Secret is used without a restart'

# With the default security settings, and without the credential.
sed -i /^credentials:/d "$CLUSTER/values.yaml"
deploy
await_successor
expect 'an upgrade takes a credential away' "$(run "$push")" 'could not read Username'

kubectl port-forward service/app 8765 >/dev/null &
started+=($!)
url=http://127.0.0.1:8765
eventually curl --fail $url/healthz
expect 'port-forward reaches the workspace' "$(run 'cat late.txt')" 'late\n'

# A pool's pod, as agent-sandbox's controller would make it from the template.
helm uninstall app >/dev/null
kubectl create -f "$here/agent-sandbox/crds.yaml" >/dev/null
eventually kubectl get sandboxtemplates,sandboxwarmpools
helm install pool "$chart" -f "$CLUSTER/values.yaml" --set pool.enabled=true,git.url=,git.ref= >/dev/null
kubectl get sandboxtemplate pool -o json | jq '.spec.podTemplate | {apiVersion: "v1", kind: "Pod", spec,
  metadata: (.metadata + {name: "pooled"})} | .spec.volumes += [{name: "data", emptyDir: {}}]' |
  kubectl create -f - >/dev/null
eventually kubectl wait --for condition=Ready pod/pooled
url=http://$(kubectl get pod pooled -o jsonpath='{.status.podIP}'):8765
expect "a pool's pod is ready, and has no token in common with another" "$(call server_info '{}')" 'HTTP 401'
token=$(kubectl exec pooled -- cordon token create agent --json | jq -r .secret)
expect 'its claimant makes one' "$(run 'git status')" 'No commits yet'

echo "kubernetes: $checks passed, 0 failed"
