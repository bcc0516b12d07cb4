#!/usr/bin/env bash
# Compiles Java 8 sources into a jar.
#   make-jar.sh JAR CLASS_PATH [JAVAC_FLAG...] SOURCE...
set -euo pipefail

classes=$(mktemp -d)
trap 'rm -rf "$classes"' EXIT
# Debian's jars name others in their manifests that need not be installed.
javac -source 8 -target 8 -Xlint:all,-options,-path -classpath "$2" -d "$classes" "${@:3}"
jar cf "$1" -C "$classes" .
