#!/bin/busybox sh
# shellcheck shell=sh
# The initramfs's init. It moves to a root that is a real mount, because pivot_root refuses the initramfs.
set -eu
/bin/busybox --install -s /bin

while read -r module; do insmod "/modules/$module.ko"; done </modules/order
insmod /modules/brd.ko rd_nr=1 rd_size=262144

mkdir /new
mount -t tmpfs -o mode=755 root /new
cd /new
mkdir -p usr etc dev proc sys run root home var/lib var/tmp tmp
for share in usr etc; do
  mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000 "$share" "$share"
done
for folder in bin sbin lib lib64; do ln -s "usr/$folder" "$folder"; done
cp -a /payload/. .
chmod 1777 tmp var/tmp

mount -t proc proc proc
mount -t sysfs sysfs sys
mount -t cgroup2 -o nsdelegate cgroup2 sys/fs/cgroup
mount -t devtmpfs dev dev
mkdir dev/pts dev/shm
mount -t devpts -o ptmxmode=666 devpts dev/pts
mount -t tmpfs shm dev/shm
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr
ip link set lo up

exec switch_root /new /bin/bash /guest/init.sh
