#pragma once

#include "tests/support/catch.hpp"
#include "tests/support/jdk.hpp"

namespace memstat::test {

// A copy of a JDK, mostly links. Without a build id, it finds no debug file that the machine may have.
struct StrippedJvm {
  explicit StrippedJvm(const Jdk& original) : jdk{original.version, folder / "jdk"} {
    const char* script = R"sh(
        cp -rs "$(realpath "$0")" jdk
        cd jdk
        debug=$PWD/../libjvm.debug
        # find follows no link, so what follows cannot reach the original.
        for file in $(find . -path '*/bin/java' -o -name libjli.so -o -path '*/server/libjvm.so'); do
          cp --remove-destination "$0/$file" "$file"
        done
        cd "$(dirname "$(find . -path '*/server/libjvm.so' | grep .)")"
        objcopy --only-keep-debug libjvm.so "$debug"
        objcopy --strip-all --remove-section=.note.gnu.build-id --remove-section=.gnu_debuglink libjvm.so
        objcopy --add-gnu-debuglink="$debug" libjvm.so)sh";
    const Outcome made =
        run({.arguments = {"bash", "-ec", script, original.home}, .directory = folder.path()});
    INFO(made.err);
    REQUIRE(made.status == 0);
  }

  void install_debug_file() const {
    fs::rename(folder / "libjvm.debug", jdk.home / "lib/server/libjvm.debug");
  }

  TempDir folder;
  Jdk jdk;
};

}  // namespace memstat::test
