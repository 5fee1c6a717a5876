#include "sim/study/sampled/samples/evidence.h"

namespace weft::study {
namespace {

constexpr double kUncertaintyOfBorrowed = 0.5;

}  // namespace

Evidence::Evidence(const sim::Setup& setup, const Catalogue& catalogue)
    : setup_(setup), catalogue_(catalogue), by_exchange_(catalogue.exchanges().size()) {}

PhaseId Evidence::find_or_add(const Phase& phase) {
  const auto [found, is_new] = ids_.try_emplace(phase, PhaseId{static_cast<std::uint32_t>(entries_.size())});
  if (is_new) {
    const Time overhead = nominal_time(setup_, catalogue_.family_of(phase.exchange).job, {});
    entries_.push_back({phase, Measurement(catalogue_[phase.exchange].useful_laps, overhead)});
    by_exchange_[index_of(phase.exchange)].push_back(found->second);
  }
  return found->second;
}

std::optional<PhaseId> Evidence::find(const Phase& phase) const {
  const auto found = ids_.find(phase);
  return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

Evidence::Source Evidence::source_of(PhaseId id) const {
  const auto& [wanted, own] = entries_[index_of(id)];
  if (own.readings() > 0) return {&own, own.uncertainty()};
  const Measurement* slowest = nullptr;
  for (const PhaseId other : by_exchange_[index_of(wanted.exchange)]) {
    const auto& [phase, measurement] = entries_[index_of(other)];
    if (measurement.readings() == 0 || !std::ranges::includes(wanted.company, phase.company) ||
        !std::ranges::includes(wanted.conditions, phase.conditions)) {
      continue;
    }
    if (measurement.is_blocked()) return {&measurement};
    if (slowest == nullptr || measurement.slowest() > slowest->slowest()) slowest = &measurement;
  }
  return {slowest, kUncertaintyOfBorrowed};
}

const Setback* Evidence::setback(const Transition& transition) const {
  const auto found = setbacks_.find(transition);
  return found == setbacks_.end() ? nullptr : &found->second;
}

void Evidence::record(const Transition& transition, Setback setback) {
  Setback& kept = setbacks_[transition];
  setback.samples = kept.samples + 1;
  kept = std::move(setback);
}

}  // namespace weft::study
