# shellcheck shell=bash disable=SC2034
# What the scripts share. Sourced, not run.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
jdk_dir=${XDG_CACHE_HOME:-$HOME/.cache}/memstat/jdks
tools_dir=${XDG_CACHE_HOME:-$HOME/.cache}/memstat/tools
PATH=$PATH:$tools_dir

fail() {
  echo "$(basename "$0"): $*" >&2
  exit 2
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

update_package_lists() {
  as_root apt-get update -qq >&2
}

# Installs those of the Debian packages that are missing.
install_packages() {
  local missing=() package
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian; going on as if these were installed: $*" >&2
    return
  fi
  local installed
  installed=$(dpkg-query --show --showformat='${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
  for package in "$@"; do
    grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  update_package_lists
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends "${missing[@]}" >/dev/null
}

# install_from_conda_forge FOLDER PACKAGE...
install_from_conda_forge() {
  command -v micromamba >/dev/null || fail "$2 is missing, and so is micromamba, which installs it: see mamba.readthedocs.io"
  echo "Installing $2 in $1" >&2
  micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$@" >&2
}

# Installs the groups of scripts/packages.txt that are named.
install_groups() {
  local packages
  mapfile -t packages < <(awk -v groups=" $* " 'index(groups, " " $1 " ") { print $2 }' "$root/scripts/packages.txt")
  install_packages "${packages[@]}"
}
