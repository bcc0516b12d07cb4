# shellcheck shell=bash disable=SC2154
# The checks of the aarch64 tarball. scripts/check-platforms sources it.
#   aarch64         QEMU's user mode: the native hosts and JDK 17. The test programs stay x86-64's.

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

check_aarch64() {
  local system
  system=$(debian_root bookworm arm64 openjdk-17-jdk-headless,libunwind8,libjemalloc2,libtcmalloc-minimal4,libmimalloc2.0)
  make_emulated_bed
  build_for_arm "${arm_hosts[@]}" "${arm_plugins[@]}"
  emulate "${arm_hosts[@]/#/$bed/build/tests/}"
  add_emulated_jdk 17
  TEST_JDKS=17 TEST_JVM_FLAGS=-XX:+UseG1GC run_cases jvm 'a leak of Deflaters*,NMT agrees under*'
}
