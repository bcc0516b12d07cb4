# shellcheck shell=bash disable=SC2154
# The checks of the aarch64 tarball. scripts/check-platforms sources it.
#   aarch64         QEMU's user mode: the native hosts and JDK 17. The test programs stay x86-64's.
# Too slow for CI:
#   aarch64-jdks    the same with JDK 21 and 25, and their Java stacks and holders
#   aarch64-vm      Debian's kernel with pages of 16 KB, for what user mode cannot show. It needs an idle machine.

# It signs return addresses, by a cheaper method than the standard's.
arm_cpu=max,pauth-impdef=on,sve=off

# emulate PROGRAM... replaces each with a script that starts it in QEMU, which needs no binfmt_misc and so no
# privilege. Both that shell and QEMU are static, so only the program sees LD_PRELOAD.
emulate() {
  local program
  for program in "$@"; do
    mv "$program" "$program.arm"
    install /dev/stdin "$program" <<END
#!$(command -v busybox) sh
exec $(command -v qemu-aarch64-static) -cpu $arm_cpu -L '$system' -0 "\$0" '$program.arm' "\$@"
END
  done
}

# build_for_arm FOLDER/TARGET... builds those of tests/, and puts them into the bed.
build_for_arm() {
  local cross target
  cross=$(build_folder aarch64)
  build_with "$cross" -Dtests=true "${@/#/tests/}"
  for target in "$@"; do
    cp "$cross/tests/$target" "$bed/build/tests/$target"
  done
}

arm_hosts=(preload/{entry_points,fixed_address,large_storage,locked,operators,plugin_host,resident,sandbox,scenarios})
arm_plugins=(preload/lib{apple,block_cache,c23,early,forwarding,grape,jvm,plain,raw_filler,sized,throwing,unnamed}.so)

make_emulated_bed() {
  make_bed aarch64
  emulate "$bed/build/analyzer/memstat"
}

add_emulated_jdk() {
  local home=$bed/jdk-$1
  copy_jdk "$system" "java-$1-openjdk-arm64" "$home"
  emulate "$home/bin/java"
  # It only talks to the JVM.
  ln -sf "$(command -v jcmd)" "$home/bin/jcmd"
  add_jdk "$1" "$home"
}

never_on_arm=(
  # They need programs that the Arm systems lack, only read files, or need a frame that only x86-64 has.
  'a JVM and*' '*behave*' '*g++*' '*a sanitizer*' 'a stripped library*' '*debug file that shrinks*' 'a bad setting*'
  'the manual lists*' 'the library *' 'a libunwind that*'
  # User mode cannot run them, and for the VM they are too slow or count in pages of 4 KB.
  'frees after TLS*' '*makes no system call' '*limit of mappings*' '*no address space left*' '*freed past the hooks*'
  'dlclose leaves*'
)
only_in_vm=(
  # They preload into the shell, or need a terminal or libunwind by its name.
  '*child that inherits*' '*while it sleeps' 'MEMSTAT_OUTPUT*' 'MEMSTAT_AT_EXIT*' 'a terminal*' '*libunwind after*'
  # User mode has no seccomp, a thread of its own, and other numbers for real-time signals.
  'a refused system call*' 'a kernel without*' '*pid changes*' '*unshare*' '*limit of descriptors*' 'MEMSTAT_SIGNAL*'
  # Its own memory is in the process, and it imitates brk and chooses other addresses.
  'resident:*' '*unexplained*' '*unseen blocks*' 'sbrk*' '*RLIMIT_MEMLOCK' 'errno survives*'
)

check_aarch64() {
  local system jvm_cases
  system=$(debian_root bookworm arm64 openjdk-17-jdk-headless,libunwind8,libjemalloc2,libtcmalloc-minimal4,libmimalloc2.0)
  make_emulated_bed
  build_for_arm "${arm_hosts[@]}" "${arm_plugins[@]}"
  emulate "${arm_hosts[@]/#/$bed/build/tests/}"
  add_emulated_jdk 17
  TEST_JDKS=17 TEST_JVM_FLAGS=-XX:+UseG1GC run_cases jvm 'a leak of Deflaters*,NMT agrees under*' &
  jvm_cases=$!
  local status=0
  (TEST_LIBRARIES=$system/usr/lib/aarch64-linux-gnu run_cases preload \
    "~[full]$(printf ' ~"%s"' "${never_on_arm[@]}" "${only_in_vm[@]}")") || status=$?
  wait "$jvm_cases" && return "$status"
}

trixie_root() {
  local packages=(openjdk-{21,25}-jdk-headless busybox-static bash coreutils dash grep sed util-linux libunwind8 libjemalloc2
    libtcmalloc-minimal4t64 libmimalloc3)
  debian_root trixie arm64 "$(IFS=, && echo "${packages[*]}")"
}

check_aarch64-jdks() {
  local system
  system=$(trixie_root)
  make_emulated_bed
  build_for_arm holders/libholdings.so stacks/lib{jumper,oracle}.so
  add_emulated_jdk 21
  add_emulated_jdk 25
  local -x TEST_JDKS="21 25" TEST_JVM_FLAGS=-XX:+UseG1GC
  run_cases jvm 'a leak of Deflaters*,NMT agrees under*,print mode*,a dump has Shenandoah*,arenas:*'
  run_cases stacks "Java callers have*,*named on virtual*,the JVM's blocks*,a foreign call*,a native method*,*JVMTI's through*"
  run_cases holders 'each way of*,the frames of parked*'
}

# shellcheck disable=SC2016
check_aarch64-vm() {
  local kernel system cases
  kernel=$(debian_root trixie arm64 linux-image-arm64-16k)
  system=$(trixie_root)
  make_bed aarch64
  build_for_arm "${arm_hosts[@]}" "${arm_plugins[@]}" {attach/attach,jvm/jvm,preload/preload}_tests
  add_jdk 21 /usr/lib/jvm/java-21-openjdk-arm64
  # Without pagemap the shares of a mapping are estimates, which miss that case's bound here.
  cases=$(printf '"%s" ~"*without pagemap*",' "${only_in_vm[@]}")'every C entry*'
  "$root/tests/platforms/arm-vm.sh" "$kernel"/boot/vmlinuz-*-16k "$kernel"/usr/lib/modules/*-16k "$system" "$bed" \
    env TEST_JDKS=21 bash -ec 'while (($#)); do "build/tests/$1/$1_tests" --warn NoTests "$2"; shift 2; done' - \
    preload "$cases" attach 'inspect names five*,after attach new*' jvm 'a leak of Deflaters*' || fail "$platform: failed"
}
