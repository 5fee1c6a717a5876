#include "app/cli/messages.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "app/report/html/page.h"
#include "core/text/text.h"

namespace weft::cli {
namespace {

constexpr std::size_t kMostWarnings = 20;

// Allocates nothing, since it also reports that memory has run out.
void print(const char* label, std::string_view text) noexcept {
  std::fflush(stdout);
  std::fprintf(stderr, "%s: %.*s\n", label, static_cast<int>(text.size()), text.data());
}

}  // namespace

void print_error(std::string_view text) noexcept { print("error", text); }
void print_warning(std::string_view text) noexcept { print("warning", text); }

void print_warnings(const formats::Warnings& warnings) noexcept {
  const std::size_t shown = std::min(warnings.size(), kMostWarnings);
  for (std::size_t i = 0; i < shown; ++i) print_warning(warnings[i]);
  if (shown < warnings.size()) std::fprintf(stderr, "warning: and %zu more\n", warnings.size() - shown);
}

void print_report_path(std::string_view folder, std::string_view stray) {
  std::error_code unreadable;
  if (std::filesystem::exists(std::filesystem::path(folder) / stray, unreadable)) {
    print_warning(
        fmt::format("{} also has files of an earlier command, such as {}, which are not part of this result",
                    printable(folder), stray));
  }
  fmt::print(stderr, "The report is in {}\n",
             printable((std::filesystem::path(folder) / report::kPageName).string()));
}

}  // namespace weft::cli
