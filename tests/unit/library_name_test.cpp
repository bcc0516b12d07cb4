#include "shim/classify/library_name.hpp"

#include "tests/support/catch.hpp"

namespace memstat::test {

TEST_CASE("a library's category has no version or random suffix") {
  const auto [file, name] = GENERATE(table<std::string, std::string>({
      {"librocksdbjni8412.so", "Lib rocksdbjni"},
      {"librocksdbjni17092883746510293847.so", "Lib rocksdbjni"},
      {"libssl.so.3", "Lib ssl"},
      {"libsqlite3.so.0.8.6", "Lib sqlite"},
      {"libstdc++.so.6", "Lib stdc"},
      {"libzstd-jni-1.5.5-118830918237.so", "Lib zstd jni"},
      {"liblz4-java-5572093184.so", "Lib lz java"},
      {"libnetty_tcnative_linux_x86_649182736450.so", "Lib netty tcnative"},
      {"snappy-1.1.10-3f2a9c1e-beef-4abc-face-0a1b2c3d4e5f-libsnappyjava.so", "Lib snappy snappyjava"},
      {"libgfortran-2e0d59d6.so.5.0.0", "Lib gfortran"},
      {"libopenblas-fe1d59d6.so", "Lib openblas"},
      {"jna9182736455.tmp", "Lib jna"},
      {"libnetty_tcnative_linux_aarch_649182736450.so", "Lib netty tcnative"},
      {"librocksdbjni-linux-aarch64.so", "Lib rocksdbjni"},
      {"_ssl.cpython-311-x86_64-linux-gnu.so", "Lib ssl"},
      {"ld-linux-x86-64.so.2", "Lib c"},
      {"17", "Lib unnamed"},
  }));
  CHECK(classify::library_category_name(file, "").view() == name);
}

TEST_CASE("the soname serves for a file that is not named like a library") {
  CHECK(classify::library_category_name("tmpQx7ZkP", "libarrow.so.14").view() == "Lib arrow");
  CHECK(classify::library_category_name("libcopy.so", "libarrow.so.14").view() == "Lib copy");
}

}  // namespace memstat::test
