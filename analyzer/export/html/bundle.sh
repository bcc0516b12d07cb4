#!/usr/bin/env bash
# Usage: bundle.sh PAGE STYLE LICENCE CHART_JS SCRIPT...
# Prints the page as C++, with the other files in place of its @MARKS@, and cut in two at @DATA@.
set -euo pipefail
page=$(<"$1")
style=$(<"$2")
licence=$(<"$3")
chart_js=$(<"$4")
script=$(echo "'use strict';" && cat "${@:5}")

# The page's Content-Security-Policy allows only the style and scripts that have these hashes.
hash_of() {
  echo "'sha256-$(printf %s "$1" | sha256sum | cut -c1-64 | tr a-f A-F | basenc --decode --base16 | base64)'"
}

page=${page/@STYLE_HASH@/"$(hash_of "$style")"}
page=${page/@SCRIPT_HASHES@/"$(hash_of "$chart_js") $(hash_of "$script")"}
before=${page%@DATA@*}
after=${page#*@DATA@}
after=${after/@SCRIPT@/"$script"}
after=${after/@LICENCE@/"$licence"}

cat <<END
namespace memstat {
extern const char* const kPageBeforeData = R"memstat_page(${before/@STYLE@/"$style"})memstat_page";
extern const char* const kPageAfterData = R"memstat_page(${after/@CHART_JS@/"$chart_js"}
)memstat_page";
}
END
