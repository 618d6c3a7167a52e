#!/bin/bash
# The node's first process. It starts containerd and the kubelet, which log to the console.
set -euo pipefail
export PATH=/usr/sbin:/usr/bin

mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t securityfs securityfs /sys/kernel/security
mount -t cgroup2 -o nsdelegate cgroup2 /sys/fs/cgroup
mount -t devtmpfs dev /dev
mount -t tmpfs run /run
mkdir /dev/pts
mount -t devpts -o ptmxmode=666 devpts /dev/pts
mount --make-rshared /
busybox hostname guest
busybox ip link set lo up
busybox ip address add 198.51.100.2/24 dev eth0
busybox ip link set eth0 up
tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
: >/etc/resolv.conf
echo 127.0.0.1 localhost >/etc/hosts
mkdir -p /etc/containerd /etc/cni/net.d /volume

cat >/etc/cni/net.d/pods.conflist <<'END'
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "isDefaultGateway": true,
  "ipam": {"type": "host-local", "subnet": "203.0.113.0/24"}}]}
END
cat >/etc/containerd/config.toml <<'END'
version = 3
[debug]
level = "warn"
[plugins."io.containerd.cri.v1.images".pinned_images]
sandbox = "registry.test/pause:test"
[plugins."io.containerd.cri.v1.runtime".cni]
bin_dirs = ["/opt/cni/bin"]
END
cat >/etc/kubelet.yaml <<'END'
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
makeIPTablesUtilChains: false
runtimeRequestTimeout: 15m
END

containerd &
until ctr version >/dev/null 2>&1; do sleep 1; done
ctr --namespace k8s.io images import --local /images.tar
kubelet --config /etc/kubelet.yaml --kubeconfig /etc/kubeconfig --node-ip 198.51.100.2 --housekeeping-interval 1m &
wait
