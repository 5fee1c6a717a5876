// weft routes
#include <fmt/core.h>

#include <filesystem>
#include <iostream>

#include "app/cli/commands/commands.h"
#include "app/cli/messages.h"
#include "app/formats/scenario/unused_settings.h"
#include "app/formats/text/names.h"
#include "app/report/output/draft.h"
#include "app/report/output/output_files.h"
#include "app/report/routes/switch_config.h"
#include "core/text/text.h"
#include "sim/assembly/prepare.h"

namespace weft::cli {
namespace {

constexpr const char* kAddressFile = "addresses.csv";

// Empty for the address plan alone.
std::optional<report::ConfigFormat> format_named(const std::string& name) {
  if (name == "linux") return report::ConfigFormat::kLinux;
  if (name == "frr") return report::ConfigFormat::kFrr;
  if (name == "sonic") return report::ConfigFormat::kSonic;
  if (name == "addresses") return std::nullopt;
  throw InputError({"--format"},
                   formats::unknown_name("format", name, {"linux", "frr", "sonic", "addresses"}));
}

sim::Setup prepare(const RoutesCommand& command) {
  WarningPrinter printer;
  const formats::LoadedScenario loaded = facade::load(command.scenario, printer.warnings());
  sim::Setup setup = loaded.prepare_fabric();
  formats::warn_of_unused(loaded.origins(), setup.scenario, printer.warnings());
  if (command.out)
    report::refuse_if_input(std::filesystem::path(*command.out) / kAddressFile, loaded.files_read());
  if (setup.scenario.switching.kind != fabric::SwitchingKind::kSrv6 || setup.topology->as_clos() == nullptr) {
    throw InputError({*command.scenario.file},
                     "these switches have no SRv6 tables; that takes a Clos and switching.kind = \"srv6\"");
  }
  return setup;
}

// The NICs and switches, or the one switch that was asked for.
std::vector<NodeId> chosen_nodes(const topology::Topology& topology, const std::optional<std::string>& name) {
  if (!name) {
    std::vector<NodeId> nodes;
    nodes.reserve(topology.nodes());
    for (std::uint32_t node = 0; node < topology.nodes(); ++node) nodes.push_back(NodeId{node});
    return nodes;
  }
  const std::optional<NodeId> node = topology.find(*name);
  if (node && !topology.is_nic(*node)) return {*node};
  throw InputError({"--switch"}, fmt::format("there is no switch {}; they run from {} to {}",
                                             in_quotes(*name), topology.name(NodeId{topology.gpus()}),
                                             topology.name(NodeId{topology.nodes() - 1})));
}

// Files that an earlier, larger fabric left have another address plan, and must not be loaded with the new
// ones.
void warn_of_strays(const std::filesystem::path& folder, report::ConfigFormat format,
                    const topology::Topology& topology) {
  std::uint64_t strays = 0;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
    const std::string name = entry.path().filename().string();
    const std::string_view extension = report::file_extension(format);
    if (!name.starts_with('p') || name.find(".t") == std::string::npos || !name.ends_with(extension))
      continue;
    if (!topology.find(name.substr(0, name.size() - extension.size()))) ++strays;
  }
  if (strays == 0) return;
  print_warning(fmt::format("{} still has {} for switches that this fabric lacks", printable(folder.string()),
                            counted(strays, "file")));
}

}  // namespace

ExitStatus execute(const RoutesCommand& command) {
  const std::optional<report::ConfigFormat> format = format_named(command.format.value_or("linux"));
  const sim::Setup setup = prepare(command);
  const topology::Clos& clos = *setup.topology->as_clos();
  const report::FabricRoutes fabric(clos);
  const std::vector<NodeId> nodes = chosen_nodes(clos, command.only_switch);
  std::vector<NodeId> switches = nodes;
  std::erase_if(switches, [&](NodeId node) { return clos.is_nic(node); });

  if (command.out) {
    const std::filesystem::path folder = *command.out;
    std::vector<report::OutputFile> files{{folder / kAddressFile, [&](std::ostream& out) {
                                             fabric.write_addresses(out, chosen_nodes(clos, std::nullopt));
                                           }}};
    report::check_writable(files);
    for (const NodeId node : format ? switches : std::vector<NodeId>()) {
      files.push_back(
          {folder / (clos.name(node) + std::string(report::file_extension(*format))),
           [&, node](std::ostream& out) { report::write_config(out, *format, fabric.of(node)); }});
    }
    report::write_files(files);
    if (format) warn_of_strays(folder, *format, clos);
  } else if (!format) {
    fabric.write_addresses(std::cout, nodes);
  } else if (command.only_switch) {
    report::write_config(std::cout, *format, fabric.of(switches.front()));
  } else {
    report::write_configs(std::cout, *format, fabric, switches);
  }
  return ExitStatus::kDone;
}

}  // namespace weft::cli
