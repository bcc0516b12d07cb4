# shellcheck shell=bash disable=SC2154
# Other systems' files, which are fetched once, and what a portable file may need. Sourced after common.sh.

roots_dir=${XDG_CACHE_HOME:-$HOME/.cache}/memstat/roots

# Prints the root of glibc 2.17 for x86_64 or aarch64.
old_glibc_root() {
  local prefix=$roots_dir/glibc-2.17-$1
  local sysroot=$prefix/$1-conda-linux-gnu/sysroot
  [[ -d $sysroot ]] || install_from_conda_forge "$prefix" "sysroot_linux-${1#x86_}=2.17" || return
  echo "$sysroot"
}

# debian_root SUITE ARCHITECTURE PACKAGE,PACKAGE... prints a folder in which these are unpacked.
debian_root() {
  local folder=$roots_dir/$1-$2-${3%%,*}
  if [[ ! -d $folder ]]; then
    install_groups roots
    echo "Unpacking $3 in $folder" >&2
    rm -rf "$folder.part"
    mkdir -p "$folder.part"
    mmdebstrap --quiet --variant=extract --architectures="$2" --include="$3" "$1" "$folder.part" >&2 || return
    mv "$folder.part" "$folder"
  fi
  echo "$folder"
}

# musl_root CPU [SUITE] prints a root with musl, by default Debian 12's. Its folder link/ is for the linker, and gives
# the library Alpine's name.
musl_root() {
  local system architecture=${1/x86_64/amd64}
  system=$(debian_root "${2:-bookworm}" "${architecture/aarch64/arm64}" musl-dev) || return
  if [[ ! -f $system/link/libc.so ]]; then
    mkdir -p "$system/link"
    ln -sf "$system/usr/lib/$1-linux-musl"/{*.o,lib{m,pthread}.a} "$system/link"
    ln -sf "$(find "$system" -type f -path "*/$1-linux-musl/libc.so")" "$system/link/libc.musl-$1.so.1"
    echo "INPUT(-l:libc.musl-$1.so.1)" >"$system/link/libc.so"
  fi
  echo "$system"
}

# Prints the build folder for a processor: build/ for this machine's, or else one that it sets up to cross-compile.
build_folder() {
  if [[ $1 == "$(uname -m)" ]]; then
    echo "$build"
    return
  fi
  [[ $1 == aarch64 ]] || fail "there is no cross build for $1"
  local folder=$root/build-$1 system
  install_groups build cross
  system=$(debian_root bookworm arm64 zlib1g-dev,libunwind-dev,librapidcheck-dev) || return
  if [[ ! -f $folder/build.ninja ]]; then
    # Only these, since the root's glibc must not come before the one that is linked against.
    install -D --target-directory="$folder/libraries" "$system"/usr/lib/aarch64-linux-gnu/lib{z,rapidcheck}.a || return
    meson setup --cross-file "$root/packaging/portable/$1.ini" -Dtests=false \
      -Dpkg_config_path="$system/usr/lib/aarch64-linux-gnu/pkgconfig" -Dcpp_link_args="-L$folder/libraries" \
      -Dcpp_args="-idirafter $system/usr/include/aarch64-linux-gnu" "$folder" "$root" >&2 || return
  fi
  [[ -z ${WERROR:-} ]] || meson configure -Dwerror=true "$folder" >/dev/null || return
  echo "$folder"
}

# build_with FOLDER OPTION TARGET...
build_with() {
  meson configure "$2" "$1" >/dev/null
  # The option's targets exist only once Meson has run again.
  ninja -C "$1" build.ninja >&2
  ninja -C "$1" -j "$(nproc)" "${@:3}" >&2
}

# Fails unless the program or library needs only glibc, and nothing of it that is newer than 2.17.
check_portable() {
  local needs others newest
  needs=$(readelf --dynamic --version-info --wide "$1")
  others=$(sed -nE 's/.*\(NEEDED\).*\[(.*)\]/\1/p' <<<"$needs" | grep -vE '^(lib(c|m|dl|pthread)\.so|ld-linux)' || true)
  [[ -z $others ]] || fail "$1 needs $others"
  newest=$(awk '/^Version needs/ { listing = 1 } listing && $2 == "Name:" { print $3 }' <<<"$needs" | sort -V | tail -n 1)
  [[ $newest =~ ^GLIBC_2\.([0-9]+) && ${BASH_REMATCH[1]} -le 17 ]] || fail "$1 needs ${newest:-no version of glibc}"
}
