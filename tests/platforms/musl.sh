# shellcheck shell=bash disable=SC2154,SC2034
# The checks of the tarballs for musl. scripts/check-platforms sources it.
#   musl            the native hosts over 1.2.5, as in Alpine 3.20 and later
#   musl-1.2.3      the same over Debian 12's
#   musl-aarch64    the same over 1.2.5, in QEMU's user mode
#   musl-jvm        JDK 11 and 21 over 1.2.5

musl_hosts=(entry_points fixed_address large_storage locked operators plugin_host resident sandbox scenarios)

# Builds the hosts of tests/preload/meson.build again. Those in C see only musl's headers. Debian has no C++ runtime
# for musl, so one is linked from its static libraries.
build_musl_hosts() {
  local cpu=$1 hosts=$root/tests/preload/hosts musl name folder
  musl=$(musl_root "$cpu")
  cd "$bed/build/tests/preload" || return
  mkdir kernel
  for folder in linux asm asm-generic; do
    name=$("$cpu-linux-gnu-gcc" -M -x c - <<<"#include <$folder/types.h>" | grep -m 1 -o "[^ ]*/$folder/types.h")
    ln -s "${name%/*}" kernel
  done
  local common=(-D_GNU_SOURCE -fno-builtin -fno-optimize-sibling-calls "-B$musl/link" "-L$musl/link" -L. -static-libgcc
    "-Wl,--as-needed,-rpath-link,.")
  local c=("$cpu-linux-gnu-gcc" "${common[@]}" -nostdinc -isystem "$musl/usr/include/$cpu-linux-musl" -isystem kernel
    -idirafter "$("$cpu-linux-gnu-gcc" -print-file-name=include)" -include "$root/tests/platforms/musl.h")
  local cpp=("$cpu-linux-gnu-g++" "${common[@]}" -std=c++20)
  local program=("-Wl,--dynamic-linker=$loader,-z,now,-rpath,\$ORIGIN" -rdynamic -lmissing)
  local library=(-shared -fPIC "-Wl,-rpath,\$ORIGIN/siblings:$PWD" -lmissing)
  "$cpu-linux-gnu-gcc" "${common[@]}" -shared -fPIC -Wl,-soname,libmissing.so -o libmissing.so "$root/tests/platforms/musl.c"
  "${cpp[@]}" -fPIC -c -o throwing.o "$hosts/plugins/throwing.cpp"
  # shellcheck disable=SC2046
  "$cpu-linux-gnu-gcc" "${common[@]}" -o libstdc++.so.6 -Wl,-soname,libstdc++.so.6 \
    $(nm --undefined-only throwing.o | awk '$2 ~ /^_Z/ { print "-u", $2 }') \
    -Wl,--whole-archive -l:libsupc++.a -Wl,--no-whole-archive -l:libstdc++.a "${library[@]}"
  ln -s libstdc++.so.6 libstdc++.so
  "${cpp[@]}" -o libthrowing.so throwing.o -lgcc_eh "${library[@]}"
  "${cpp[@]}" -o operators "$hosts/operators.cpp" -lgcc_eh "${program[@]}"
  "${cpp[@]}" -o fixed_address "$hosts/fixed_address.cpp" -fno-pie -no-pie -lgcc_eh "${program[@]}"
  for name in apple grape; do
    "${cpp[@]}" -o lib$name.so "$hosts/plugin.cpp" -DPLUGIN=$name -Wl,-soname,lib$name.so "${library[@]}"
  done
  for name in c23 early forwarding plain; do
    "${c[@]}" -o lib$name.so "$hosts/plugins/$name.c" "${library[@]}"
  done
  "${c[@]}" -o libunnamed.so "$hosts/plugins/split.c" -Wl,--build-id=none "${library[@]}"
  "${c[@]}" -o libjvm.so "$hosts/foreign_jvm.c" "${library[@]}"
  for name in entry_points locked plugin_host resident sandbox; do
    "${c[@]}" -o $name "$hosts/$name.c" "${program[@]}"
  done
  "${c[@]}" -o large_storage "$hosts/small.c" '-DSTORAGE_BYTES=(4<<20)' "${program[@]}"
  # shellcheck disable=SC2046
  "${c[@]}" -o scenarios $(printf '%s\n' "$hosts"/scenarios/*.c | grep -vE '/(x86_64|aarch64)\.c$') \
    "$hosts/scenarios/$cpu.c" "${program[@]}"
}

# make_musl_bed CPU SUITE
make_musl_bed() {
  local loader
  loader=$(realpath "$(musl_root "$1" "$2")/link/libc.musl-$1.so.1")
  make_bed "$1-musl"
  build_musl_hosts "$1"
  # A shell that is linked against glibc could not start with this library in LD_PRELOAD.
  install_groups musl
  install -D "$(command -v bash-static)" "$bed/bin/bash"
}

# run_musl_cases PATTERN... runs all but those, and those that cannot apply.
run_musl_cases() {
  local left_out=(
    "$@"
    # They start this machine's own programs, or only read files.
    '*JVM and*' '*behave*' '*g++*' 'the manual lists*' 'the library *' '*sanitizer*' '*child that inherits*'
    '*while it sleeps' 'a debug file*' 'MEMSTAT_OUTPUT names*' 'MEMSTAT_AT_EXIT*' 'a bad setting*'
    # Debian has no other allocator for musl, and no libunwind.
    'tcmalloc*' "jemalloc's*" '*no books to ask*' '*other allocators*' '*allocator that comes first*' '*libunwind*'
    # They expect glibc's chunks, and its reuse of an address. The cases for musl take their place.
    '*only the free chunks*' "*glibc's lists*" '*that glibc holds*' '*headers of live blocks*' 'a free that bypasses*'
    # musl has no sbrk or RTLD_DEEPBIND, never unloads a library, ignores the RUNPATH of dlopen's caller, and refuses to
    # load the shim late.
    'sbrk is*' '*RTLD_DEEPBIND*' 'dlclose leaves*' '*RUNPATH' 'loaded late*'
    # It writes to memory that is the allocator's here.
    'the spare end of*'
    # It expects the host to have a megabyte to lock.
    '*RLIMIT_MEMLOCK'
  )
  PATH=$bed/bin:$PATH TEST_MUSL=1 TEST_LIBRARIES=$bed/bin run_cases preload "~[full]$(printf ' ~"%s"' "${left_out[@]}")"
}

check_musl() {
  make_musl_bed x86_64 trixie
  run_musl_cases
}

check_musl-1.2.3() {
  make_musl_bed x86_64 bookworm
  run_musl_cases
}

check_musl-aarch64() {
  local system=/
  make_musl_bed aarch64 trixie
  emulate "$bed/build/analyzer/memstat" "${musl_hosts[@]/#/$PWD/}"
  local left_out=(
    # They execute themselves, leave QEMU no memory or mappings, or need Arm's strip.
    '*no address space left*' 'a terminal*' '*limit of mappings*' 'a stripped library*'
    # QEMU has no seccomp, a thread of its own, and other numbers for real-time signals.
    'a refused system call*' 'a kernel without*' '*pid changes*' '*makes no system call' '*unshare*' 'MEMSTAT_SIGNAL*'
    '*limit of descriptors*'
    # QEMU's own memory is in the process, and it is the program that the command sees.
    'resident:*' '*unexplained*' 'errno survives*' '*freed past the hooks*' '*little address space'
    'musl: a block has*' 'musl: the command*' 'musl: inspect*'
    # Too slow.
    'frees after TLS*'
  )
  run_musl_cases "${left_out[@]}"
}

# No JVM for musl is packaged, so these are builds for glibc, given what they lack.
check_musl-jvm() {
  local loader libraries version home
  make_musl_bed x86_64 trixie
  loader=$(realpath "$(musl_root x86_64 trixie)/link/libc.musl-x86_64.so.1")
  mkdir "$bed/libraries"
  cp libmissing.so libstdc++.so.6 "$bed/libraries"
  cp /usr/lib/x86_64-linux-gnu/lib{z,gcc_s}.so.1 "$bed/libraries"
  ln -s "$loader" "$bed/libraries/ld-linux-x86-64.so.2"
  cc -shared -fPIC -D_GNU_SOURCE -nostdlib -o "$bed/libraries/libglibc.so" "$root/tests/platforms/glibc_names.c"
  "$root/scripts/install-jdks"
  for version in 11 21; do
    home=$bed/jdk-$version
    cp -aL "$("$root/scripts/find-jdks" | awk -v wanted=$version '$1 == wanted { print $2 }')" "$home"
    libraries=$bed/libraries:$home/lib:$home/lib/jli:$home/lib/server
    patchelf --add-needed libglibc.so --add-needed libmissing.so --add-needed libgcc_s.so.1 "$home/bin/java"
    move_programs "$home/bin/java"
    add_jdk $version "$home"
  done
  export TEST_JDKS="11 21"
  run_cases jvm 'a leak of Deflaters*,resident: under 2%*,compilations and queues agree*,a launcher that executes*'
  run_cases stacks 'Java callers have the JVM*'
  run_cases holders 'each way of holding*'
}
