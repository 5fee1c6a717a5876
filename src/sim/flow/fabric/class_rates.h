// Fair rates for demands in several classes. A link goes to its classes by priority and weight, as a port's
// time does, and is shared max-min fairly within each.
//
// Each class has its own solver, from which the others' use of a link is withheld. They are solved in turn,
// highest priority first, until that changes nothing.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/classes/turns.h"
#include "sim/flow/fabric/fair_rates.h"

namespace weft::flow {

// The calls are those of FairRates.
class ClassRates {
 public:
  // `shares` are by ClassId.
  ClassRates(const std::vector<Rate>& rates, std::vector<ClassShare> shares);

  void set_rate(LinkId id, Rate rate);
  FairRates::Slowest slowest_link(const Demand& demand, ClassId of) {
    return solver(of).slowest_link(demand);
  }
  void add(DemandId id, const Demand& demand, ClassId of, double seconds);
  void remove(DemandId id);
  std::span<const DemandId> update();
  // With several classes it is update(), as a new demand may have to push others aside.
  std::span<const DemandId> admit() { return solvers_.size() == 1 ? solvers_.front().admit() : update(); }

  double seconds(DemandId id) const { return solver_of(id).seconds(id); }
  std::optional<LinkId> bottleneck(DemandId id) const { return solver_of(id).bottleneck(id); }
  bool is_crowded(LinkId id) const;
  // Of all classes. The list is valid until the next call.
  std::span<const FairRates::User> users(LinkId id) const;

 private:
  struct Entry {
    const Demand* demand = nullptr;
    ClassId class_id{};
  };

  FairRates& solver(ClassId id) { return solvers_[index_of(id)]; }
  const FairRates& solver_of(DemandId id) const {
    return solvers_[solvers_.size() == 1 ? 0 : index_of(entries_[index_of(id)].class_id)];
  }
  void touch(const Demand& demand, std::optional<ClassId> except);
  double left_for(ClassId own, LinkId link) const;

  std::vector<ClassShare> shares_;
  std::vector<FairRates> solvers_;
  // The rest is unused with one class.
  std::vector<ClassId> by_priority_;
  std::vector<Entry> entries_;
  std::vector<std::vector<LinkId>> touched_;  // by class: the links on which what is left for it may differ
  std::vector<DemandId> changed_;
  mutable std::vector<FairRates::User> users_;
};

}  // namespace weft::flow
