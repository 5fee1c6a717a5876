#include "sim/flow/fabric/unmodelled.h"

#include "sim/assembly/equipment.h"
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
      .cell = {.exact = switching.cell.exact, .size = switching.cell.size, .header = switching.cell.header},
      .container = {.in_nic = switching.container.in_nic}};
  setup.scenario.fabric.switch_buffer.reset();
  setup.scenario.transport.nscc = {};
  setup.scenario.transport.dcqcn = {};
  sim::derive_defaults(setup);
  return setup.scenario;
}

}  // namespace

std::vector<std::string_view> unmodelled_settings(const sim::Setup& setup) {
  constexpr std::int64_t kRoundTripsInShortestTimeout = 4;
  const sim::Scenario& scenario = setup.scenario;
  const sim::TransportSettings& transport = scenario.transport;
  const fabric::SwitchingSettings& switching = scenario.switching;
  const sim::Scenario usual = without_tuning(setup);
  const bool goes_back = !sim::traits_of(transport.kind).handles_trims;
  const bool pauses = switching.flow_control != fabric::FlowControl::kNone;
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
  add_if(goes_back && !pauses, "RoCE without flow control");
  add_if(goes_back && sprays && !transport.out_of_order, "spraying without out-of-order placement");
  add_if(pauses && !is_scheduled && !scenario.cluster.host_rates.empty(), "pauses from slower NICs");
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
