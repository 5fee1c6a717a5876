#include "sim/flow/composer/sites.h"

#include <fmt/core.h>

#include <cmath>

#include "core/text/quantity_text.h"
#include "sim/flow/fabric/path_delay.h"
#include "workload/jobs/workload.h"
#include "workload/library/algorithms.h"
#include "workload/library/schedule.h"
#include "workload/ranks/kernel_time.h"
#include "workload/ranks/proxy.h"

namespace weft::flow {
namespace {

using workload::Communicator;

// A NIC in the double tree hears from two parents and two children, who take turns.
constexpr std::uint32_t kMostSendersInTree = 4;

// All that an operation sends on each peer channel.
std::map<workload::PeerChannelKey, Bytes> traffic_of(const workload::Layout& layout,
                                                     const Communicator& communicator,
                                                     const workload::Collective& collective) {
  if (communicator.is_pair()) return {{{communicator.from, communicator.to}, collective.size}};
  std::map<workload::PeerChannelKey, Bytes> traffic;
  const workload::GroupId id = communicator.group;
  const auto schedule = make_schedule(collective, layout.group(id), layout.tuning());
  for (workload::Member member = 0; member < layout.group(id).size(); ++member) {
    for (const workload::SendTotal& total : schedule->send_totals(member)) {
      if (total.bytes > Bytes())
        traffic[{layout.rank_of(id, member), layout.rank_of(id, total.to), id, total.channel}] += total.bytes;
    }
  }
  return traffic;
}

Communicator counterpart(const Communicator& leader, std::uint32_t position, const workload::Plan& plan) {
  if (!leader.is_pair()) return {plan.counterpart_group(leader.group, position)};
  return {.from = plan.counterpart(leader.from, position), .to = plan.counterpart(leader.to, position)};
}

Bytes rounded(Bytes size) {
  for (const Bytes unit : {Bytes::mib(1), Bytes::kib(1)}) {
    if (size >= unit * 8) return unit * ((size + unit / 2) / unit);
  }
  return size;
}

std::string describe(const Site& site, const workload::Layout& layout) {
  const Communicator& communicator = site.communicators.front();
  return fmt::format(
      "{}{} of {} from GPU {}{}",
      site.purpose == workload::Purpose::kOther ? "" : fmt::format("{} ", name_of(site.purpose)),
      communicator.is_pair() ? "message" : name_of(site.work.collective.kind),
      to_text(rounded(site.work.collective.size)),
      index_of(layout.gpu_of(layout.ranks_of(communicator).front())),
      communicator.is_pair() ? fmt::format(" to {}", index_of(layout.gpu_of(communicator.to))) : "");
}

}  // namespace

Sites::Sites(const sim::Setup& setup)
    : setup_(setup),
      paths_(setup),
      transport_(setup, paths_.links().spread()),
      parts_(*setup.topology),
      times_(setup),
      find_path_(setup.topology->path_finder()),
      jobs_(setup.workload->job_count()) {
  for (std::uint32_t job = 0; job < jobs_.size(); ++job) {
    const workload::Layout* layout = setup.workload->job(JobId{job}).layout();
    if (layout == nullptr) continue;
    jobs_[job].by_group.resize(layout->plan().groups().size());
    jobs_[job].by_sender.resize(layout->plan().ranks());
  }
}

const PartSet& Sites::parts_of(JobId job) {
  std::optional<PartSet>& parts = jobs_[index_of(job)].parts;
  if (parts) return *parts;
  parts.emplace();
  for (const workload::Connection& each : setup_.workload->connections()) {
    if (each.job == job && !each.scale_up) parts_.add_path(each.source, each.destination, *parts);
  }
  sort_unique(*parts);
  return *parts;
}

const Site& Sites::find(JobId job, const Communicator& communicator, const Work& work,
                        workload::Purpose purpose) {
  OfJob& own = jobs_[index_of(job)];
  Known& known = communicator.is_pair() ? own.by_sender[index_of(communicator.from)][communicator.to]
                                        : own.by_group[index_of(communicator.group)];
  for (const std::unique_ptr<Site>& site : known) {
    if (site->work == work) return *site;
  }
  Site& site = *known.emplace_back(std::make_unique<Site>(make(job, communicator, work, purpose)));
  site.exchange = exchange_of(site);
  exchanges_[index_of(site.exchange)].lanes.insert(site.lane);
  return site;
}

Site Sites::shortened(const Site& whole, const workload::Collective& part) {
  Site site = make(whole.job, whole.communicators.front(), {part}, whole.purpose);
  site.exchange = whole.exchange;
  return site;
}

Site Sites::make(JobId job, const Communicator& leader, const Work& work, workload::Purpose purpose) {
  const workload::Plan& plan = setup_.workload->job(job).layout()->plan();
  Site site{.job = job,
            .lane = mix(mix(mix(index_of(job), index_of(leader.group)), index_of(leader.from)),
                        index_of(leader.to)),
            .work = work,
            .purpose = purpose,
            .message = workload::kSlotSize};
  for (std::uint32_t position = 0; position < plan.ranks_in_lockstep(); ++position) {
    const Communicator each = counterpart(leader, position, plan);
    if (std::ranges::find(site.communicators, each) == site.communicators.end()) add_communicator(site, each);
  }
  route(site);
  site.latency = latency_of(site);
  site.alone = std::max(site.alone, site.at_window + site.latency);
  return site;
}

void Sites::add_communicator(Site& site, const Communicator& communicator) {
  struct Load {
    Bytes out;
    Bytes in;
    std::optional<GpuId> sender;
    std::uint32_t senders = 0;
  };
  const workload::Workload& work = *setup_.workload;
  const workload::Layout& layout = *work.job(site.job).layout();
  std::map<GpuId, Load> at_nics;
  std::map<workload::Rank, Load> in_domains;
  for (const auto& [key, size] : traffic_of(layout, communicator, site.work.collective)) {
    site.payload += size;
    if (layout.in_one_domain(key.from, key.to)) {
      in_domains[key.from].out += size;
      in_domains[key.to].in += size;
      continue;
    }
    const workload::PeerChannelId channel = layout.find(key);
    const ConnectionId id = work.global_id(site.job, data_connection(channel));
    site.transfers.push_back(
        {id, work.global_id(site.job, return_connection(channel)), std::max(size, Bytes(1))});
    const workload::Connection& connection = work.connection(id);
    at_nics[connection.source].out += size;
    Load& receiver = at_nics[connection.destination];
    receiver.in += size;
    if (std::exchange(receiver.sender, connection.source) != connection.source) ++receiver.senders;
    site.converges |= receiver.senders > kMostSendersInTree;
  }
  Time busiest_nic;
  for (const auto& [nic, load] : at_nics)
    busiest_nic = std::max(busiest_nic, setup_.topology->nic_rate(nic).time_for(std::max(load.out, load.in)));
  site.bound = std::max(site.bound, busiest_nic);
  const Rate scale_up = layout.cluster().scale_up_rate;
  for (const auto& [rank, load] : in_domains) {
    site.bound = std::max(site.bound, scale_up.time_for(std::max(load.out, load.in)));
    if (!layout.plan().leads(rank)) continue;
    const Rate usable = layout.tuning().library.is_ideal()
                            ? scale_up
                            : scale_up.scaled(layout.tuning().library.costs.scale_up_efficiency);
    const std::uint32_t out = index_of(layout.gpu_of(rank)) * 2;
    if (load.out > Bytes()) site.on_scale_up.push_back({out, usable.time_for(load.out)});
    if (load.in > Bytes()) site.on_scale_up.push_back({out + 1, usable.time_for(load.in)});
  }
  site.at_nics = std::max(site.at_nics, busiest_nic.scaled(header_factor(setup_)));
  // A time that was extrapolated must not beat the links.
  site.alone =
      std::max({site.alone, times_.time_of(site.job, communicator, site.work), site.bound, site.at_nics});
  site.communicators.push_back(communicator);
}

void Sites::route(Site& site) {
  if (site.transfers.empty()) return;
  site.on_scale_up = {};
  site.transfers.shrink_to_fit();
  site.healthy = paths_.route(site.transfers);
  for (const Transfer& transfer : site.transfers) {
    const workload::Connection& connection = setup_.workload->connection(transfer.connection);
    parts_.add_path(connection.source, connection.destination, site.parts);
  }
  sort_unique(site.parts);
  const Transfer& largest = *std::ranges::max_element(site.transfers, {}, &Transfer::size);
  const workload::Connection& connection = setup_.workload->connection(largest.connection);
  const PathDelay delay = delay_of(find_path_(connection.source, connection.destination), setup_);
  site.at_window = transport_.time_at_window(largest.size,
                                             delay.one_way + delay.way_back + delay.grant + delay.forwarding);
  site.message = std::min(site.message, largest.size);
  site.acknowledgement = delay.way_back;
  if (!site.is_flow()) return;
  site.latency = delay.until_arrival(largest.size, setup_.scenario.transport.mtu);
}

// A message's envelope, clear-to-send and last byte each cross the fabric once.
Time Sites::latency_of(const Site& site) const {
  if (site.transfers.empty()) return {};
  const workload::Layout& layout = *setup_.workload->job(site.job).layout();
  const Communicator& leader = site.communicators.front();
  const workload::Costs& costs = layout.tuning().library.costs;
  const Time fixed = leader.is_pair() ? (setup_.round_trip / 2 + costs.post_time + costs.nic_latency) * 3
                                      : launch_time(site.work.collective, layout.group(leader.group).size(),
                                                    layout.tuning());
  return std::min(fixed, site.alone - site.at_nics);
}

Site Sites::flow(ConnectionId connection, Bytes size) {
  const workload::Connection& ends = setup_.workload->connection(connection);
  std::optional<ExchangeId>& exchange = jobs_[index_of(ends.job)].flows;
  if (!exchange) {
    exchange = ExchangeId{static_cast<std::uint32_t>(exchanges_.size())};
    exchanges_.push_back({ends.job, "flows"});
  }
  Site site{.job = ends.job,
            .exchange = *exchange,
            .lane = mix(index_of(connection)),
            .transfers = {{connection, connection, std::max(size, Bytes(1))}},
            .payload = size,
            .message = std::max(size / setup_.scenario.transport.qps, Bytes(1)),
            .bound = setup_.topology->rate_between(ends.source, ends.destination).time_for(size)};
  site.at_nics = std::max(site.bound.scaled(header_factor(setup_)), Time::ps(1));
  route(site);
  site.alone = std::max(site.at_nics, site.at_window) + site.latency;
  return site;
}

ExchangeId Sites::exchange_of(const Site& site) {
  const workload::Layout& layout = *setup_.workload->job(site.job).layout();
  const Communicator& leader = site.communicators.front();
  const workload::Collective& collective = site.work.collective;
  const auto [found, is_new] = exchange_ids_.try_emplace(
      {site.job, site.purpose, collective.kind, std::lround(std::log2(collective.size.real() + 1)),
       leader.is_pair() ? 0 : layout.group(leader.group).size(), site.transfers.empty()},
      ExchangeId{static_cast<std::uint32_t>(exchanges_.size())});
  if (is_new) exchanges_.push_back({site.job, describe(site, layout), site.transfers.empty()});
  return found->second;
}

}  // namespace weft::flow
