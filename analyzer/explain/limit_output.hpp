#pragma once

#include <nlohmann/json_fwd.hpp>

#include "analyzer/explain/limit.hpp"
#include "report/sink.hpp"

namespace memstat {

// The charge and its parts, without the outlook.
void write_charge_table(const LimitReport& limit, const Sink& sink);

nlohmann::ordered_json json_of(const LimitReport& limit);

}  // namespace memstat
