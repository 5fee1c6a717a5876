// The commands, each in a file of its own, and their options as plain values.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/cli/usage/usage.h"
#include "app/formats/scenario/scenario_reader.h"
#include "network/wire/dscp.h"

namespace weft::cli {

enum class ExitStatus : std::uint8_t { kDone = 0, kUnfinished = 1, kBadInput = 2 };

struct RunCommand {
  std::optional<std::string> scenario;
  formats::Overrides overrides;
  std::optional<unsigned> threads;
  std::optional<Bytes> memory_limit;
  std::optional<std::string> json;  // "-" is standard output
  std::optional<std::string> out;
  std::optional<std::string> pcap;
  std::optional<std::string> pcap_at;
  std::optional<wire::Dscps> dscps;
  std::vector<std::string> watches;
};

struct CompareCommand {
  std::optional<std::string> scenario;
  formats::Overrides overrides;
  std::optional<std::string> designs;  // joined by commas
  std::size_t seeds = 1;
  std::vector<std::string> variations;
  std::optional<std::string> rank_by;
  std::optional<std::string> prices;
  std::optional<unsigned> threads;
  std::optional<Bytes> memory_limit;
  std::optional<std::string> json;
  std::optional<std::string> out;
};

struct PlanCommand {
  std::optional<std::string> scenario;
  formats::Overrides overrides;
  std::optional<std::string> prices;
  std::optional<std::string> json;
};

struct RoutesCommand {
  std::optional<std::string> scenario;  // required
  formats::Overrides overrides;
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
  std::optional<std::string> scenario;  // required
  formats::Overrides overrides;
  std::vector<std::string> on;  // a host, its command, the next host and so on
  std::optional<std::string> json;
};

struct CheckCommand {
  std::vector<std::string> files;
  formats::Overrides overrides;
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
ExitStatus execute(const PlanCommand& command);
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
