// The commands, each in a file of its own, and their options as plain values.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/cli/usage/usage.h"
#include "app/facade/facade.h"
#include "network/wire/dscp.h"

namespace weft::cli {

enum class ExitStatus : std::uint8_t { kDone = 0, kUnfinished = 1, kBadInput = 2 };

// In every command, a `json` of "-" is standard output.
using RunCommand = facade::RunOptions;
using CompareCommand = facade::CompareOptions;
using SearchCommand = facade::SearchOptions;
using PlanCommand = facade::PlanOptions;
using PlaceCommand = facade::PlaceOptions;
using CalibrateCommand = facade::CalibrateOptions;

// The facade takes `json` for the name of a file, and leaves printing to the command.
template <class Options>
Options without_printed_json(Options options) {
  if (options.json == "-") options.json.reset();
  return options;
}

struct RoutesCommand {
  facade::Source scenario;  // its file is required
  std::optional<std::string> format;
  std::optional<std::string> only_switch;
  std::optional<std::string> out;
};

struct DecodeCommand {
  std::optional<std::string> capture;  // required
  std::optional<std::string> json;
  std::optional<std::uint16_t> port;
  std::optional<wire::Dscps> dscps;
};

struct LabCommand {
  facade::Source scenario;       // its file is required
  std::vector<std::string> on;   // a host, its command, the next host and so on
  std::vector<std::string> mpi;  // hosts and a command, or nothing
  std::optional<std::string> json;
};

struct CheckCommand {
  std::vector<std::string> files;
  formats::Overrides overrides;
  std::optional<Bytes> memory_limit;
};

struct DesignsCommand {
  std::optional<std::string> name;
};

struct PerfCommand {
  enum class Action : std::uint8_t { kServe, kWrite, kProbe };

  Action action = Action::kServe;
  std::optional<std::string> host;
  std::optional<std::string> bind;
  std::optional<std::uint16_t> port;
  bool once = false;
  std::optional<Bytes> size;
  std::optional<Time> duration;
  std::optional<std::string> json;
};

struct GenerateCommand {
  enum class Product : std::uint8_t { kManPage, kCompletion, kSchema };

  Product product = Product::kManPage;
  Usage program;
};

// Each may throw an InputError.
ExitStatus execute(const RunCommand& command);
ExitStatus execute(const CompareCommand& command);
ExitStatus execute(const SearchCommand& command);
ExitStatus execute(const PlanCommand& command);
ExitStatus execute(const PlaceCommand& command);
ExitStatus execute(const CalibrateCommand& command);
ExitStatus execute(const RoutesCommand& command);
ExitStatus execute(const DecodeCommand& command);
// Ends with the status of the last command, which may be any.
ExitStatus execute(const LabCommand& command);
ExitStatus execute(const CheckCommand& command);
ExitStatus execute(const DesignsCommand& command);
ExitStatus execute(const PerfCommand& command);
ExitStatus execute(const GenerateCommand& command);

// Parses the command line and executes it.
ExitStatus execute_command_line(int count, const char* const* arguments);

}  // namespace weft::cli
