# shellcheck shell=dash disable=SC2154
# What runs in the VM. A case is a function, which runs in its own folder, with its cgroup's folder in $group.

await() {
  until "$@"; do
    kill -0 "$host" || exit 1
    sleep 0.1
  done
}

# Under emulation a dump takes a hundred times as long. Going first, it still ends before the kill.
favour_reporter() {
  thread=$(grep -lx memstat /proc/"$host"/task/*/comm | cut -d/ -f5)
  [ "$thread" ] && renice -n -20 -p "$thread"
}

# start LIMIT [VARIABLE=VALUE...] COMMAND...    The pid is left in $host.
start() {
  echo "$1" >"$group/memory.max"
  shift
  (
    echo 0 >"$group/cgroup.procs"
    exec env LD_PRELOAD=/libmemstat.so MEMSTAT_OUTPUT=dump.%n MEMSTAT_PRINT=0 MEMSTAT_THRESHOLD=70%,90% "$@"
  ) &
  host=$!
  await favour_reporter
}

# start_java MODE HEAP [VARIABLE=VALUE...]    MODE is one of Kills.java's.
start_java() {
  mode=$1 heap=$2
  shift 2
  start 128M "$@" /jre/bin/java "-Xms$heap" "-Xmx$heap" -Xint -XX:+UseSerialGC -cp /classes Kills "$mode"
}

# dump NUMBER
dump() {
  kill -USR2 "$host"
  await test -e "dump.$1.txt"
}

zlib() {
  start_java zlib 32m
  wait "$host"
}

holders() {
  start_java zlib 32m MEMSTAT_HOLDERS=threshold
  wait "$host"
}

tmpfs() {
  start_java tmpfs 32m
  wait "$host"
}

threads() {
  start_java threads 32m
  wait "$host"
}

heap() {
  start_java garbage 600m
  wait "$host"
}

# Dump 1 has the leak in swap. In dump 2 it is back, while memstat's own tables are not. Then it fills both.
swap() {
  echo 96M >"$group/memory.swap.max"
  start_java swap 32m MEMSTAT_THRESHOLD=85%
  await test -e leaked
  echo 128M >"$group/memory.reclaim"
  dump 1
  echo 128M >"$group/memory.reclaim"
  rm leaked
  await test -e touched
  dump 2
  rm touched
  wait "$host"
}

# Each child blocks with a full buffer. Together they pass 70% of memory.high, but not of the limit.
children() {
  echo 48M >"$group/memory.high"
  start 96M MEMSTAT_THRESHOLD=70% dash -c \
    'until [ -e dump.1.txt ]; do dd if=/dev/zero bs=2M count=1 | sleep 999 & sleep 0.2; done'
  wait "$host"
}

# The kernel remembers each name that it did not find. These pass the threshold, and stay below the limit.
names() {
  # shellcheck disable=SC2016
  start 16M MEMSTAT_THRESHOLD=70% dash -c '
    long=$(printf %0200d 0) count=0
    while [ $((count += 1)) -lt 30000 ]; do [ -e "$long$count" ]; done
    : >looked; sleep 999'
  await test -e looked
  dump 1
}
