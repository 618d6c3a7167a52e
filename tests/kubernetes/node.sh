#!/usr/bin/env bash
# Prepares the guest that is the cluster's node: vmlinuz, initramfs and root/ in the output folder.
#
# Usage: node.sh BUILD_FOLDER OUTPUT_FOLDER
# shellcheck source=tests/kubernetes/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
umask 022

((EUID == 0)) || die 'the node needs root, to build its disk and its network card'
[[ -x $1/cordon ]] || die "there is no cordon in $1"
build=$1 out=$2 root=$2/root
downloads=$top/build/kubernetes-node
programs=$(dirname "$(command -v kubelet)")
# In the order of their dependencies.
modules=(virtio_blk failover net_failover virtio_net overlay veth llc stp bridge)

# unpack SUITE PACKAGE FILE_PATTERN FOLDER
unpack() {
  "$top/tests/guest/debian_packages.sh" "$4.$1" "$1" amd64 "$2"
  find "$4.$1" -name "$3" -exec dpkg-deb -x {} "$4" \;
}

# A pod's user namespace takes Linux 6.3 and containerd 2, which only later releases of Debian have.
download() {
  [[ ! -d $downloads ]] || return 0
  echo 'kubernetes: downloading Debian 12, a kernel and containerd'
  local work=$out/apt
  unpack trixie linux-image-cloud-amd64 'linux-image-[0-9]*' "$work/files"
  unpack forky containerd 'containerd_*' "$work/files"
  unpack bookworm apparmor 'apparmor_*' "$work/files"
  mmdebstrap --quiet --variant=essential --include=git,ca-certificates,curl,mount,libseccomp2 \
    --dpkgopt='path-exclude=/usr/share/'{doc,man,locale,info}'/*' bookworm "$work/files/debian.tar"
  mv -T "$work/files" "$downloads"
}

# add_blob FILE MEDIA_TYPE: moves the file into the archive, and prints its descriptor.
add_blob() {
  local sum
  sum=$(sha256sum <"$1" | cut -d ' ' -f 1)
  jq -nc --arg type "application/vnd.oci.image.$2" --arg sum "$sum" --argjson size "$(stat -c %s "$1")" \
    '{mediaType: $type, digest: "sha256:\($sum)", size: $size}'
  mv "$1" "$out/oci/blobs/sha256/$sum"
}

# add_image NAME FOLDER CONFIG: prints the image's entry for the archive's index.
add_image() {
  local layer config
  tar -cf "$out/blob" -C "$2" --numeric-owner .
  layer=$(add_blob "$out/blob" layer.v1.tar)
  jq -n --argjson layer "$layer" --argjson config "$3" \
    '{architecture: "amd64", os: "linux", config: $config, rootfs: {type: "layers", diff_ids: [$layer.digest]}}' \
    >"$out/blob"
  config=$(add_blob "$out/blob" config.v1+json)
  jq -n --argjson layer "$layer" --argjson config "$config" \
    '{schemaVersion: 2, mediaType: "application/vnd.oci.image.manifest.v1+json", config: $config, layers: [$layer]}' \
    >"$out/blob"
  add_blob "$out/blob" manifest.v1+json | jq --arg name "$1" '.annotations = {"io.containerd.image.name": $name}'
}

# The first image has the user, variables and entry point of packaging/Dockerfile.
make_images() {
  local image=$out/image library
  mkdir -p "$image" "$out/pause/bin" "$out/oci/blobs/sha256"
  # The emulated node takes seconds to unpack each megabyte, so what no test runs is left out.
  tar -xf "$downloads/debian.tar" -C "$image" --exclude={'./dev/*','*perl*',gconv,'./var/lib/dpkg',scalar} \
    --exclude=git-{daemon,http-backend,http-fetch,http-push,imap-send,sh-i18n--envsubst,shell}
  install -s "$build/cordon" "$image/usr/bin"
  install -s -D -t "$image/usr/libexec/cordon" "$build"/cordon-{image,proxy,sandbox}
  ldd "$build"/cordon{,-image,-proxy,-sandbox} | awk '$2 == "=>" { print $3 }' | while read -r library; do
    [[ -e $image$library ]] || cp -L "$library" "$image$library"
  done
  echo 'cordon:x:1000:1000::/home/cordon:/bin/bash' >>"$image/etc/passwd"
  echo 'cordon:x:1000:' >>"$image/etc/group"
  install -d -o 1000 -g 1000 "$image/workspace"
  install -d -m 1777 "$image/home/cordon"
  cp "$(command -v busybox)" "$out/pause/bin"
  {
    add_image registry.test/cordon:test "$image" '{"User": "1000:1000", "WorkingDir": "/workspace",
      "Entrypoint": ["cordon"], "Cmd": ["--stdio"], "Env": ["PATH=/usr/local/bin:/usr/sbin:/usr/bin",
      "HOME=/home/cordon", "LANG=C.UTF-8", "CORDON_SANDBOX=auto", "CORDON_WORKSPACE=/workspace"]}'
    add_image registry.test/pause:test "$out/pause" '{"User": "65535:65535",
      "Entrypoint": ["/bin/busybox", "sh", "-c", "trap exit TERM; /bin/busybox sleep 999999 & wait"]}'
  } | jq -s '{schemaVersion: 2, manifests: .}' >"$out/oci/index.json"
  echo '{"imageLayoutVersion": "1.0.0"}' >"$out/oci/oci-layout"
  tar -cf "$root/images.tar" -C "$out/oci" oci-layout index.json blobs
}

make_root() {
  mkdir -p "$root"
  tar -xf "$downloads/debian.tar" -C "$root" --exclude './dev/*'
  cp "$downloads"/usr/bin/{containerd,containerd-shim-runc-v2,ctr} "$programs"/{kubelet,runc} \
    "$(command -v busybox)" "$root/usr/bin"
  # This runc needs a newer libseccomp than Debian 12's.
  cp "$programs/../lib/libseccomp.so.2" "$root/usr/lib/x86_64-linux-gnu"
  # containerd applies its AppArmor profile only where it finds this.
  cp "$downloads/sbin/apparmor_parser" "$root/usr/sbin"
  install -D -t "$root/opt/cni/bin" "$programs"/../lib/cni/{bridge,host-local,loopback}
  install -D "$chart/seccomp.json" "$root/var/lib/kubelet/seccomp/cordon.json"
  install "$here/node-init.sh" "$root/init"
}

make_initramfs() {
  local folder=$out/initramfs.d module
  mkdir -p "$folder"/{bin,dev,new}
  cp "$(command -v busybox)" "$folder/bin"
  for module in "${modules[@]}"; do
    xz -dc "$(find "$downloads" -name "$module.ko.xz")" >"$folder/$module.ko"
  done
  install /dev/stdin "$folder/init" <<END
#!/bin/busybox sh
set -e
/bin/busybox --install -s /bin
for module in ${modules[*]}; do insmod /\$module.ko; done
mount -t devtmpfs dev /dev
mount -t ext4 /dev/vda /new
exec switch_root /new /init
END
  (cd "$folder" && find . | busybox cpio -o -H newc 2>/dev/null) >"$out/initramfs"
  cp "$downloads"/boot/vmlinuz-* "$out/vmlinuz"
}

download
make_root
make_images
make_initramfs
