// The calls that answer a scenario, for the command line and for any other front end. They print nothing and
// handle no signal. Each throws an InputError for bad input, and finds it before it simulates anything.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "app/formats/scenario/scenario_reader.h"
#include "network/wire/dscp.h"
#include "sim/run/run.h"
#include "sim/study/sweep.h"

namespace weft::facade {

inline constexpr unsigned kMaxThreads = 1024;

// A scenario, and the changes to it.
struct Source {
  std::optional<std::string> file;
  Value tree;  // used if there is no file: the same tables and keys, or null for the defaults
  formats::Overrides overrides;

  // Whether nothing is given that could define a job.
  bool empty() const {
    return !file && tree.kind == Value::Kind::kNull && !overrides.workload && overrides.assignments.empty();
  }
};

// The members below are the options of the command of the same name, and errors name them by their flags.

struct RunOptions {
  Source scenario;
  std::optional<unsigned> threads;
  std::optional<Bytes> memory_limit;  // default: what the machine has available
  std::optional<std::string> json;
  std::optional<std::string> out;
  std::optional<std::string> pcap;
  std::optional<std::string> pcap_at;
  std::optional<wire::Dscps> dscps;
  std::vector<std::string> watches;
  std::optional<std::string> trace;
  std::optional<std::string> trace_ranks;
};

// What compare and search share.
struct SweepSource {
  Source scenario;
  std::optional<std::string> designs;  // joined by commas
  std::vector<std::string> variations;
  std::optional<std::string> prices;
  std::optional<unsigned> threads;
  std::optional<Bytes> memory_limit;
  std::optional<std::string> json;
  std::optional<std::string> out;
};

struct CompareOptions : SweepSource {
  std::size_t seeds = 1;
  std::optional<std::string> rank_by;
};

struct SearchOptions : SweepSource {
  std::optional<std::string> within;
  std::optional<std::string> budget;
};

struct PlanOptions {
  Source scenario;
  std::optional<std::string> prices;
  std::optional<std::string> json;
};

struct PlaceOptions {
  std::optional<std::string> file;  // required
  std::optional<std::uint32_t> nodes;
  std::optional<std::string> free;
  std::optional<std::string> like;
};

struct CalibrateOptions {
  Source scenario;  // its overrides are not used
  std::vector<std::string> logs;
  std::optional<unsigned> threads;
};

// What a call needs from the program that makes it. Any callback may be empty.
struct Caller {
  // Every rank of the team makes the same call and gets the whole result. Only rank 0 writes it to files.
  engine::Team* team = &engine::Team::alone();
  // The options as text, in any form. A call is refused if this or an input file differs between ranks.
  std::string arguments;
  // The file that holds Weft's code. A comparison reuses the runs in `out` only while this file is unchanged.
  std::string program = "/proc/self/exe";
  // Once the flag is set, a run ends with the status "interrupted", and a comparison throws.
  const std::atomic<bool>* interrupt = nullptr;

  // Gets the warnings of each stage of reading, also those of a stage that then throws.
  std::function<void(const formats::Warnings&)> on_warnings;
  // The input has been accepted, and simulation begins.
  std::function<void()> on_start;
  // For run(): the wall-clock time expected of the scenario's own run, and after on_simulated of what is
  // left.
  std::function<void(double seconds)> on_estimate;
  // For run(): the progress of the scenario's own run.
  std::function<void(const sim::Progress&)> on_progress;
  std::function<void(std::uint64_t packets)> on_simulated;
  // For search(), before each round of runs.
  std::function<void(sim::Fidelity)> on_search_round;
  // For compare(), and for each round of search(). Any thread may call it, but never two at once.
  std::function<void(const study::SweepProgress&)> on_sweep_progress;
};

struct Report {
  Value tree;        // the command's JSON
  std::string text;  // the command's tables
  // Writes the files that the options name. This is a step of its own so that a full disk does not cost the
  // caller the result. Call it once.
  std::function<void()> write_files;
};

struct RunReport : Report {
  std::optional<std::string> diagnosis;         // why the run did not finish, if it did not
  std::vector<std::string> unfinished_studies;  // a sentence for each further run that did not finish
};

struct CompareReport : Report {
  std::size_t runs_simulated = 0;
  std::size_t runs_reused = 0;  // found in `out`
};

struct SearchReport : CompareReport {
  bool has_choice = false;
};

struct PlaceReport {
  std::vector<std::string> servers;  // in the order of their ranks
  std::string comparison;            // with other orders, as a table
};

formats::LoadedScenario load(const Source& source, formats::Warnings& warnings);

// These three refuse a run that is estimated not to fit in memory.
RunReport run(const RunOptions& options, const Caller& caller = {});
CompareReport compare(const CompareOptions& options, const Caller& caller = {});
SearchReport search(const SearchOptions& options, const Caller& caller = {});

// Does all that run() does before it simulates, and so refuses the same input.
sim::Setup check(const RunOptions& options, const Caller& caller = {});

PlaceReport place(const PlaceOptions& options, const Caller& caller = {});

Report plan(const PlanOptions& options, const Caller& caller = {});

// The report's tree and text are the scenario with the fitted costs written in.
Report calibrate(const CalibrateOptions& options, const Caller& caller = {});

}  // namespace weft::facade
