// Finds the settings that the user gave and that no design at hand has a use for.
#pragma once

#include <string>
#include <vector>

#include "app/formats/settings/settings.h"
#include "app/formats/text/warnings.h"

namespace weft::formats {

class UnusedSettings {
 public:
  // Call this once for each design. `given` is what the user wrote for it, and `prepared` has its derived
  // settings.
  void add(const Origins& given, const sim::Scenario& prepared);

  // Adds a warning for each setting that none of the designs uses.
  void report(Warnings& warnings) const;

 private:
  struct Given {
    std::string key;
    Location where;
    bool used = false;
    // The condition that it failed, in the design that came closest to using it, and how many it met there.
    std::string_view unmet;
    std::size_t met = 0;
  };

  std::vector<Given> given_;
};

// The same for a single design.
void warn_of_unused(const Origins& given, const sim::Scenario& prepared, Warnings& warnings);

}  // namespace weft::formats
