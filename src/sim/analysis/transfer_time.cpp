#include "sim/analysis/transfer_time.h"

#include <algorithm>
#include <cmath>

namespace weft::sim {
namespace {

// The transports' acknowledgements differ from this by a few nanoseconds on each link.
constexpr Bytes kTypicalAcknowledgement(128);

// Sums, in seconds.
struct TransferSums {
  std::uint64_t transfers = 0;
  double host = 0;
  double wire = 0;
  double queueing = 0;
  double retransmission = 0;

  // What an empty network would have taken is wire time. The rest is the host's until the last packet has
  // left, and the queues' after that.
  void add(const TransferTally& tally, Rate rate, std::span<const topology::Hop> path) {
    const Bytes packet = tally.wire_bytes / tally.packets;
    const Bytes before_last = tally.wire_bytes - packet * static_cast<std::int64_t>(tally.transfers);
    const double sending = std::min(rate.time_for(before_last).in_seconds(), tally.leaving_seconds);
    const Time round_trip = topology::round_trip_over(path, packet, kTypicalAcknowledgement);
    const double crossing =
        std::min(round_trip.in_seconds() * static_cast<double>(tally.transfers), tally.under_way_seconds);
    transfers += tally.transfers;
    host += tally.leaving_seconds - sending;
    wire += sending + crossing;
    queueing += tally.under_way_seconds - crossing;
    retransmission += tally.repair_seconds;
  }

  TransferTime mean() const {
    const auto each = [&](double sum) {
      return Time::ps(std::llround(sum / static_cast<double>(transfers) * 1e12));
    };
    return {transfers, each(host), each(wire), each(queueing), each(retransmission)};
  }
};

}  // namespace

void add_transfer_times(std::span<JobResult> jobs, const Setup& setup, std::span<ConnectionTally> tallies) {
  const topology::Topology& topology = *setup.topology;
  // By sender, for the path finder. Sums of real numbers also need one order, whoever counted them.
  std::ranges::sort(tallies, {}, [&](const ConnectionTally& each) {
    return std::pair(setup.workload->connection(each.connection).source, each.connection);
  });

  const topology::PathFinder path_between = topology.path_finder();
  std::vector<TransferSums> sums(jobs.size());
  for (const auto& [connection, tally] : tallies) {
    const workload::Connection& ends = setup.workload->connection(connection);
    if (!jobs[index_of(ends.job)].time) continue;
    sums[index_of(ends.job)].add(tally, topology.rate_between(ends.source, ends.destination),
                                 path_between(ends.source, ends.destination));
  }
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    if (sums[job].transfers > 0) jobs[job].transfer_time = sums[job].mean();
  }
}

}  // namespace weft::sim
