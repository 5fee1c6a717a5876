// What a comparison comes to, in sentences.
#pragma once

#include <string>
#include <vector>

#include "app/report/compare/comparison.h"

namespace weft::report {

struct Verdict {
  std::vector<std::string> findings;
  std::vector<std::string> not_modelled;  // what could change them, given these jobs, designs and faults
  std::vector<std::string> notes;         // the runs' own, and how to read the figures
};

Verdict verdict_on(const Comparison& comparison);

std::string lines_of(const std::vector<std::string>& sentences, std::string_view prefix);
// All but the findings.
std::string closing_text(const Verdict& verdict);

}  // namespace weft::report
