#!/usr/bin/env bash
# Runs cases of cases.sh in a throwaway Linux VM, where a real kernel enforces a memory limit.
#   tests/vm/boot.sh OUT LIBRARY JDK CASE...
# OUT/CASE gets each one's dumps, output, exit status and memory.events. Status 77 means that the VM is not
# installed; scripts/install-vm adds it.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../../scripts/common.sh"

(($# > 3)) || fail "usage: boot.sh OUT LIBRARY JDK CASE..."
out=$1 library=$2 jdk=$3
shift 3
[[ -f $tools_dir/vmlinuz && $(uname -m) == x86_64 ]] || exit 77
hash qemu-system-x86_64 busybox cpio || exit 77

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
image=$stage/image
mkdir -p "$image"/{bin,dev,proc,sys,tmp,out,classes} "$out"
"$jdk/bin/jlink" --add-modules java.base --output "$image/jre"
# It saves seconds at each start of an emulated JVM.
"$image/jre/bin/java" -Xshare:dump >/dev/null
"$jdk/bin/javac" -d "$image/classes" "$root/tests/vm/Kills.java"
cp "$(command -v busybox)" "$(command -v dash)" "$image/bin/"
cp "$library" "$image/libmemstat.so"
cp "$root/tests/vm/init.sh" "$image/init"
cp "$root/tests/vm/cases.sh" "$image/"
echo "$@" >"$image/chosen"
{ find "$image" -type f \( -perm -u+x -o -name '*.so' \) -exec ldd {} + 2>/dev/null || true; } |
  grep -oP '(=> |^\t)\K/(usr/)?lib\S+' | sort -u | xargs cp -L --parents -t "$image"
(cd "$image" && find . | cpio --quiet -o -H newc) >"$stage/initrd"

# The kernel has NVMe built in. The first disk takes the dumps, and the second is swap.
disks=()
for disk in 1 2; do
  truncate -s 256M "$stage/disk$disk"
  disks+=(-drive "file=$stage/disk$disk,format=raw,if=none,cache=unsafe,id=disk$disk" -device "nvme-ns,drive=disk$disk")
done
# Emulated, since CI machines seldom have KVM.
timeout 550 qemu-system-x86_64 -m 1024 -cpu max -nodefaults -display none -no-reboot -nic none \
  -kernel "$tools_dir/vmlinuz" -initrd "$stage/initrd" -append 'console=ttyS0 quiet panic=-1 mitigations=off' \
  -device nvme,serial=1 "${disks[@]}" -serial "file:$out/console" ||
  fail "the VM did not end by itself: $(tail "$out/console")"
# The guest leaves an archive where its swap was.
tar xf "$stage/disk2" -C "$out"
