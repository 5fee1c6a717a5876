#include "app/formats/input_file.h"

#include <fmt/core.h>

#include <array>
#include <filesystem>

#include "app/formats/foreign_files.h"
#include "app/formats/format.h"
#include "app/formats/text/line_reader.h"
#include "app/formats/text/names.h"
#include "network/wire/capture_file.h"

namespace weft::formats {
namespace {

// `Kinds` are the contents that a Wanted can be made from.
template <class Wanted, class... Kinds>
Wanted read_as(std::string_view wanted, const std::string& path, const Location& named_at,
               Warnings& warnings) {
  Input input = read_input(path, named_at, warnings);
  std::optional<Wanted> found;
  std::visit(
      [&]<class Content>(Content& content) {
        if constexpr ((std::is_same_v<Content, Wanted> || ... || std::is_same_v<Content, Kinds>)) {
          found = std::move(content);
        }
      },
      input.content);
  if (found) return std::move(*found);
  constexpr std::array kPlaces{"give it without an option",
                               "give it as --topology or fabric.file",
                               "give it as --topology or fabric.file",
                               "give it as --workload or a job's file",
                               "give it as the cdf of a job with pattern = \"poisson\"",
                               "give it as --workload or a job's file",
                               "give it as the groups of a job with a Chakra trace",
                               "give it as a job's model",
                               "give it as --topology or fabric.file"};
  static_assert(kPlaces.size() == std::variant_size_v<Input::Content>);
  throw InputError(named_at, fmt::format("expected {}, but {} is {}: {}", wanted, path, input.format,
                                         kPlaces[input.content.index()]));
}

}  // namespace

std::string resolve(const Value& path) {
  if (path.where.line == 0) return path.text;
  return (std::filesystem::path(path.where.file).parent_path() / path.text).string();
}

Input read_input(const std::string& path, const Location& named_at, Warnings& warnings) {
  constexpr std::string_view kChakra = "a Chakra trace";
  std::string bytes = read_bytes(path, named_at);
  if (wire::looks_like_capture(bytes)) {
    throw InputError({path},
                     "this is a packet capture: only `weft decode` and `weft check` read one, without gzip");
  }
  if (auto trace = read_binary_trace(path, bytes, warnings)) return {kChakra, std::move(*trace)};
  const TextFile file = as_text_file(path, std::move(bytes));
  Names known{std::string(kChakra)};
  const auto recognise = [&](const auto& formats) -> const Format* {
    for (const Format* format : formats) {
      if (format->recognises(file)) return format;
      known.emplace_back(format->name);
    }
    return nullptr;
  };
  const Format* format = recognise(kFormats);
  if (format == nullptr) {
    refuse_if_foreign(file);
    format = recognise(kLooseFormats);
  }
  if (format == &kSizeCdf || format == &kScenario || format == nullptr) refuse_if_json_or_xml(file);
  if (format != nullptr) return {format->name, format->read(file, warnings)};
  LineReader lines(file);
  if (!lines.next_line()) throw InputError({path}, "the file is empty, or holds only comments");
  lines.fail(fmt::format("the format is not recognised: expected {}", either(known)));
}

ScenarioTree read_scenario_tree(const std::string& path, Warnings& warnings) {
  return read_as<ScenarioTree>("a scenario", path, {}, warnings);
}

TopologyFile read_topology(const Value& path, Warnings& warnings) {
  return read_as<TopologyFile, topology::ClosShape, topology::LinkList, Site>("a topology", resolve(path),
                                                                              path.where, warnings);
}

Site read_site(const std::string& path, Warnings& warnings) {
  return read_as<Site>("the output of ibnetdiscover or Slurm's topology.conf", path, {}, warnings);
}

std::variant<Traffic, TraceFile> read_work(const Value& path, Warnings& warnings) {
  return read_as<std::variant<Traffic, TraceFile>, Traffic, TraceFile>("traffic", resolve(path), path.where,
                                                                       warnings);
}

workload::GroupTable read_groups(const Value& path, Warnings& warnings) {
  return read_as<workload::GroupTable>("a list of Chakra groups", resolve(path), path.where, warnings);
}

workload::SizeCdf read_sizes(const Value& path, Warnings& warnings) {
  return read_as<workload::SizeCdf>("a flow-size CDF", resolve(path), path.where, warnings);
}

}  // namespace weft::formats
