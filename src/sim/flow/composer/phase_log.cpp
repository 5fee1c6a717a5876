#include "sim/flow/composer/phase_log.h"

#include <utility>

namespace weft::flow {
namespace {

std::size_t communicators_of(const Site& site) { return std::max<std::size_t>(site.communicators.size(), 1); }

}  // namespace

PhaseLog::Entry& PhaseLog::entry_for(const Phase& phase, const Site& site) {
  const std::size_t exchange = index_of(phase.exchange);
  if (exchange >= in_domain_.size()) in_domain_.resize(exchange + 1);
  if (in_domain_[exchange] != nullptr) return *in_domain_[exchange];
  const auto [found, is_new] = entries_.try_emplace(phase);
  if (is_new) found->second = {{corrections_.find(phase)}, site.job};
  if (site.transfers.empty()) in_domain_[exchange] = &found->second;
  return found->second;
}

void PhaseLog::enter(Entry& entry, const Site& site, Time now) {
  if (entry.at_once == 0) entry.since = now;
  entry.at_once += communicators_of(site);
  entry.use.most_at_once = std::max(entry.use.most_at_once, entry.at_once);
}

void PhaseLog::leave(Entry& entry, const Site& site, Time now) {
  entry.at_once -= communicators_of(site);
  if (entry.at_once == 0) entry.in_step += now - entry.since;
}

void PhaseLog::end_step(JobId job, Time length) {
  for (auto& [phase, entry] : entries_) {
    if (entry.job != job) continue;
    entry.use.weight = std::max(entry.use.weight,
                                ratio(std::exchange(entry.in_step, Time()), std::max(length, Time::ps(1))));
  }
}

std::map<Phase, PhaseUse> PhaseLog::take() {
  std::map<Phase, PhaseUse> uses;
  for (auto& [phase, entry] : entries_) {
    if (entry.use.weight > 0) uses.emplace(phase, std::move(entry.use));
  }
  return uses;
}

}  // namespace weft::flow
