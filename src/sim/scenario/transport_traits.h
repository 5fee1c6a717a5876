// What the rest of the simulator needs to know of a transport. Code outside a transport's own files asks for
// these properties, and not for the transport's name.
#pragma once

#include <string_view>

#include "network/congestion/controller.h"
#include "sim/scenario/scenario.h"

namespace weft::sim {

struct TransportTraits {
  std::string_view name;  // for messages
  std::string_view usual_controller;
  bool chooses_paths = false;  // for each packet, and keeps track of which paths work
  bool handles_trims = false;  // and repairs any other loss within a few round trips
};

constexpr TransportTraits traits_of(TransportKind kind) {
  switch (kind) {
    case TransportKind::kMrc:
      return {
          .name = "MRC", .usual_controller = congestion::kNscc, .chooses_paths = true, .handles_trims = true};
    case TransportKind::kRoce:
      return {.name = "RoCE", .usual_controller = congestion::kDcqcn};
  }
  return {};
}

inline fabric::FlowControl flow_control_of(const Scenario& scenario, ClassId id) {
  return scenario.classes[index_of(id)].flow_control(scenario.switching);
}

// The classes for which holds(ClassId).
ClassMask classes_where(const Scenario& scenario, const auto& holds) {
  ClassMask classes = 0;
  for (std::size_t index = 0; index < scenario.classes.size(); ++index) {
    if (const auto id = static_cast<ClassId>(index); holds(id)) classes |= class_bit(id);
  }
  return classes;
}

// In any class. The links inside a scheduled fabric always have it.
inline bool has_flow_control(const Scenario& scenario) {
  const auto is_lossless = [&](ClassId id) {
    return flow_control_of(scenario, id) != fabric::FlowControl::kNone;
  };
  return fabric::is_scheduled(scenario.switching.kind) || classes_where(scenario, is_lossless) != 0;
}

// Where a loss is cheap and nothing pauses, a class has short queues of its own in each port, which trim or
// drop. Otherwise a queue may grow to its share of the switch's buffer.
inline bool has_port_queues(const Scenario& scenario, ClassId id) {
  return traits_of(scenario.transport.kind).handles_trims && !fabric::is_scheduled(scenario.switching.kind) &&
         flow_control_of(scenario, id) == fabric::FlowControl::kNone;
}

// In any class.
inline bool has_port_queues(const Scenario& scenario) {
  return classes_where(scenario, [&](ClassId id) { return has_port_queues(scenario, id); }) != 0;
}

// In every class.
inline bool has_only_port_queues(const Scenario& scenario) {
  return has_port_queues(scenario) && !has_flow_control(scenario);
}

// A NIC can avoid a dead path only if what it writes in a packet fixes the path.
inline bool nics_avoid_faults(const Scenario& scenario) {
  return traits_of(scenario.transport.kind).chooses_paths &&
         mrc::selector_type(scenario.transport.path_selection).avoids_faults &&
         fabric::header_fixes_path(scenario.switching.kind);
}

// Routes never change under NICs that probe their paths. A scheduled fabric has keep-alives in its place.
inline bool runs_routing_protocol(const Scenario& scenario) {
  const fabric::SwitchingKind kind = scenario.switching.kind;
  return !(nics_avoid_faults(scenario) && scenario.transport.has_ev_set()) && !fabric::is_scheduled(kind) &&
         !fabric::is_source_routed(kind);
}

constexpr bool can_have_sharp(const Scenario& scenario) {
  return scenario.transport.kind == TransportKind::kRoce && scenario.transport.infiniband &&
         !fabric::is_scheduled(scenario.switching.kind) &&
         scenario.library.kind != workload::LibraryKind::kIdeal;
}

}  // namespace weft::sim
