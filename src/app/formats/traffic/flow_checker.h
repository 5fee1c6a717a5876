// What holds for listed flows, whichever format lists them.
#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>
#include <string_view>

#include "app/formats/text/input_limits.h"
#include "core/text/quantity_text.h"
#include "workload/flows/flow_set.h"

namespace weft::formats {

class FlowChecker {
 public:
  // `noun` is what the format calls the ends of a flow.
  explicit FlowChecker(std::string_view noun) : noun_(noun) {}

  // Why `flow`, of at most kMaxTransfer, cannot follow those that were given before. Empty if it can.
  std::optional<std::string> objection_to(const workload::Flow& flow) {
    if (flow.source == flow.destination) {
      if (workload::storage_number_of(flow.source)) return "the flow goes from a storage node to itself";
      return fmt::format("the flow goes from {} {} to itself", noun_, index_of(flow.source));
    }
    return objection_to_size(flow.size);
  }

  // The same, for a format in which a flow may go to its own source.
  std::optional<std::string> objection_to_size(Bytes size) {
    payload_ += size;
    if (payload_ <= kMaxListedPayload) return std::nullopt;
    return fmt::format("the flows add up to more than {}", to_text(kMaxListedPayload));
  }

 private:
  std::string_view noun_;
  Bytes payload_;
};

}  // namespace weft::formats
