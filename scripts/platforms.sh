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

# Fails unless the program or library needs only glibc, and nothing of it that is newer than 2.17.
check_portable() {
  local needs others newest
  needs=$(readelf --dynamic --version-info --wide "$1")
  others=$(sed -nE 's/.*\(NEEDED\).*\[(.*)\]/\1/p' <<<"$needs" | grep -vE '^(lib(c|m|dl|pthread)\.so|ld-linux)' || true)
  [[ -z $others ]] || fail "$1 needs $others"
  newest=$(awk '/^Version needs/ { listing = 1 } listing && $2 == "Name:" { print $3 }' <<<"$needs" | sort -V | tail -n 1)
  [[ $newest =~ ^GLIBC_2\.([0-9]+) && ${BASH_REMATCH[1]} -le 17 ]] || fail "$1 needs ${newest:-no version of glibc}"
}
