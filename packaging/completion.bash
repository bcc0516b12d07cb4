# shellcheck shell=bash
# Bash completion for memstat. Commands, flags and their choices are read from --help.

_memstat_offer() {
  mapfile -t COMPREPLY < <(compgen -W "$2" -- "$1")
}

_memstat() {
  local program=${1/#\~/$HOME} word=$2 previous=$3 command=${COMP_WORDS[1]} help value at
  COMPREPLY=()
  if ((COMP_CWORD == 1)); then
    _memstat_offer "$word" "--help --version $("$program" --help | sed -nE '/^Commands:/,/^$/s/^  ([a-z]+).*/\1/p')"
    return
  fi
  for ((at = 2; at < COMP_CWORD; at++)); do
    [[ $command =~ ^(run|learn|gate)$ && ${COMP_WORDS[at]} == -- ]] || continue
    if ((at + 1 == COMP_CWORD)); then mapfile -t COMPREPLY < <(compgen -c -- "$word"); fi
    return
  done

  # Bash makes three words of --format=json.
  [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
  [[ $word != = ]] || word=
  help=$("$program" "$command" --help 2>/dev/null) || return
  value=$(awk -v flag="$previous" '/^  -/ && index("," $1 ",", "," flag ",") && !/^  [^ ]+  /  { print $2 }' <<<"$help")
  if [[ $value =~ \{(.*)\} ]]; then
    _memstat_offer "$word" "${BASH_REMATCH[1]//,/ }"
  elif [[ $word == -* ]]; then
    _memstat_offer "$word" "$(sed -nE 's/^  (-[a-z],)?(--[a-z-]+).*/\2/p' <<<"$help")"
  elif [[ -z $value && $command =~ ^(dump|top|inspect|attach)$ ]]; then
    _memstat_offer "$word" "$(grep -ls 'memfd:memstat SIGNAL' /proc/[0-9]*/maps | cut -d/ -f3)"
  fi
}

# With nothing to offer, it falls back on file names.
complete -o default -F _memstat memstat
