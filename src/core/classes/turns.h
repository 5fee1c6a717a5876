// Whose turn it is among classes of traffic: a higher priority goes first, and classes of equal priority
// share by weight, in deficit round robin. Ports, grant schedulers and credit pacers all decide this way.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "core/ids.h"

namespace weft {

// One bit for each class.
using ClassMask = std::uint8_t;

constexpr ClassMask class_bit(ClassId id) { return static_cast<ClassMask>(1U << index_of(id)); }

// Calls visit(ClassId), from the lowest number on.
constexpr void for_each_class(ClassMask classes, const auto& visit) {
  for (unsigned left = classes; left != 0; left &= left - 1)
    visit(static_cast<ClassId>(std::countr_zero(left)));
}

struct ClassShare {
  std::uint8_t priority = 0;
  std::uint16_t weight = 1;  // at least 1
};

struct ClassTurn {
  // A class that had the link to itself owes the others nothing for that time.
  void charge(std::int32_t bytes) { deficit = std::max(deficit, 0) - bytes; }

  ClassShare share;
  std::int32_t deficit = 0;  // bytes that it may still send in this round
};

// `turns` holds a ClassTurn for each ClassId, and `ready` is not empty. The answer stays the same until that
// class is charged.
ClassId next_in_turn(auto& turns, ClassMask ready) {
  // The bytes that one round gives a class for each unit of its weight.
  constexpr std::int32_t kQuantum = 1024;
  ClassMask contenders = 0;
  int top_priority = -1;
  for_each_class(ready, [&](ClassId id) {
    const int priority = turns[index_of(id)].share.priority;
    if (priority > top_priority) contenders = 0;
    if (priority >= top_priority) contenders |= class_bit(id);
    top_priority = std::max(top_priority, priority);
  });
  if (std::has_single_bit(contenders)) return static_cast<ClassId>(std::countr_zero(contenders));
  for (;;) {
    for (unsigned left = contenders; left != 0; left &= left - 1) {
      const auto id = static_cast<ClassId>(std::countr_zero(left));
      if (turns[index_of(id)].deficit > 0) return id;
    }
    // Only contenders get a share of a round, so a class saves nothing up while it is idle or held.
    for_each_class(contenders, [&](ClassId id) {
      turns[index_of(id)].deficit += kQuantum * turns[index_of(id)].share.weight;
    });
  }
}

}  // namespace weft
