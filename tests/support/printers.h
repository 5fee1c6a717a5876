// Lets a failed expectation show quantities with their units.
#pragma once

#include <iomanip>
#include <ostream>

#include "core/units.h"

namespace weft {

inline void PrintTo(Time time, std::ostream* out) { *out << std::setprecision(15) << time.in_us() << " us"; }
inline void PrintTo(Bytes size, std::ostream* out) { *out << size.count() << " bytes"; }
inline void PrintTo(Rate rate, std::ostream* out) { *out << rate.in_gbps() << " Gb/s"; }

}  // namespace weft
