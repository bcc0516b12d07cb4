#!/bin/sh
# GCC 12's ThreadSanitizer cannot start where the kernel randomises more than 28 bits of an address.
program=$(dirname "$0")/thread_core
if setarch -R true 2>/dev/null; then exec setarch -R "$program" "$@"; fi
exec "$program" "$@"
