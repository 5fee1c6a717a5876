// Ways of choosing a packet's path other than MRC's own set of EVs, by name.
//
// A selector belongs to one QP. The QP chooses the plane, and the selector the path within it. It sends no
// probes and retires nothing.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "core/ev.h"
#include "core/random.h"
#include "core/units.h"

namespace weft::mrc {

class PathSelector {
 public:
  PathSelector() = default;
  PathSelector(const PathSelector&) = delete;
  PathSelector& operator=(const PathSelector&) = delete;
  virtual ~PathSelector() = default;

  virtual Ev pick(Time now, std::uint32_t plane) = 0;
  // A SACK tells that a packet on this EV has arrived.
  virtual void on_delivery(Ev /*ev*/, bool /*marked*/) {}
  // A packet has gone missing without a trim.
  virtual void on_loss(Time /*now*/) {}
};

// The EVs that a QP may use: in each plane, `count` path numbers from a random one on.
class RandomEvs {
 public:
  RandomEvs(std::uint32_t planes, std::uint32_t count, std::uint64_t random_key)
      : random_(random_key),
        planes_(planes),
        count_(count),
        first_(random_.below(Ev::kMaxPaths - count + 1)) {}

  std::uint32_t planes() const { return planes_; }
  Ev draw(std::uint32_t plane) { return {plane, first_ + random_.below(count_)}; }

 private:
  Random random_;
  std::uint32_t planes_;
  std::uint32_t count_;
  std::uint32_t first_;
};

using SelectorMaker = std::unique_ptr<PathSelector>(RandomEvs evs);

struct SelectorType {
  std::string_view name;  // as transport.path_selection takes it
  SelectorMaker* make;    // null for the EV set
  bool avoids_faults = false;
  bool needs_every_ack = false;
};

inline constexpr std::string_view kEvSet = "ev-set";

std::span<const SelectorType> selector_types();
// `name` is that of one of them.
const SelectorType& selector_type(std::string_view name);

}  // namespace weft::mrc
