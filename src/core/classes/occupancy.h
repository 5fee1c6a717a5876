// How much of a link's time each class must count as taken, where no queue forms for a port to schedule.
//
// A class counts its own time and all that of higher priorities. It counts the time of a class of equal
// priority only up to that one's share by weight, since a port would give it the rest on demand.
#pragma once

#include <array>
#include <span>

#include "core/classes/turns.h"
#include "core/units.h"

namespace weft {

class ClassOccupancy {
 public:
  // `shares` are by ClassId, and must outlive this object.
  explicit ClassOccupancy(std::span<const ClassShare> shares) : shares_(shares) {}

  // The class `sender` takes the link for `duration`. Calls count(ClassId, Time) for each class that must
  // count some of it.
  void add(ClassId sender, Time duration, const auto& count) {
    const std::size_t from = index_of(sender);
    for (std::size_t other = 0; other < shares_.size(); ++other) {
      if (shares_[other].priority > shares_[from].priority) continue;
      Time counted = duration;
      if (other != from && shares_[other].priority == shares_[from].priority) {
        const Time earned = duration * shares_[other].weight / shares_[from].weight;
        allowed_[from][other] = std::min(allowed_[from][other] + earned, (earned + duration) * kMostSaved);
        counted = std::min(duration, allowed_[other][from]);
        allowed_[other][from] -= counted;
      }
      count(static_cast<ClassId>(other), counted);
    }
  }

 private:
  // In packets. It covers the bursts in which classes take turns.
  static constexpr std::int64_t kMostSaved = 32;

  std::span<const ClassShare> shares_;
  // How much more of the second class's time the first will count.
  std::array<std::array<Time, kMaxClasses>, kMaxClasses> allowed_{};
};

}  // namespace weft
