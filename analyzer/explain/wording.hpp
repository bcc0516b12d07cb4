// The sentences that findings share.
#pragma once

#include <string>
#include <string_view>

#include "analyzer/explain/facts.hpp"

namespace memstat::explanation {

// "1 block", "2 blocks"
std::string counted(Count count, std::string_view noun);
// " at 5m07s", or nothing where there are no times.
std::string at_time(const Record& record, Nanoseconds time_ns);
// "12.6MB a second", in the shortest unit that the reader can take in.
std::string format_rate(double bytes_per_second);
// " steadily from 1.0MB to 9.0MB over 24.9s", or " from 1 to 90 within 3.0s, and has been level for 20.0s"
std::string describe_course(const Facts& facts, const Rise& rise, const std::string& from,
                            const std::string& to);

// "Zlib", "Netty's pool (Other)"
std::string name_memory(const Trend& trend, const Culprit& culprit);

// A finding with its summary, its rate, and whether it has levelled off. `what` begins the summary.
Finding describe_rise(const Facts& facts, const std::string& owner, const std::string& what,
                      const Rise& rise);
// The same with all that is known of the culprit, and the advice for it.
Finding describe_growth(const Facts& facts, const Trend& trend, const Rise& rise, const Culprit& culprit);

// Each of these adds what the dumps can tell, if anything.
void name_site(const Culprit& culprit, Finding& finding);
void name_pool(const Culprit& culprit, Finding& finding);
// Add it last: the text prints the stack below the evidence.
void name_caller(const Facts& facts, const Culprit& culprit, Finding& finding);
void name_compilation(const Snapshot& dump, Finding& finding);
// Who is behind memory that has been freed.
void name_past_owners(const Facts& facts, const Trend& trend, const Culprit& culprit, Finding& finding);

// Fills in a text of libraries.toml.
std::string advice_from(const std::string& text, const Culprit& culprit);
// The library's advice on a leak or, if the finding has levelled off, on what bounds it.
void advise(const Facts& facts, const Culprit& culprit, Finding& finding);

}  // namespace memstat::explanation
