// The pickers that take the port with the least load: as it is now, or as averaged samples show it.
#include <algorithm>
#include <limits>
#include <vector>

#include "core/random.h"
#include "network/fabric/packet/port_picker.h"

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

class InstantPicker final : public PortPicker {
 public:
  InstantPicker(Time resolution, std::uint64_t random_key) : resolution_(resolution), random_(random_key) {}

  // With exact lengths there would be no ties. A flow at line rate would always find the port lightest that
  // its last packet has just left, and stay there as if hashed.
  std::uint16_t pick(const Packet& /*packet*/, std::span<const std::uint16_t> ports,
                     std::span<const PortLoad> loads) override {
    return best_at_random(ports, random_,
                          [&](std::uint16_t port) { return loads[port].queued / resolution_; });
  }

 private:
  Time resolution_;
  Random random_;
};

class SampledPicker final : public PortPicker {
 public:
  SampledPicker(const DlbSettings& dlb, std::span<const Rate> port_rates, std::uint64_t random_key)
      : period_(dlb.sample_period), next_sample_(period_), random_(random_key) {
    for (const Rate rate : port_rates)
      averages_.push_back({.full_queue = rate.time_for(dlb.resolution * kBands)});
  }

  std::uint16_t pick(const Packet& /*packet*/, std::span<const std::uint16_t> ports,
                     std::span<const PortLoad> /*loads*/) override {
    return best_at_random(ports, random_, [this](std::uint16_t port) { return averages_[port].band; });
  }

  // The loads have not changed since a sample was due, so the samples that were missed are all known.
  Time sample(Time now, std::span<const PortLoad> loads) override {
    if (now < next_sample_) return next_sample_;
    const std::int64_t samples = (now - next_sample_) / period_ + 1;
    for (std::size_t port = 0; port < averages_.size(); ++port) {
      Average& average = averages_[port];
      const double queue = std::min(1.0, ratio(loads[port].queued, average.full_queue));
      double busy = std::min(1.0, ratio(loads[port].sent - average.sent_before, period_));
      for (std::int64_t left = std::min(samples, kMostSamplesReplayed); left > 0; --left, busy = 0) {
        average.past += kSampleWeight * (busy - average.past);
        average.future += kSampleWeight * (queue - average.future);
      }
      average.sent_before = loads[port].sent;
      average.band =
          std::min(kBands - 1, static_cast<std::int64_t>((average.past + average.future) / 2 * kBands));
    }
    return next_sample_ += period_ * samples;
  }

 private:
  // SAI's measure of a port's quality.
  struct Average {
    Time full_queue;  // the backlog that counts as a load of one
    Time sent_before;
    double past = 0;
    double future = 0;
    std::int64_t band = 0;
  };

  Time period_;
  Time next_sample_;
  Random random_;
  std::vector<Average> averages_;
};

}  // namespace

std::unique_ptr<PortPicker> make_instant_picker(const DlbSettings& dlb, std::span<const Rate> port_rates,
                                                std::uint64_t random_key) {
  const Time resolution = std::max(Time::ps(1), std::ranges::max(port_rates).time_for(dlb.resolution));
  return std::make_unique<InstantPicker>(resolution, random_key);
}

std::unique_ptr<PortPicker> make_sampled_picker(const DlbSettings& dlb, std::span<const Rate> port_rates,
                                                std::uint64_t random_key) {
  return std::make_unique<SampledPicker>(dlb, port_rates, random_key);
}

}  // namespace weft::fabric
