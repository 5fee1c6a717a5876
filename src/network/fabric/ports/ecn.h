// Random early marking: never up to kmin, rising to pmax at kmax, and always beyond.
#pragma once

#include <cstdint>

#include "core/random.h"
#include "core/units.h"

namespace weft::fabric {

struct EcnRule {
  std::uint32_t kmin = ~std::uint32_t{0};  // by default nothing is marked
  std::uint32_t kmax = ~std::uint32_t{0};
  double pmax = 1;
  bool on_arrival = false;  // a packet is judged as it joins the queue, not as it leaves

  // The draw depends on the port and the instant alone, and so not on the order in which ports are served.
  bool marks(std::uint32_t queued, std::uint64_t port_key, Time now) const {
    if (queued <= kmin) return false;
    if (queued > kmax) return true;
    const double draw = bits_to_unit(mix(port_key, static_cast<std::uint64_t>(now.in_ps())));
    return draw * (kmax - kmin) < pmax * (queued - kmin);
  }
};

}  // namespace weft::fabric
