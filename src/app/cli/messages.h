// Errors and warnings, on standard error.
#pragma once

#include <string_view>

#include "app/formats/text/warnings.h"

namespace weft::cli {

void print_error(std::string_view text) noexcept;
void print_warning(std::string_view text) noexcept;
// Prints the first few, and counts the rest.
void print_warnings(const formats::Warnings& warnings) noexcept;

// Says where the report is in `folder`. `stray` is a file that only the other command writes, and draws a
// warning if it is there.
void print_report_path(std::string_view folder, std::string_view stray);

// Prints what it has collected when it goes out of scope, so that warnings also precede an error.
class WarningPrinter {
 public:
  WarningPrinter() = default;
  WarningPrinter(const WarningPrinter&) = delete;
  WarningPrinter& operator=(const WarningPrinter&) = delete;
  ~WarningPrinter() { print_warnings(warnings_); }

  formats::Warnings& warnings() { return warnings_; }

 private:
  formats::Warnings warnings_;
};

}  // namespace weft::cli
