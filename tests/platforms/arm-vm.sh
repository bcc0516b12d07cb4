#!/usr/bin/env bash
# Runs a command in a throwaway Arm VM, and exits with its status.
#   tests/platforms/arm-vm.sh KERNEL MODULES SYSTEM FOLDER COMMAND...
# SYSTEM becomes the VM's root, with FOLDER as /bed, where the command starts. MODULES is the kernel's folder of them.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../../scripts/common.sh"

(($# > 4)) || fail "usage: arm-vm.sh KERNEL MODULES SYSTEM FOLDER COMMAND..."
kernel=$1 modules=$2 system=$3 folder=$4
shift 4
install_groups arm-vm
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

cp -a "$system" "$stage/root"
cp -a "$folder" "$stage/root/bed"
printf '%q ' "$@" >"$stage/root/command"
PATH=$PATH:/usr/sbin mke2fs -q -t ext4 -d "$stage/root" "$stage/disk" 4G >/dev/null

mkdir -p "$stage"/initrd/{bin,dev,root}
cd "$stage/initrd"
cp "$system/usr/bin/busybox" .
for name in virtio_blk crc16 crc32c_generic mbcache jbd2 ext4; do
  find "$modules" -name "$name.ko.xz" -exec xz --decompress --stdout {} + >"$name.ko"
  [[ ! -s $name.ko ]] || echo "$name.ko" >>modules
done
install /dev/stdin init <<'END'
#!/busybox sh
/busybox --install -s /bin
for module in $(cat /modules); do insmod "$module" || reboot -f; done
mount -t devtmpfs dev /dev
until [ -e /dev/vda ]; do sleep 0.1; done
mount -t ext4 /dev/vda /root
mount -t proc proc /root/proc
mount -t sysfs sys /root/sys
mount -t cgroup2 cgroup /root/sys/fs/cgroup
mount --move /dev /root/dev
mkdir /root/dev/pts /root/dev/shm
mount -t devpts pts /root/dev/pts
mount -t tmpfs shm /root/dev/shm
ln -s /proc/self/fd /root/dev/fd
# Debian's default would round each resident figure, to 32 MB with pages of 16 KB.
echo madvise >/root/sys/kernel/mm/transparent_hugepage/enabled
exec switch_root /root /bin/bash -c 'export PATH; cd /bed; bash /command; echo "status $?"; busybox reboot -f'
END
find . | cpio --quiet -o -H newc >"$stage/initrd.cpio"

timeout --foreground 3000 qemu-system-aarch64 -machine virt -cpu max,pauth-impdef=on,sve=off -smp 2 -m 3072 -nodefaults -display none \
  -no-reboot -nic none -kernel "$kernel" -initrd "$stage/initrd.cpio" -append 'quiet panic=-1 mitigations=off' \
  -drive "file=$stage/disk,format=raw,if=virtio,cache=unsafe" -serial stdio </dev/null | tee "$stage/console"
grep -qx $'status 0\r' "$stage/console"
