#!/usr/bin/env bash
# Runs test programs on Debian 12's own kernel, in QEMU with software emulation and no network card.
#
# Usage: run.sh BUILD_FOLDER [GTEST_FILTER]
#        run.sh --targets                     lists what must be built first
#
# GUEST_SUITES   folders under tests/, separated by spaces (default: all that are listed below)
# GUEST_USERS    "root", "user" or "root user" (the default)
# GUEST_TIMEOUT  seconds for the whole run (default: 7200)
# GUEST_PAYLOAD  a folder to copy over the guest's root, where it may replace guest/init.sh
# GUEST_ROOT     a system from debian_root.sh, with a kernel and busybox-static, in place of this machine's
# GUEST_MEMORY   in MiB (default: 1536)
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
top=${here%/tests/guest}
kernels=$top/build/guest-kernel
all_suites='guest e2e/commands/limits e2e/commands/cell e2e/commands/guards e2e/commands/quarantine'
# In the order of their dependencies. brd is the disk that the guest swaps to.
modules=(virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci netfs fscache 9pnet 9pnet_virtio
  9p overlay brd)
root=${GUEST_ROOT:-}
qemu=(qemu-system-x86_64) console=ttyS0 strip=strip
if [[ -n $root && $(<"$root/var/lib/dpkg/arch") == arm64 ]]; then
  qemu=(qemu-system-aarch64 -machine virt -cpu neoverse-n1) console=ttyAMA0 strip=aarch64-linux-gnu-strip
fi

die() {
  echo "guest: FAIL: $*" >&2
  exit 1
}

suites=()
for suite in ${GUEST_SUITES:-$all_suites}; do
  if [[ -e $top/tests/$suite/CMakeLists.txt ]]; then
    suites+=("$suite")
  elif [[ -n ${GUEST_SUITES:-} ]]; then
    die "there is no suite tests/$suite"
  fi
done

target_of() {
  echo "${1//\//_}_tests"
}

# Unpacks the kernel and its modules, once for each version, and sets $kernel to their folder.
fetch_kernel() {
  local package unpacked
  package=$(apt-cache depends linux-image-amd64 | grep -o -m 1 'linux-image-6\.1\.[^ ]*') ||
    die "apt knows no Linux 6.1. This needs Debian 12 on x86-64, after apt-get update"
  kernel=$kernels/$package
  [[ ! -d $kernel ]] || return 0
  echo "guest: downloading $package"
  mkdir -p "$kernels"
  unpacked=$(mktemp -d "$kernels/partial.XXXXXX")
  (cd "$work" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package")
  local patterns=("${modules[@]/#/*/}")
  dpkg-deb --fsys-tarfile "$work/$package"_*.deb |
    tar -x -C "$unpacked" --wildcards --transform 's|.*/||;s|^vmlinuz.*|vmlinuz|' './boot/vmlinuz-*' \
      "${patterns[@]/%/.ko}"
  mv -T "$unpacked" "$kernel"
}

# The same from GUEST_ROOT. A module that has no file there is part of its kernel.
take_kernel() {
  local module file
  kernel=$work/kernel
  mkdir "$kernel"
  cp "$root"/boot/vmlinuz-* "$kernel/vmlinuz"
  for module in "${modules[@]}"; do
    file=$(find "$root/usr/lib/modules" -name "$module.ko" -o -name "$module.ko.xz")
    [[ -z $file ]] || xz --decompress --force --stdout "$file" >"$kernel/$module.ko"
  done
}

# The programs are copied, so the build folder may change while the guest runs. They keep their paths, which
# the tests have compiled in.
make_initramfs() {
  local image=$work/image program suite user module
  mkdir -p "$image"/{bin,modules} "$image/payload/guest" "$image/payload$build"
  cp "$root/bin/busybox" "$image/bin/busybox"
  cp "$here/boot.sh" "$image/init"
  for module in "${modules[@]}"; do
    [[ -e $kernel/$module.ko ]] || continue
    cp "$kernel/$module.ko" "$image/modules"
    [[ $module == brd ]] || echo "$module" >>"$image/modules/order"
  done

  cp "$here/init.sh" "$image/bin/busybox" "$image/payload/guest"
  printf '%s' "$filter" >"$image/payload/guest/filter"
  for program in "$build"/cordon*; do
    [[ ! -f $program ]] || "$strip" -o "$image/payload$program" "$program"
  done
  for suite in "${suites[@]}"; do
    program=$(target_of "$suite")
    [[ -x $build/tests/$suite/$program ]] || die "$program is not built in $build"
    "$strip" -o "$image/payload/guest/$program" "$build/tests/$suite/$program"
    for user in ${GUEST_USERS:-root user}; do
      [[ $user == root || $user == user ]] || die "GUEST_USERS takes root and user, not $user"
      echo "$program $user" >>"$image/payload/guest/plan"
    done
  done
  [[ -z ${GUEST_PAYLOAD:-} ]] || cp -R "$GUEST_PAYLOAD/." "$image/payload"
  chmod -R u=rwX,go=rX "$image"
  (cd "$image" && find . | busybox cpio -o -H newc -R 0:0 2>/dev/null) >"$work/initramfs"
}

boot() {
  local share=local,security_model=none,readonly=on,multidevs=remap
  timeout --foreground --kill-after 10 "$seconds" "${qemu[@]}" -accel tcg -smp 1 -m "${GUEST_MEMORY:-1536}" \
    -nodefaults -nic none -display none -serial stdio -no-reboot \
    -kernel "$kernel/vmlinuz" -initrd "$work/initramfs" \
    -append "console=$console quiet loglevel=2 panic=-1 mitigations=off" \
    -virtfs "$share,path=$root/usr,mount_tag=usr" -virtfs "$share,path=$root/etc,mount_tag=etc" </dev/null
}

if [[ ${1:-} == --targets ]]; then
  for suite in "${suites[@]}"; do target_of "$suite"; done
  exit
fi
[[ -x ${1:-}/cordon || (-d ${1:-} && ${#suites[@]} == 0) ]] ||
  die "usage: run.sh BUILD_FOLDER [GTEST_FILTER], where BUILD_FOLDER has cordon in it"
build=$(cd "$1" && pwd)
# The modes differ in policy alone, so three columns of the threat model's table show all that a kernel changes.
filter=${2:-'-*ThreatModel*/off_*:*ThreatModel*/*_dangerous:*ThreatModel*/landlock_trusted'}
seconds=${GUEST_TIMEOUT:-7200}
log=$build/guest.log
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if [[ -n $root ]]; then take_kernel; else fetch_kernel; fi
make_initramfs
status=0
boot | sed -u 's/\r$//' | tee "$log" || status=$?
((status != 124)) || die "no result after $seconds seconds. The log is $log"
((status == 0)) || die "QEMU ended with status $status"
grep -qx 'guest: all suites passed' "$log" || die "see above, or $log"
echo "guest: PASS in $SECONDS seconds"
