// From an EV to the address that spells its path, with nothing stored for each path.
//
// A path's number is a numeral whose digits are the choices on the way up. Each uSID is a linear function of
// the plane and those digits, so an address is a base, which names the two ends, plus a multiple of each
// step.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/ev.h"
#include "core/ids.h"
#include "core/random.h"
#include "core/usid.h"

namespace weft {

// Shared by all pairs of NICs whose paths climb equally high.
struct PathTemplate {
  struct Digit {
    std::uint32_t radix = 1;
    UsidList step;
  };

  UsidList plane_step;
  std::vector<Digit> digits;  // least significant first
  std::uint64_t paths = 1;    // in one plane: the product of the radices
};

// The paths from one NIC to another. An EV names the same links in both directions.
class PathSet {
 public:
  // EVs number fewer paths than the largest fabrics have, so each pair of NICs counts from its own
  // `first_path`.
  PathSet(const PathTemplate& shape, const UsidList& base, std::uint32_t first_path)
      : base_(base), shape_(&shape), first_path_(first_path) {}

  std::uint64_t paths() const { return shape_->paths; }

  // Path numbers beyond the last one wrap round.
  UsidList address(Ev ev) const {
    UsidList result = base_;
    result.add(shape_->plane_step, ev.plane());
    std::uint32_t rest = first_path_ + ev.path();
    for (const PathTemplate::Digit& digit : shape_->digits) {
      result.add(digit.step, rest % digit.radix);
      rest /= digit.radix;
    }
    return result;
  }

 private:
  UsidList base_;
  const PathTemplate* shape_;
  std::uint32_t first_path_;
};

// The path from which two NICs count their EVs. Both get the same answer, so an EV means the same to both.
inline std::uint32_t first_path_between(GpuId a, GpuId b, std::uint64_t paths) {
  if (paths <= Ev::kMaxPaths) return 0;
  const std::uint64_t pair = mix(index_of(std::min(a, b)), index_of(std::max(a, b)));
  return bits_below(pair, static_cast<std::uint32_t>(std::min<std::uint64_t>(paths, 1U << 31)));
}

}  // namespace weft
