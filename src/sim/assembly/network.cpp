#include "sim/assembly/network.h"

#include <algorithm>
#include <numeric>

#include "core/random.h"
#include "network/fabric/faults/fault_plan.h"
#include "sim/assembly/partition.h"
#include "sim/engine/threads.h"

namespace weft::sim {

Network::Network(const Setup& setup, unsigned threads, engine::Team& team, Racks racks)
    : setup_(setup),
      topology_(*setup.topology),
      team_(team),
      equipment_(make_equipment(setup)),
      smallest_packet_(setup.smallest_packet),
      goodput_(threads,
               Goodput(setup.workload->job_count(), setup.scenario.timeline_step.value_or(Time::us(1)))),
      nic_places_(topology_.gpus()) {
  std::vector<std::vector<GpuId>> groups = setup.workload->host_groups();
  first_switch_ = static_cast<std::uint32_t>(groups.size());
  for (std::uint32_t group = 0; group < groups.size(); ++group) {
    for (std::uint32_t index = 0; index < groups[group].size(); ++index) {
      nic_places_[index_of(groups[group][index])] = {UnitId{group}, index};
    }
  }
  const std::vector<unsigned> all_threads = team.gather(threads);
  const std::vector<RackMembers> members =
      racks == Racks::kNever
          ? std::vector<RackMembers>()
          : find_racks(topology_, groups, std::reduce(all_threads.begin(), all_threads.end()));
  places_ = partition(topology_, groups, members, team.size(), threads);
  if (!members.empty()) rack_places_.resize(places_.size());
  for (const RackMembers& rack : members) {
    for (std::uint32_t member = 0; member < rack.size(); ++member)
      rack_places_[index_of(rack[member])] = {rack.front(), member};
  }
  const Delays delays = make_devices(std::move(groups));
  lookahead_ = delays.between_units;
  if (!members.empty()) make_racks(members, delays.in_racks);
  for (std::uint32_t unit = 0; unit < first_switch_; ++unit) {
    if (devices_[unit]) hosts_.push_back(&hosts_at(UnitId{unit}));
  }
  add_programs();
}

Network::Network(const Setup& setup, const NicMaker& make_nic)
    : setup_(setup),
      topology_(*setup.topology),
      team_(engine::Team::alone()),
      equipment_(make_equipment(setup)),
      first_switch_(topology_.gpus()),
      places_(topology_.nodes()) {
  nic_places_.reserve(topology_.gpus());
  for (std::uint32_t gpu = 0; gpu < topology_.gpus(); ++gpu) nic_places_.push_back({UnitId{gpu}});
  Delays delays;
  for (std::uint32_t number = 0; number < topology_.nodes(); ++number) {
    Links links = links_of(NodeId{number}, delays);
    devices_.push_back(
        number < topology_.gpus()
            ? make_nic(GpuId{number}, equipment_.switching->nic_ports(GpuId{number}, std::move(links)))
            : equipment_.switching->make_switch(NodeId{number}, std::move(links)));
  }
  lookahead_ = delays.between_units;
}

// Freeing a million hosts on one thread would take seconds.
void Network::free_devices() {
  for_each_unit([&](std::uint32_t /*block*/, std::uint32_t unit) { devices_[unit].reset(); });
}

void Network::Delays::add(const Delays& other) {
  between_units = std::min(between_units, other.between_units);
  in_racks.to_leaf = std::min(in_racks.to_leaf, other.in_racks.to_leaf);
  in_racks.to_host = std::min(in_racks.to_host, other.in_racks.to_host);
}

std::uint32_t Network::blocks() const {
  return divide_up(static_cast<std::uint32_t>(places_.size()), engine::kBlockSize);
}

void Network::for_each_unit(const std::function<void(std::uint32_t, std::uint32_t)>& work) const {
  const auto units = static_cast<std::uint32_t>(places_.size());
  engine::run_in_blocks(threads(), units, [&](std::uint32_t block, std::uint32_t first, std::uint32_t end) {
    for (std::uint32_t unit = first; unit < end; ++unit) {
      if (places_[unit].process == team_.member()) work(block, unit);
    }
  });
}

Network::Delays Network::make_devices(std::vector<std::vector<GpuId>> groups) {
  devices_.resize(places_.size());
  std::vector<Delays> by_block(blocks());
  for_each_unit([&](std::uint32_t block, std::uint32_t unit) {
    if (unit < first_switch_) {
      devices_[unit] = make_hosts(std::move(groups[unit]), by_block[block]);
    } else {
      const NodeId node{unit - first_switch_ + topology_.gpus()};
      devices_[unit] = equipment_.switching->make_switch(node, links_of(node, by_block[block]));
    }
  });
  Delays least;
  for (const Delays& each : by_block) least.add(each);
  for (const Delays& each : team_.gather(least)) least.add(each);
  return least;
}

void Network::make_racks(std::span<const RackMembers> racks, engine::Rack::Delays delays) {
  // On very slow links even the smallest packet takes longer than a turn may last.
  constexpr Time kLongestDelay = engine::InboxSorter::kLongestWindow / 2;
  delays = {std::min(delays.to_leaf, kLongestDelay), std::min(delays.to_host, kLongestDelay)};
  lookahead_ = std::min(lookahead_, delays.longest_window());
  rack_scratch_.resize(threads());
  racks_.resize(first_switch_);
  for (const RackMembers& rack : racks) {
    if (!devices_[index_of(rack.front())]) continue;
    std::vector<Unit*> members;
    for (const UnitId member : rack) members.push_back(devices_[index_of(member)].get());
    const auto hosts =
        static_cast<std::uint32_t>(std::ranges::lower_bound(rack, UnitId{first_switch_}) - rack.begin());
    racks_[index_of(rack.front())] =
        std::make_unique<engine::Rack>(rack.front(), std::move(members), hosts, delays, rack_scratch_);
  }
}

UnitId Network::unit_of(NodeId node) const {
  if (index_of(node) < nic_places_.size()) return nic_places_[index_of(node)].unit;
  return UnitId{first_switch_ + index_of(node) - static_cast<std::uint32_t>(nic_places_.size())};
}

std::uint32_t Network::ingress(NodeId node, PortIndex port) const {
  return index_of(node) < nic_places_.size() ? host_ingress(nic_places_[index_of(node)].index, port) : port;
}

Links Network::links_of(NodeId node, Delays& delays) const {
  const std::vector<topology::Cable> cables = topology_.cables(node);
  const bool has_faults = !setup_.faults->faults().empty();
  const bool is_nic = topology_.is_nic(node);
  Links links;
  links.reserve(cables.size());
  for (PortIndex port = 0; port < cables.size(); ++port) {
    const topology::Cable& cable = cables[port];
    fabric::LinkSpec& link =
        links.emplace_back(fabric::LinkSpec{cable.rate, cable.delay + topology_.switch_delay(cable.peer),
                                            unit_of(cable.peer), ingress(cable.peer, cable.peer_port)});
    if (has_faults) {
      if (setup_.scenario.switching.link_retry) link.retry.emplace(cable.delay * 2);
      link.condition = setup_.faults->condition_of(fabric::link_key(topology_, node, port));
      link.random_key =
          stream_key(setup_.scenario.seed, Stream::kLink, std::uint64_t{index_of(node)} << 32 | port);
    }
    Time* least = &delays.between_units;
    if (const auto place = rack_places_.empty() ? std::nullopt : rack_places_[index_of(link.receiver)]) {
      link.receiver = place->rack;
      link.ingress = engine::Rack::ingress(place->member, link.ingress);
      if (is_nic) least = &delays.in_racks.to_leaf;
      if (topology_.is_nic(cable.peer)) least = &delays.in_racks.to_host;
    }
    *least = std::min(*least, link.latency + cable.rate.time_for(smallest_packet_));
  }
  return links;
}

std::unique_ptr<HostGroup> Network::make_hosts(std::vector<GpuId> gpus, Delays& delays) {
  std::vector<Links> links;
  links.reserve(gpus.size());
  for (const GpuId gpu : gpus) links.push_back(links_of(node_of(gpu), delays));
  NicAttachments attachments = equipment_.switching->attach(gpus, std::move(links));
  return equipment_.transport->make_hosts(std::move(gpus), std::move(attachments), goodput_);
}

void Network::add_programs() {
  const auto unit = [&](GpuId gpu) { return nic_places_[index_of(gpu)].unit; };
  for (std::uint32_t index = 0; index < setup_.workload->job_count(); ++index) {
    const workload::Job& job = setup_.workload->job(JobId{index});
    std::vector<GpuId> gpus = job.gpus();
    if (!std::ranges::is_sorted(gpus, {}, unit)) std::ranges::stable_sort(gpus, {}, unit);
    engine::run_in_blocks(
        threads(), first_switch_, [&](std::uint32_t, std::uint32_t first, std::uint32_t end) {
          auto next = std::ranges::lower_bound(gpus, UnitId{first}, {}, unit);
          while (next != gpus.end() && unit(*next) < UnitId{end}) {
            const UnitId group = unit(*next);
            const auto own = std::exchange(
                next, std::find_if(next, gpus.end(), [&](GpuId gpu) { return unit(gpu) != group; }));
            if (devices_[index_of(group)])
              hosts_at(group).add_program(JobId{index}, job.make_program({own, next}));
          }
        });
  }
}

FlowState Network::flow_state(ConnectionId connection, Time now) const {
  const NicPlace place = nic_places_[index_of(setup_.workload->connection(connection).source)];
  if (!devices_[index_of(place.unit)]) return {};
  return hosts_at(place.unit).flow_state(place.index, connection, now);
}

std::vector<Unit*> Network::units() const {
  std::vector<Unit*> result;
  result.reserve(devices_.size());
  for (std::uint32_t unit = 0; unit < devices_.size(); ++unit) {
    if (rack_places_.empty() || !rack_places_[unit]) {
      result.push_back(devices_[unit].get());
    } else {
      result.push_back(unit < first_switch_ ? racks_[unit].get() : nullptr);
    }
  }
  return result;
}

std::uint64_t Network::packets_queued() const {
  std::atomic<std::uint64_t> count = 0;
  for_each_unit([&](std::uint32_t /*block*/, std::uint32_t unit) {
    if (const std::uint64_t queued = devices_[unit]->packets_queued(); queued > 0) count += queued;
  });
  return count;
}

fabric::SchedulingStats Network::scheduling() const {
  fabric::SchedulingStats whole;
  for (const auto& each : devices_) {
    if (each) merge(whole, each->scheduling());
  }
  return whole;
}

std::vector<Unfinished> Network::unfinished() const {
  std::vector<std::vector<Unfinished>> by_block(blocks());
  for_each_unit([&](std::uint32_t block, std::uint32_t unit) {
    if (unit < first_switch_) hosts_at(UnitId{unit}).list_unfinished(by_block[block]);
  });
  std::vector<Unfinished> result;
  for (const std::vector<Unfinished>& each : by_block) result.insert(result.end(), each.begin(), each.end());
  result = team_.gather_all(std::move(result));
  std::ranges::sort(result, {}, &Unfinished::connection);
  return result;
}

}  // namespace weft::sim
