#include "sim/assembly/switching/scheduled_config.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/text/quantity_text.h"
#include "network/fabric/ddc/cells.h"
#include "network/topology/clos.h"
#include "sim/assembly/switching/port_rules.h"
#include "sim/scenario/congestion_settings.h"
#include "sim/scenario/transport_traits.h"

namespace weft::sim {
namespace {

bool has_cells(const Scenario& scenario) { return scenario.switching.kind == fabric::SwitchingKind::kCell; }

// In the fabric.
Bytes largest_packet(const Setup& setup) {
  const Scenario& scenario = setup.scenario;
  const Bytes frame = setup.largest_packet;
  return has_cells(scenario) ? fabric::ddc::cell_bytes(scenario.switching.cell, frame)
                             : frame + scenario.switching.container.header;
}

Bytes link_backlog(const Setup& setup) {
  const Scenario& scenario = setup.scenario;
  const Bytes frames = setup.largest_packet * 8;
  return has_cells(scenario) ? frames : std::max(frames, *scenario.switching.container.size * 2);
}

// A grant's way from edge to edge and its data's way back, with the backlog that an uplink usually has.
Time control_loop(const Setup& setup) {
  const std::vector<topology::Hop> path = setup.topology->longest_path();
  const std::size_t outside = has_gsp_in_nic(setup.scenario) ? 0 : 1;
  Time loop = path.front().rate.time_for(link_backlog(setup));
  for (std::size_t hop = outside; hop + outside < path.size(); ++hop) {
    loop += (path[hop].delay + path[hop].rate.time_for(largest_packet(setup))) * 2;
  }
  return loop;
}

void check_design(const Setup& setup) {
  const Scenario& scenario = setup.scenario;
  const std::string_view design = has_cells(scenario) ? "DDC" : "GSE";
  const auto require = [&](bool holds, const char* key, std::string_view reason) {
    if (!holds) throw SettingError({key, "switching.kind", "design"}, fmt::format("{} {}", design, reason));
  };
  require(!scenario.transport.infiniband, "transport.infiniband", "carries Ethernet, not InfiniBand");
  require(scenario.switching.flow_control == fabric::FlowControl::kPfc, "switching.flow_control",
          "pauses its hosts; set switching.flow_control = pfc");
  require(setup.topology->as_clos() != nullptr, "fabric.file",
          "needs a Clos of edge and core devices, and a list of links need not be one; set fabric.rebuild = "
          "true to keep only the file's GPUs and rates");
  require(!has_gsp_in_nic(scenario) || setup.topology->planes() == 1, "fabric.planes",
          "in the NIC needs one plane");
  for (const GpuId gpu : scenario.switching.container.plain_gpus) {
    require(index_of(gpu) < setup.topology->gpus(), "switching.container.plain_gpus",
            fmt::format("has no GPU {} in this cluster", index_of(gpu)));
  }
}

// A frame waits in the NIC for a control loop, from its request until its grant, so the NIC is throttled
// unless that much can wait. The transport is paused once it holds alpha times what is free.
Bytes nic_buffer_for(const Setup& setup, Time loop) {
  const Bytes queue = setup.topology->host_link_rate().bytes_in(loop * 2);
  const double needed = static_cast<double>(queue.count()) * (1 + 1 / setup.scenario.switching.alpha);
  const double mebibytes = std::ceil(needed / static_cast<double>(Bytes::mib(1).count()));
  return Bytes::mib(static_cast<std::int64_t>(std::clamp(mebibytes, 16.0, 65536.0)));
}

void derive_scheduler(Setup& setup) {
  Scenario& scenario = setup.scenario;
  fabric::SchedulerSettings& scheduler = scenario.switching.scheduler;
  fabric::ContainerSettings& container = scenario.switching.container;
  const bool cells = has_cells(scenario);
  const Bytes frame = setup.largest_packet;
  if (!cells) container.size = std::max(container.size.value_or(frame * 4), frame);
  const Time loop = control_loop(setup);
  if (has_gsp_in_nic(scenario)) fill(container.nic_buffer, nic_buffer_for(setup, loop));
  fill(scheduler.grant, cells ? Bytes(4096) : *container.size);
  fill(scheduler.window, loop * 2);
  fill(scheduler.push, cells ? Bytes() : *container.size * 2);
  fill(scheduler.request_interval, loop / 8);
  fill(scheduler.repeat, std::max(Time::us(20), loop * 4));
  fill(scheduler.message, Bytes(cells ? 32 : 64 + kPreambleAndGap));
  fill(scheduler.congestion_threshold, loop * (cells ? 1 : 4));
  fill(scheduler.reorder_timeout, std::max(Time::us(50), loop * 12));
  fill(scheduler.reorder_buffer,
       has_gsp_in_nic(scenario) ? *container.nic_buffer : *scenario.fabric.switch_buffer / 2);
  fill(scheduler.keep_alive,
       std::max(Time::us(cells ? 50 : 10), setup.topology->host_link_rate().time_for(frame * 4)));
  fill(scheduler.silence, *scheduler.keep_alive * (cells ? 2 : 3));
  if (*scheduler.silence < *scheduler.keep_alive) {
    throw SettingError(
        {"switching.scheduler.silence", "switching.scheduler.keep_alive"},
        fmt::format("a healthy link is silent for {} between keep-alives, so silence must be at least that",
                    to_text(*scheduler.keep_alive)));
  }
}

void check_buffer(const Setup& setup, NodeId node) {
  const fabric::BufferSpec buffer = scheduled_buffer(setup, node);
  if (buffer.shared.scaled(std::min(1.0, buffer.alpha)) >= buffer.largest_packet * 2) return;
  const char* key = setup.topology->is_nic(node) ? "switching.container.nic_buffer" : "fabric.switch_buffer";
  throw SettingError(
      {key, "switching.pfc.headroom", "fabric.link_delay", "switching.alpha", "switching.link_retry"},
      fmt::format("the buffer of {} ({}) is too small for its ports' headroom and a queue; raise {}{}",
                  setup.topology->name(node), to_text(on_chip_memory(setup, node)), key,
                  advice_on_headroom(setup.scenario)));
}

}  // namespace

bool has_gsp_in_nic(const Scenario& scenario) {
  return !has_cells(scenario) && scenario.switching.container.in_nic;
}

void derive_scheduled_defaults(Setup& setup) {
  check_design(setup);
  derive_scheduler(setup);
  // Even in an idle fabric data waits for its grant, and a window must cover that wait too.
  if (uses_base_rtt(setup.scenario))
    fill(setup.scenario.transport.nscc.base_rtt, setup.round_trip + control_loop(setup));
  derive_ecn(setup);
  const topology::Topology& topology = *setup.topology;
  for (std::uint32_t node = has_gsp_in_nic(setup.scenario) ? 0 : topology.gpus(); node < topology.nodes();
       ++node) {
    check_buffer(setup, NodeId{node});
  }
  const auto& delays = setup.scenario.fabric.switch_delay;
  if (!has_cells(setup.scenario) && setup.scenario.switching.container.latency_saving > 0 &&
      std::ranges::max(delays) == Time()) {
    setup.notes.emplace_back(
        "Switches have no delay, so low-latency forwarding saves nothing. Set fabric.switch_delay.");
  }
}

fabric::scheduled::Config scheduled_config(const Setup& setup) {
  const Scenario& scenario = setup.scenario;
  const topology::Clos& clos = *setup.topology->as_clos();
  const std::uint32_t leaf_addresses = clos.shape().tiers.front().children;
  const bool in_nic = has_gsp_in_nic(scenario);
  fabric::scheduled::Config config{.scheduler = scenario.switching.scheduler,
                                   .control_loop = control_loop(setup),
                                   .largest_frame = setup.largest_packet,
                                   .link_backlog = link_backlog(setup),
                                   .classes = fabric::shares_of(scenario.classes),
                                   .edge_addresses = in_nic ? 1 : leaf_addresses,
                                   .edges = clos.switches_in(0) * (in_nic ? leaf_addresses : 1)};
  if (!has_cells(scenario)) {
    config.create = scenario.switching.container.create;
    config.queues = scenario.switching.container.queues;
    config.exhausted = scenario.switching.container.exhausted;
    config.idle = scenario.switching.container.idle;
  }
  return config;
}

Bytes on_chip_memory(const Setup& setup, NodeId node) {
  return setup.topology->is_nic(node) ? *setup.scenario.switching.container.nic_buffer
                                      : *setup.scenario.fabric.switch_buffer;
}

fabric::BufferSpec scheduled_buffer(const Setup& setup, NodeId node) {
  const topology::Topology& topology = *setup.topology;
  const fabric::SwitchingSettings& switching = setup.scenario.switching;
  fabric::BufferSpec buffer{.shared = on_chip_memory(setup, node),
                            .alpha = switching.alpha,
                            .largest_packet = largest_packet(setup),
                            .classes = static_cast<std::uint32_t>(setup.scenario.classes.size())};
  // A lossy class drops where it enters the fabric, and is lossless inside.
  const auto add_port = [&](Rate rate, bool is_entrance, const auto& headroom_of) {
    fabric::BufferSpec::Port& port = buffer.ports.emplace_back(fabric::BufferSpec::Port{rate});
    for (std::uint8_t index = 0; index < static_cast<std::uint8_t>(buffer.classes); ++index) {
      if (is_entrance && flow_control_of(setup.scenario, ClassId{index}) == fabric::FlowControl::kNone)
        continue;
      port.classes.at(index) = {fabric::FlowControl::kPfc, headroom_of(ClassId{index})};
      buffer.shared -= port.classes.at(index).reserved;
    }
  };
  // A GSP in a NIC holds back its own transport, which then loses nothing.
  if (topology.is_nic(node)) {
    const Rate rate = topology.cable(node, 0).rate;
    add_port(rate, false,
             [&](ClassId /*id*/) { return fabric::pfc_headroom(rate, Time(), buffer.largest_packet); });
  }
  for (const topology::Cable& cable : topology.cables(node)) {
    add_port(cable.rate, topology.is_nic(cable.peer) && !has_gsp_in_nic(setup.scenario),
             [&](ClassId id) { return pfc_headroom(setup, node, cable, id, buffer.largest_packet); });
  }
  if (has_cells(setup.scenario) && topology.level(node) == 1) buffer.shared += switching.cell.hbm;
  return buffer;
}

}  // namespace weft::sim
