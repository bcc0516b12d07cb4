#!/usr/bin/env bash
# The one step of action.yml. Its inputs come as variables, so that none is read as a part of this script.
set -euo pipefail

fail() {
  echo "::error title=memstat::$*"
  exit 2
}

work=$(mktemp -d "${RUNNER_TEMP:?}/memstat.XXXXXX")
package=${INPUT_PACKAGE:-}
if [[ $package == https://* ]]; then
  [[ -n ${INPUT_SHA256:-} ]] || fail "a package from a URL needs its sha256"
  curl --fail --silent --show-error --location --retry 3 --output "$work/package" -- "$package" ||
    fail "the package cannot be downloaded"
  package=$work/package
fi
[[ -f $package ]] || fail "package is neither a file nor an https URL"
if [[ -n ${INPUT_SHA256:-} ]]; then
  sum=$(sha256sum <"$package")
  [[ ${sum%% *} == "${INPUT_SHA256,,}" ]] || fail "the package's sha256 is ${sum%% *}, not the one given"
fi
tar --extract --gzip --strip-components=1 --directory "$work" <"$package" || fail "the package is no .tar.gz"
export PATH=$work/bin:$PATH
"$work/bin/memstat" --version || fail "the package has no memstat that runs on this $(uname -m) machine"
echo "$work/bin" >>"${GITHUB_PATH:?}"
[[ -n ${INPUT_RUN:-} ]] || exit 0

folder=${INPUT_FOLDER:?}
dump=$work/dump.json
status=0
memstat gate "$folder" --jvm "${INPUT_JVM:-}" --dump "$dump" -- bash -eo pipefail -c "$INPUT_RUN" || status=$?
[[ ! -f $dump ]] || echo "dump=$dump" >>"${GITHUB_OUTPUT:?}"
if ((status > 1)); then
  echo "### Native memory. Not measured: see the log" >>"${GITHUB_STEP_SUMMARY:?}"
  exit "$status"
fi
memstat diff "$folder/baseline.json" "$dump" --budget "$folder/budget.toml" --format markdown \
  >>"${GITHUB_STEP_SUMMARY:?}" || true
exit "$status"
