// Who is behind a subject's memory. Each function adds to a finding what the dumps can tell, if anything.
#pragma once

#include "analyzer/explain/explain.hpp"
#include "analyzer/explain/record.hpp"

namespace memstat::explanation {

// These three name what grew most.
void name_site(const Record& record, const Subject& subject, Finding& finding);
void name_pool(const Snapshot& before, const Snapshot& after, const Subject& subject, Finding& finding);
void name_java_caller(const Snapshot& before, const Snapshot& after, const Subject& subject,
                      Finding& finding);

// The site that is furthest below its peak.
void name_peak_site(const Snapshot& dump, const Subject& subject, Finding& finding);
void name_compilation(const Snapshot& dump, Finding& finding);
void add_resident_share(const Snapshot& dump, const Subject& subject, Finding& finding);

// " at 5m07s", or nothing where there are no times.
std::string at_time(const Record& record, Nanoseconds time_ns);
// "1 block", "2 blocks"
std::string counted(Count count, std::string_view noun);

}  // namespace memstat::explanation
