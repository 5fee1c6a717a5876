#include "fabric/balancer.h"

#include <algorithm>
#include <limits>

namespace weft::fabric {
namespace {

constexpr double kSampleWeight = 0.25;
constexpr std::int64_t kBands = 8;
// After this many idle samples an average has long settled.
constexpr std::int64_t kMostSamplesReplayed = 64;

// One of the ports with the least grade, each as likely as the others.
template <class Grade>
std::uint16_t best_at_random(std::span<const std::uint16_t> ports, Random& random, Grade grade) {
  // Most of the time a few draws find a port of the best grade, which nothing can beat.
  std::uint64_t bits = random.bits();
  for (int draw = 0; draw < 3; ++draw, bits <<= 16) {
    const std::uint16_t port = ports[((bits >> 48) * ports.size()) >> 16];
    if (grade(port) == 0) return port;
  }
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  std::uint32_t ties = 0;
  for (const std::uint16_t port : ports) {
    const std::int64_t own = grade(port);
    ties = own < least ? 1 : ties + (own == least ? 1 : 0);
    least = std::min(least, own);
  }
  std::uint32_t skip = bits_below(bits, ties);
  return *std::ranges::find_if(ports,
                               [&](std::uint16_t port) { return grade(port) == least && skip-- == 0; });
}

}  // namespace

Balancer::Balancer(const DlbSettings* dlb, std::span<const Rate> port_rates, std::uint64_t hash_salt,
                   std::uint64_t random_key)
    : dlb_(dlb), salt_(hash_salt), random_(random_key) {
  if (dlb == nullptr || port_rates.empty()) return;
  resolution_ = std::max(Time::ps(1), std::ranges::max(port_rates).time_for(dlb->resolution));
  if (dlb->unit == DlbUnit::kFlowlet) flowlets_.resize(dlb->flowlet_entries);
  if (dlb->grading == DlbGrading::kSampled) {
    next_sample_ = dlb->sample_period;
    for (const Rate rate : port_rates)
      averages_.push_back({.full_queue = rate.time_for(dlb->resolution * kBands)});
  }
}

PortIndex Balancer::choose_by_load(const Packet& packet, std::span<const std::uint16_t> ports,
                                   std::span<const PortLoad> loads) {
  const Time now = packet.arrival;
  if (flowlets_.empty()) return lightest(ports, loads);
  // Flows that meet in the table share its entry, and move together.
  Flowlet& flowlet =
      flowlets_[bits_below(flow_hash(packet, salt_), static_cast<std::uint32_t>(flowlets_.size()))];
  if (now >= flowlet.expires || std::ranges::find(ports, flowlet.port) == ports.end()) {
    flowlet.port = lightest(ports, loads);
  }
  flowlet.expires = now + dlb_->flowlet_gap;
  return flowlet.port;
}

std::uint16_t Balancer::lightest(std::span<const std::uint16_t> ports, std::span<const PortLoad> loads) {
  if (!averages_.empty())
    return best_at_random(ports, random_, [this](std::uint16_t port) { return averages_[port].band; });
  // With exact lengths there would be no ties. A flow at line rate would always find the port lightest that
  // its last packet has just left, and stay there as if hashed.
  return best_at_random(ports, random_, [&](std::uint16_t port) { return loads[port].queued / resolution_; });
}

// Nothing has changed since the last call of advance(), so the samples that were missed are all known.
void Balancer::sample(Time now, std::span<const PortLoad> loads) {
  const Time period = dlb_->sample_period;
  const std::int64_t samples = (now - next_sample_) / period + 1;
  next_sample_ += period * samples;
  for (std::size_t port = 0; port < averages_.size(); ++port) {
    Average& average = averages_[port];
    const double queue = std::min(1.0, ratio(loads[port].queued, average.full_queue));
    double busy = std::min(1.0, ratio(loads[port].sent - average.sent_before, period));
    for (std::int64_t left = std::min(samples, kMostSamplesReplayed); left > 0; --left, busy = 0) {
      average.past += kSampleWeight * (busy - average.past);
      average.future += kSampleWeight * (queue - average.future);
    }
    average.sent_before = loads[port].sent;
    average.band =
        std::min(kBands - 1, static_cast<std::int64_t>((average.past + average.future) / 2 * kBands));
  }
}

}  // namespace weft::fabric
