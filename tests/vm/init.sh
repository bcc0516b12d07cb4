#!/bin/busybox sh
# shellcheck shell=dash
# The VM's first process. It runs each chosen case in a cgroup and a folder of its own.
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mount -t cgroup2 cgroup /sys/fs/cgroup
echo +memory >/sys/fs/cgroup/cgroup.subtree_control
mkdir /dev/shm
until [ -e /dev/nvme0n1 ] && [ -e /dev/nvme0n2 ]; do sleep 0.1; done
mke2fs /dev/nvme0n1 >/dev/null
mount /dev/nvme0n1 /out
mkswap /dev/nvme0n2 >/dev/null
swapon /dev/nvme0n2

# shellcheck source=tests/vm/cases.sh
. /cases.sh
read -r chosen </chosen
for name in $chosen; do
  group=/sys/fs/cgroup/$name
  mkdir "$group" "/out/$name"
  echo 0 >"$group/memory.swap.max"
  mount -t tmpfs shm /dev/shm
  cd "/out/$name" || exit
  ("$name") >output 2>&1
  echo $? >status
  cat "$group/memory.events" >memory.events
  echo 1 >"$group/cgroup.kill"
  umount -l /dev/shm
  echo "$name ended after $(cut -d' ' -f1 /proc/uptime) s"
done

swapoff /dev/nvme0n2
tar cf /dev/nvme0n2 -C /out .
sync
reboot -f
