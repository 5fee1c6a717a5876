// A class of traffic, as the user describes it. app/formats/settings/class_settings.cpp gives the meanings.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/classes/turns.h"
#include "network/fabric/settings.h"

namespace weft::fabric {

struct TrafficClass {
  std::string name = "default";
  std::uint32_t priority = 0;
  std::uint32_t weight = 1;
  std::optional<bool> lossless;  // default: where the switches have flow control
  // What is left empty in these two is as in the SwitchingSettings.
  EcnSettings ecn;
  std::optional<Bytes> headroom;
  std::optional<std::uint32_t> dscp;

  ClassShare share() const {
    return {static_cast<std::uint8_t>(priority), static_cast<std::uint16_t>(weight)};
  }
  // A lossless class has PFC, unless the switches use credits.
  FlowControl flow_control(const SwitchingSettings& switching) const {
    if (!lossless) return switching.flow_control;
    return *lossless ? std::max(switching.flow_control, FlowControl::kPfc) : FlowControl::kNone;
  }
};

inline std::vector<ClassShare> shares_of(std::span<const TrafficClass> classes) {
  std::vector<ClassShare> shares;
  shares.reserve(classes.size());
  for (const TrafficClass& each : classes) shares.push_back(each.share());
  return shares;
}

}  // namespace weft::fabric
