#include "sim/study/sampled/composer/fault_schedule.h"

#include <utility>

namespace weft::study {

FaultSchedule::FaultSchedule(const Catalogue& catalogue, const FaultList& faults, std::vector<Outage> outages)
    : catalogue_(catalogue),
      faults_(faults),
      outages_(std::move(outages)),
      states_(outages_.size()),
      active_faults_(catalogue.comm_sets().size()),
      awaiting_(catalogue.comm_sets().size()) {}

Time FaultSchedule::next_change() const {
  Time next = Time::never();
  for (std::size_t index = 0; index < outages_.size(); ++index) {
    if (states_[index] == State::kAhead) next = std::min(next, outages_[index].at);
    if (states_[index] == State::kInForce) next = std::min(next, outages_[index].until);
  }
  return next;
}

ActiveFaults FaultSchedule::in_force_for(CommSetId comm_set) const {
  ActiveFaults active_faults;
  for (std::size_t index = 0; index < outages_.size(); ++index) {
    const FaultId fault = outages_[index].fault;
    if (states_[index] == State::kInForce && faults_.touches(fault, comm_set) &&
        !left_behind_.contains({catalogue_[comm_set].job, fault})) {
      active_faults.push_back(fault);
    }
  }
  return active_faults;
}

void FaultSchedule::await(Transition transition) {
  const JobId job = catalogue_[transition.comm_set].job;
  std::erase_if(transition.faults,
                [&](const Transition::Fault& fault) { return left_behind_.contains({job, fault.id}); });
  std::optional<Transition>& unmet = awaiting_[index_of(transition.comm_set)];
  for (Transition::Fault& fault : transition.faults) {
    const auto is_still_new = [&](const Transition::Fault& earlier) {
      return earlier.id == fault.id && earlier.is_new;
    };
    if (unmet && std::ranges::any_of(unmet->faults, is_still_new)) fault.is_new = true;
  }
  unmet = std::move(transition);
}

std::vector<CommSetId> FaultSchedule::change(Time now) {
  std::vector<Transition::Fault> involved;
  for (std::size_t index = 0; index < outages_.size(); ++index) {
    const Outage& outage = outages_[index];
    if (states_[index] == State::kOver || outage.at > now) continue;
    const Time lasts = outage.until < Time::never() ? outage.until - now : Time::never();
    involved.push_back(
        {outage.fault, states_[index] == State::kAhead, (now - outage.at).in_ps(), lasts.in_ps()});
    states_[index] = outage.until <= now ? State::kOver : State::kInForce;
  }
  std::vector<CommSetId> touched;
  for (std::uint32_t index = 0; index < active_faults_.size(); ++index) {
    const CommSetId comm_set{index};
    ActiveFaults active_faults = in_force_for(comm_set);
    if (active_faults == active_faults_[index]) continue;
    active_faults_[index] = std::move(active_faults);
    await(Transition{now.in_ps(), involved, comm_set});
    touched.push_back(comm_set);
  }
  return touched;
}

std::optional<std::vector<CommSetId>> FaultSchedule::leave_behind(CommSetId comm_set) {
  ActiveFaults culprits = active_faults(comm_set);
  std::erase_if(culprits, [&](FaultId fault) { return faults_.kind_of(fault) == fabric::FaultKind::kSlow; });
  if (!std::ranges::all_of(culprits, [&](FaultId fault) { return faults_.is_local(fault); }))
    return std::nullopt;
  for (const FaultId fault : culprits) left_behind_.emplace(catalogue_[comm_set].job, fault);
  std::vector<CommSetId> touched;
  for (std::uint32_t index = 0; index < active_faults_.size(); ++index) {
    ActiveFaults active_faults = in_force_for(CommSetId{index});
    if (active_faults == active_faults_[index]) continue;
    active_faults_[index] = std::move(active_faults);
    awaiting_[index].reset();
    touched.push_back(CommSetId{index});
  }
  return touched;
}

bool FaultSchedule::touches(JobId job) const {
  for (std::size_t index = 0; index < active_faults_.size(); ++index) {
    if (!active_faults_[index].empty() && catalogue_.comm_sets()[index].job == job) return true;
  }
  return false;
}

std::optional<Transition> FaultSchedule::take_transition(CommSetId comm_set) {
  return std::exchange(awaiting_[index_of(comm_set)], std::nullopt);
}

}  // namespace weft::study
