#!/usr/bin/env bash
# Prints the man page. The commands' part comes from the --help of the memstat that is named, so it cannot go stale.
set -euo pipefail
memstat=$1

# Reads a help text: a title, "Usage:", lists of arguments, and then free text.
as_roff() {
  sed 's/\\/\\e/g; s/-/\\-/g' | awk '
    NR == 1 { title = $0; next }
    /^Usage: / { print ".SS " substr($0, 8) "\n" title "."; next }
    /^(Positionals|Options):$/ { listing = 1; next }
    /^$/ { listing = 0; if (verbatim) print; next }
    /^  \\-h,/ { next }
    listing && /^   / { sub(/^ +/, ""); print "\\&" $0; next }
    listing { sub(/^  /, ""); sub(/  +/, "\\fR\n\\\\\\&"); print ".TP\n\\fB" $0 "\\fR"; next }
    !verbatim { verbatim = 1; print ".PP\n.nf" }
    { print "\\&" $0 }
    END { print ".fi" }'
}

cat <<END
.TH MEMSTAT 1 "" "$("$memstat" --version)"
END
cat <<'END'
.nh
.ad l
.SH NAME
memstat \- show where the native memory of a process is, what grew, and who owns it
.SH SYNOPSIS
.B memstat
.IR COMMAND " [" OPTIONS ]
.br
.B LD_PRELOAD=libmemstat.so
.I PROGRAM
.SH DESCRIPTION
.B libmemstat.so
counts the malloc blocks, mappings and threads of the process that preloads it.
On SIGUSR2 it writes a dump: a report in the format of HotSpot's Native Memory Tracking (NMT), and the same as JSON.
.B memstat
starts programs under that library, and reads both its dumps and NMT's own reports.
.SH COMMANDS
END
for command in $("$memstat" --help | awk '/^$/ { listing = 0 } listing && /^  [a-z]/ { print $1 } /^Commands:/ { listing = 1 }'); do
  "$memstat" "$command" --help | as_roff
done
cat <<'END'
.SH ENVIRONMENT
The library takes its settings from the environment.
There is a variable for each flag of
.BR "memstat run" :
.B \-\-log\-level
is
.BR MEMSTAT_LOG_LEVEL ,
and a switch takes 1 or 0.
A bad value gets one warning, and the default.
.SH EXIT STATUS
0 if all is well, 1 if a limit or budget was passed, and 2 for bad usage or input.
.B memstat run
has the status of its program.
.SH SEE ALSO
.BR jcmd (1),
.BR jfr (1),
.BR ld.so (8),
and the manual in
.IR share/doc/memstat .
END
