#include "sim/flow/fabric/unmodelled.h"

#include "sim/assembly/equipment.h"
#include "sim/scenario/congestion_settings.h"
#include "sim/scenario/transport_traits.h"

namespace weft::flow {
namespace {

// The scenario with its queues, controllers and schedulers as they would be derived.
sim::Scenario without_tuning(sim::Setup setup) {
  fabric::SwitchingSettings& switching = setup.scenario.switching;
  switching = {
      .kind = switching.kind,
      .ecn = {.enabled = switching.ecn.enabled},
      .flow_control = switching.flow_control,
      .link_retry = switching.link_retry,
      .cell = {.exact = switching.cell.exact, .size = switching.cell.size, .header = switching.cell.header},
      .container = {.in_nic = switching.container.in_nic}};
  for (fabric::TrafficClass& each : setup.scenario.classes) {
    each.ecn = {};
    each.headroom.reset();
  }
  setup.scenario.fabric.switch_buffer.reset();
  setup.scenario.transport.nscc = {};
  setup.scenario.transport.dcqcn = {};
  sim::derive_defaults(setup);
  return setup.scenario;
}

// Shortest paths in tiers go up and then down. Where switches of one tier are joined, they can form a cycle.
bool joins_switches_of_one_tier(const topology::Topology& topology) {
  for (std::uint32_t node = topology.gpus(); node < topology.nodes(); ++node) {
    for (const topology::Cable& cable : topology.cables(NodeId{node})) {
      if (topology.level(cable.peer) == topology.level(NodeId{node})) return true;
    }
  }
  return false;
}

}  // namespace

std::vector<std::string_view> unmodelled_settings(const sim::Setup& setup) {
  constexpr std::int64_t kRoundTripsInShortestTimeout = 4;
  const sim::Scenario& scenario = setup.scenario;
  const sim::TransportSettings& transport = scenario.transport;
  const fabric::SwitchingSettings& switching = scenario.switching;
  const sim::Scenario usual = without_tuning(setup);
  const bool goes_back = !sim::traits_of(transport.kind).handles_trims;
  const bool pauses = sim::has_flow_control(scenario);
  const auto is_lossy = [&](const workload::JobSpec& job) {
    return sim::flow_control_of(scenario, job.class_id) == fabric::FlowControl::kNone;
  };
  const auto tuning = [](const fabric::TrafficClass& each) { return std::tie(each.ecn, each.headroom); };
  const congestion::Config controller = sim::congestion_config(setup, scenario.cluster.nic_rate);
  const bool sprays = switching.kind == fabric::SwitchingKind::kDlb && *transport.adaptive_routing;
  const bool is_scheduled = fabric::is_scheduled(switching.kind);
  const auto queues = [](const fabric::SwitchingSettings& each) {
    return std::tie(each.trimming, each.data_queue, each.last_hop_queue, each.priority_queue, each.alpha,
                    each.pfc.headroom);
  };
  std::vector<std::string_view> found;
  const auto add_if = [&](bool applies, std::string_view words) {
    if (applies) found.push_back(words);
  };
  add_if(goes_back && std::ranges::any_of(scenario.jobs, is_lossy), "RoCE without flow control");
  add_if((controller.needs_every_ack && !controller.needs_telemetry) || controller.credits.follows_fabric,
         "this congestion control");
  add_if(
      !goes_back && !mrc::selector_type(transport.path_selection).avoids_faults && !scenario.faults.empty(),
      "oblivious spraying over faults");
  add_if(!std::ranges::equal(scenario.classes, usual.classes, {}, tuning, tuning),
         "the classes' marks and headroom");
  add_if(goes_back && sprays && !transport.out_of_order, "spraying without out-of-order placement");
  add_if(pauses && !is_scheduled && !scenario.cluster.host_rates.empty(), "pauses from slower NICs");
  add_if(pauses && scenario.given<topology::LinkList>() != nullptr &&
             joins_switches_of_one_tier(*setup.topology),
         "the deadlocks that flow control can have in a ring or a mesh");
  add_if(transport.qp_cost > Time(), "transport.qp_cost");
  add_if(!transport.denied_evs.empty(), "transport.denied_evs");
  add_if(transport.mpr.has_value() && transport.mtu * *transport.mpr * 128 < transport.nscc.max_window,
         "transport.mpr");
  add_if(goes_back && *transport.timeout < setup.round_trip * kRoundTripsInShortestTimeout,
         "so short a transport.timeout");
  add_if(transport.nscc != usual.transport.nscc, "transport.nscc");
  add_if(transport.dcqcn != usual.transport.dcqcn, "transport.dcqcn");
  add_if(scenario.fabric.switch_buffer < usual.fabric.switch_buffer, "so small a fabric.switch_buffer");
  add_if(queues(switching) != queues(usual.switching), "the switches' queues");
  add_if(switching.ecn != usual.switching.ecn, "switching.ecn");
  add_if(sprays && switching.dlb != usual.switching.dlb, "switching.dlb");
  add_if(is_scheduled && switching.scheduler != usual.switching.scheduler, "switching.scheduler");
  add_if(is_scheduled && switching.container != usual.switching.container, "switching.container");
  return found;
}

}  // namespace weft::flow
