#!/usr/bin/env bash
# Runs scripts against a throwaway cluster, in a network namespace that has no way out.
#
# Usage: cluster.sh [--node BUILD_FOLDER] SCRIPT...
#
# Without --node there are only etcd and the API server. With it, as root, there are also the controllers, the
# scheduler and one node, which is a QEMU guest with an image of the programs in BUILD_FOLDER.
# Each script gets KUBECONFIG, and in CLUSTER a scratch folder that holds the logs and the authority's key.
# shellcheck source=tests/kubernetes/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

if [[ ${1:-} != --inside ]]; then
  (($# > 0)) || die 'usage: cluster.sh [--node BUILD_FOLDER] SCRIPT...'
  CLUSTER=$(mktemp -d)
  trap 'rm -rf "$CLUSTER"' EXIT
  export CLUSTER KUBECONFIG=$CLUSTER/kubeconfig KUBECACHEDIR=$CLUSTER/cache
  # Downloads come first, while there is a network.
  if [[ $1 == --node ]]; then "$here/node.sh" "$2" "$CLUSTER"; fi
  as_root=()
  ((EUID == 0)) || as_root=(--map-root-user)
  env -u http_proxy -u https_proxy -u HTTP_PROXY -u HTTPS_PROXY unshare --net "${as_root[@]}" "$0" --inside "$@"
  exit
fi
shift
[[ -z $(ip -brief link show up) ]] || die '--inside changes the network, so it runs only in a new namespace'

# The node is 198.51.100.2, and its pods are in 203.0.113.0/24.
address=198.51.100.1

start() {
  "$@" </dev/null >"$CLUSTER/$1.log" 2>&1 &
  started+=($!)
}

stop() {
  (($? == 0)) || tail -n 15 "$CLUSTER"/*.log >&2
  kill -KILL "${started[@]}" || true
  wait 2>/dev/null
}

# One self-signed certificate is the authority, and serves the API and the tests' Git server.
make_credentials() {
  local token
  token=$(openssl rand -hex 16)
  openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=cluster \
    -addext "subjectAltName=IP:$address" -keyout "$CLUSTER/key.pem" -out "$CLUSTER/cert.pem" 2>/dev/null
  echo "$token,admin,admin,system:masters" >"$CLUSTER/tokens.csv"
  {
    kubectl config set-cluster test --server "https://$address:6443" --certificate-authority "$CLUSTER/cert.pem" \
      --embed-certs
    kubectl config set-credentials admin --token "$token"
    kubectl config set-context test --cluster test --user admin
    kubectl config use-context test
  } >/dev/null
}

start_api_server() {
  start etcd --data-dir "$CLUSTER/etcd" --listen-client-urls http://127.0.0.1:2379 \
    --advertise-client-urls http://127.0.0.1:2379
  start kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address $address --advertise-address $address \
    --tls-cert-file "$CLUSTER/cert.pem" --tls-private-key-file "$CLUSTER/key.pem" \
    --token-auth-file "$CLUSTER/tokens.csv" --authorization-mode RBAC --service-cluster-ip-range 10.96.0.0/24 \
    --service-account-issuer https://cluster.test --service-account-key-file "$CLUSTER/key.pem" \
    --service-account-signing-key-file "$CLUSTER/key.pem" --kubelet-preferred-address-types InternalIP
  eventually kubectl get --raw /readyz
}

start_node() {
  ip tuntap add node mode tap
  ip address add $address/32 peer 198.51.100.2 dev node
  ip link set node up
  ip route add 203.0.113.0/24 via 198.51.100.2
  cp "$KUBECONFIG" "$CLUSTER/root/etc/kubeconfig"
  mke2fs -q -t ext4 -d "$CLUSTER/root" "$CLUSTER/disk" 8G >/dev/null
  start qemu-system-x86_64 -accel tcg -smp 1 -m 2048 -nodefaults -display none -serial stdio -no-reboot \
    -kernel "$CLUSTER/vmlinuz" -initrd "$CLUSTER/initramfs" \
    -append 'console=ttyS0 quiet loglevel=2 panic=-1 mitigations=off nowatchdog' \
    -drive "file=$CLUSTER/disk,format=raw,if=virtio,cache=unsafe" \
    -nic tap,ifname=node,script=no,downscript=no,model=virtio-net-pci
  # An emulated node can be silent for minutes, and must not lose its pods for that.
  start kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
    --node-monitor-grace-period 1h
  start kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
  eventually kubectl wait --for condition=Ready node/guest
  kubectl get node guest -o jsonpath='{.status.nodeInfo}' |
    jq -r '"kubernetes: Linux \(.kernelVersion), \(.containerRuntimeVersion), kubelet \(.kubeletVersion)"'
}

trap stop EXIT
ip link set lo up
ip address add $address/32 dev lo
make_credentials
start_api_server
if [[ $1 == --node ]]; then
  start_node
  shift 2
fi
for script; do "$script"; done
