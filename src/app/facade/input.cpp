#include "app/facade/input.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "core/random.h"

namespace weft::facade {
namespace {

// A pipe has been read already, and counts as empty.
std::uint64_t digest_file(std::uint64_t so_far, const std::string& path) {
  std::error_code unreadable;
  if (!std::filesystem::is_regular_file(path, unreadable)) return so_far;
  std::string block(std::size_t{1} << 16, 0);
  for (std::ifstream file(path, std::ios::binary); file;) {
    file.read(block.data(), std::ssize(block));
    const std::string_view filled(block.data(), static_cast<std::size_t>(file.gcount()));
    so_far = mix(so_far, std::hash<std::string_view>()(filled));
  }
  return so_far;
}

}  // namespace

formats::ScenarioTree read_tree(const Source& source, formats::Warnings& warnings) {
  return source.file ? formats::read_scenario_tree(*source.file, warnings)
                     : formats::ScenarioTree{source.tree};
}

formats::LoadedScenario load(const Source& source, formats::Warnings& warnings) {
  return {read_tree(source, warnings), source.overrides, warnings};
}

void with_warnings(const Caller& caller, const std::function<void(formats::Warnings&)>& stage) {
  formats::Warnings warnings;
  const auto pass_on = [&] {
    if (caller.on_warnings && !warnings.empty()) caller.on_warnings(warnings);
  };
  try {
    stage(warnings);
  } catch (...) {
    pass_on();
    throw;
  }
  pass_on();
}

void require_agreement(const Caller& caller, std::vector<std::string> files,
                       const std::optional<std::string>& scenario) {
  if (caller.team->size() == 1) return;
  if (scenario) files.push_back(*scenario);
  std::uint64_t mine = std::hash<std::string>()(caller.arguments);
  for (const std::string& file : files) mine = digest_file(mine, file);
  const std::vector<std::uint64_t> all = caller.team->gather(mine);
  if (std::ranges::count(all, mine) != std::ssize(all))
    throw InputError("the MPI ranks were given different arguments, or see different input files");
}

}  // namespace weft::facade
