// The declaration of the command line as plain values, and the files that are made from it.
#pragma once

#include <string>
#include <vector>

namespace weft::cli {

struct Usage {
  struct Argument {
    std::string name;         // "--out", or "SCENARIO" for an operand
    std::string placeholder;  // "DIR"; empty for an operand, and for an option without a value
    std::string help;
    bool is_required = false;
    bool repeats = false;
  };

  std::string name;
  std::string summary;
  std::string footer;  // its indented lines are examples
  std::vector<Argument> operands;
  std::vector<Argument> options;
  std::vector<Usage> commands;
};

std::string man_page(const Usage& program);
std::string bash_completion(const Usage& program);

}  // namespace weft::cli
