#include "sim/study/sampled/composer/fault_schedule.h"

#include <utility>

namespace weft::study {

FaultSchedule::FaultSchedule(const Catalogue& catalogue, const FaultList& faults, std::vector<Outage> outages)
    : catalogue_(catalogue),
      faults_(faults),
      outages_(std::move(outages)),
      states_(outages_.size()),
      conditions_(catalogue.families().size()),
      awaiting_(catalogue.families().size()) {}

Time FaultSchedule::next_change() const {
  Time next = Time::never();
  for (std::size_t index = 0; index < outages_.size(); ++index) {
    if (states_[index] == State::kAhead) next = std::min(next, outages_[index].at);
    if (states_[index] == State::kInForce) next = std::min(next, outages_[index].until);
  }
  return next;
}

Conditions FaultSchedule::in_force_for(FamilyId family) const {
  Conditions conditions;
  for (std::size_t index = 0; index < outages_.size(); ++index) {
    const FaultId fault = outages_[index].fault;
    if (states_[index] == State::kInForce && faults_.touches(fault, family) &&
        !left_behind_.contains({catalogue_[family].job, fault})) {
      conditions.push_back(fault);
    }
  }
  return conditions;
}

void FaultSchedule::await(Transition transition) {
  const JobId job = catalogue_[transition.family].job;
  std::erase_if(transition.faults,
                [&](const Transition::Fault& fault) { return left_behind_.contains({job, fault.id}); });
  std::optional<Transition>& unmet = awaiting_[index_of(transition.family)];
  for (Transition::Fault& fault : transition.faults) {
    const auto is_still_new = [&](const Transition::Fault& earlier) {
      return earlier.id == fault.id && earlier.is_new;
    };
    if (unmet && std::ranges::any_of(unmet->faults, is_still_new)) fault.is_new = true;
  }
  unmet = std::move(transition);
}

std::vector<FamilyId> FaultSchedule::change(Time now) {
  std::vector<Transition::Fault> involved;
  for (std::size_t index = 0; index < outages_.size(); ++index) {
    const Outage& outage = outages_[index];
    if (states_[index] == State::kOver || outage.at > now) continue;
    const Time lasts = outage.until < Time::never() ? outage.until - now : Time::never();
    involved.push_back(
        {outage.fault, states_[index] == State::kAhead, (now - outage.at).in_ps(), lasts.in_ps()});
    states_[index] = outage.until <= now ? State::kOver : State::kInForce;
  }
  std::vector<FamilyId> touched;
  for (std::uint32_t index = 0; index < conditions_.size(); ++index) {
    const FamilyId family{index};
    Conditions conditions = in_force_for(family);
    if (conditions == conditions_[index]) continue;
    conditions_[index] = std::move(conditions);
    await(Transition{now.in_ps(), involved, family});
    touched.push_back(family);
  }
  return touched;
}

std::optional<std::vector<FamilyId>> FaultSchedule::leave_behind(FamilyId family) {
  Conditions culprits = conditions(family);
  std::erase_if(culprits, [&](FaultId fault) { return faults_.kind_of(fault) == fabric::FaultKind::kSlow; });
  if (!std::ranges::all_of(culprits, [&](FaultId fault) { return faults_.is_local(fault); }))
    return std::nullopt;
  for (const FaultId fault : culprits) left_behind_.emplace(catalogue_[family].job, fault);
  std::vector<FamilyId> touched;
  for (std::uint32_t index = 0; index < conditions_.size(); ++index) {
    Conditions conditions = in_force_for(FamilyId{index});
    if (conditions == conditions_[index]) continue;
    conditions_[index] = std::move(conditions);
    awaiting_[index].reset();
    touched.push_back(FamilyId{index});
  }
  return touched;
}

bool FaultSchedule::touches(JobId job) const {
  for (std::size_t index = 0; index < conditions_.size(); ++index) {
    if (!conditions_[index].empty() && catalogue_.families()[index].job == job) return true;
  }
  return false;
}

std::optional<Transition> FaultSchedule::take_transition(FamilyId family) {
  return std::exchange(awaiting_[index_of(family)], std::nullopt);
}

}  // namespace weft::study
