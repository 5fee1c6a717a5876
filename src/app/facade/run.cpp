// facade::run
#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "app/facade/capture_output.h"
#include "app/facade/facade.h"
#include "app/facade/input.h"
#include "app/facade/memory.h"
#include "app/formats/scenario/unused_settings.h"
#include "app/report/html/page.h"
#include "app/report/output/output_files.h"
#include "app/report/run/perfetto_trace.h"
#include "app/report/run/result_tree.h"
#include "app/report/run/summary.h"
#include "app/report/sampling_advice.h"
#include "core/text/number_text.h"
#include "core/text/text.h"
#include "sim/study/estimate.h"
#include "workload/jobs/workload.h"

namespace weft::facade {
namespace {

// What RunReport::write_files needs after the call has returned. Each member refers to those before it.
struct RunState {
  sim::Setup setup;
  report::RunRecord record;
  std::vector<report::OutputFile> files;
  std::optional<CaptureOutput> capture;
};

std::vector<report::OutputFile> output_files(const RunOptions& options, const sim::Setup& setup,
                                             const report::RunRecord& run,
                                             const std::set<std::string>& inputs) {
  std::vector<report::OutputFile> files;
  if (options.out) {
    files = report::files_in(*options.out, run);
    files.push_back({std::filesystem::path(*options.out) / report::kPageName,
                     [&](std::ostream& out) { out << report::html_page(setup, run); }});
    // A file that an earlier run left is rewritten even if unwanted, so that it cannot pass for this run's.
    const auto add_if = [&](bool is_wanted, const report::OutputFile& file) {
      std::error_code unreadable;
      if (is_wanted || std::filesystem::exists(file.path, unreadable)) files.push_back(file);
    };
    add_if(!options.watches.empty(), report::watch_file(*options.out, run));
    add_if(setup.scenario.fidelity != sim::Fidelity::kPacket, report::throughput_file(*options.out, run));
  }
  if (options.json) files.push_back(report::json_file(*options.json, run));
  if (options.trace)
    files.push_back(
        {*options.trace, [&](std::ostream& out) { report::write_perfetto_trace(out, run.result); }});
  for (const report::OutputFile& file : files) report::refuse_if_input(file.path, inputs);
  if (options.pcap) report::refuse_if_input(*options.pcap, inputs);
  report::check_writable(files);
  return files;
}

std::vector<sim::Watch> find_watches(const sim::Setup& setup, const RunOptions& options) {
  std::vector<sim::Watch> watches;
  for (const std::string& text : options.watches) {
    try {
      watches.push_back(sim::find_watch(setup, text));
    } catch (const InputError& error) {
      throw InputError({"--watch " + printable(text)}, error.what());
    }
  }
  return watches;
}

// Every rank needs the tap, to record the packets on its own links, but only rank 0 writes the capture.
std::optional<sim::Tap> tap_of(const sim::Setup& setup, const RunOptions& options,
                               const std::optional<CaptureOutput>& capture) {
  if (capture) return capture->tap();
  if (!options.pcap) return std::nullopt;
  sim::Tap tap = find_tap(setup, options);
  tap.on_packet = [](const sim::TappedPacket& /*seen*/) {};
  return tap;
}

void check_fidelity(const sim::Setup& setup, const RunOptions& options) {
  if (setup.scenario.fidelity == sim::Fidelity::kPacket) return;
  if (!options.pcap && options.watches.empty()) return;
  throw InputError({options.pcap ? "--pcap" : "--watch"},
                   "a composed run has no packets of its own to show: add --set fidelity=packet");
}

// "0,8,16-23".
std::vector<workload::Rank> read_ranks(std::string_view list) {
  constexpr std::size_t kMostRanks = 1024;
  std::vector<workload::Rank> ranks;
  for (const std::string_view part : split(list, ',')) {
    const std::vector<std::string_view> ends = split(part, '-');
    const auto first = to_number<std::uint32_t>(trim(ends.front()), 0, topology::kMaxGpus);
    const auto last = to_number<std::uint32_t>(trim(ends.back()), first.value_or(0), topology::kMaxGpus);
    if (ends.size() > 2 || !first || !last)
      throw InputError({"--trace-ranks"},
                       fmt::format("expected ranks such as 0,8,16-23, found {}", in_quotes(part)));
    if (ranks.size() + (*last - *first) >= kMostRanks)
      throw InputError({"--trace-ranks"},
                       fmt::format("a trace may have at most {} ranks", grouped(kMostRanks)));
    for (std::uint32_t rank = *first; rank <= *last; ++rank) ranks.push_back(workload::Rank{rank});
  }
  return ranks;
}

void check_trace(const sim::Setup& setup, const std::vector<workload::Rank>& ranks) {
  std::uint32_t most = 0;
  for (std::uint32_t job = 0; job < setup.workload->job_count(); ++job) {
    if (const workload::Layout* layout = setup.workload->job(JobId{job}).layout())
      most = std::max(most, layout->plan().ranks());
  }
  if (most == 0)
    throw InputError({"--trace"}, "no job has ranks: that takes a model, a collective or a trace");
  if (!ranks.empty() && index_of(std::ranges::max(ranks)) >= most) {
    throw InputError({"--trace-ranks"}, fmt::format("there is no rank {}: the largest job has ranks 0 to {}",
                                                    index_of(std::ranges::max(ranks)), most - 1));
  }
}

std::vector<std::string> unfinished_studies(const report::RunRecord& record) {
  std::vector<std::string> sentences;
  for (std::size_t job = 0; job < record.studies.size(); ++job) {
    for (const std::string& why : record.studies[job].unfinished)
      sentences.push_back(
          fmt::format("job {} did not finish {}", in_quotes(record.result.jobs[job].name), why));
  }
  return sentences;
}

// Everything up to the simulation: reads the input, and checks the memory and the output files.
std::shared_ptr<RunState> prepare_run(const RunOptions& options, const Caller& caller, bool will_run) {
  std::optional<formats::LoadedScenario> loaded;
  with_warnings(caller,
                [&](formats::Warnings& warnings) { loaded.emplace(load(options.scenario, warnings)); });
  require_agreement(caller, loaded->input_files(), options.scenario.file);
  const MemoryRoom room = memory_room(options.memory_limit, *caller.team);
  refuse_unless_it_fits(sim::estimate_connections(loaded->scenario()), caller.team->size(), room);
  auto state = std::make_shared<RunState>();
  const auto traced = options.trace_ranks ? read_ranks(*options.trace_ranks) : std::vector<workload::Rank>();
  if (options.trace) loaded->trace(traced);
  state->setup = loaded->prepare();
  const sim::Setup& setup = state->setup;
  if (options.trace) check_trace(setup, traced);
  with_warnings(caller, [&](formats::Warnings& warnings) {
    formats::warn_of_unused(loaded->origins(), setup.scenario, warnings);
    warnings.insert(warnings.end(), setup.warnings.begin(), setup.warnings.end());
  });
  check_fidelity(setup, options);
  if (const auto advice = report::sampling_advice(setup); advice && caller.on_warnings)
    caller.on_warnings({*advice});
  try {
    refuse_unless_it_fits(study::estimate_answer(setup), caller.team->size(), room);
  } catch (const InputError& error) {
    // A scenario is often checked on a smaller machine than will run it.
    if (will_run || options.memory_limit) throw;
    if (caller.on_warnings)
      caller.on_warnings({fmt::format("on this machine a run is refused: {}", error.what())});
  }
  state->record = report::record_of(setup, loaded->settings_in_force(setup.scenario));
  if (caller.team->member() != 0) return state;
  state->files = output_files(options, setup, state->record, loaded->files_read());
  if (options.pcap) state->capture.emplace(setup, options);
  return state;
}

}  // namespace

sim::Setup check(const RunOptions& options, const Caller& caller) {
  return prepare_run(options, caller, false)->setup;
}

RunReport run(const RunOptions& options, const Caller& caller) {
  const std::shared_ptr<RunState> state = prepare_run(options, caller, true);
  const sim::Setup& setup = state->setup;
  report::RunRecord& record = state->record;
  const sim::RunOptions for_studies{
      .threads = options.threads, .team = caller.team, .interrupt = caller.interrupt};
  sim::RunOptions for_scenario = for_studies;
  for_scenario.on_progress = caller.on_progress;
  for_scenario.list_links = options.out && caller.team->member() == 0;
  for_scenario.tap = tap_of(setup, options, state->capture);
  for_scenario.watches = find_watches(setup, options);

  if (caller.on_start) caller.on_start();
  const double cores = study::cores_used(setup, for_scenario);
  if (caller.on_estimate) caller.on_estimate(study::estimate_answer(setup).cpu_seconds / cores);
  study::Answer answer = study::answer(setup, for_scenario);
  if (caller.on_simulated) caller.on_simulated(answer.packets_simulated);
  if (caller.on_estimate) caller.on_estimate(study::seconds_for_studies(setup) / cores);
  record.take(std::move(answer));
  record.studies = study::study_jobs(setup, record.result, for_studies);

  const auto write_files = [state] {
    report::write_files(state->files);
    if (state->capture) state->capture->commit();
  };
  const bool finished = record.result.status == sim::Status::kFinished;
  return {{report::result_tree(record), report::summary(record), write_files},
          finished ? std::nullopt : std::optional(record.result.diagnosis),
          unfinished_studies(record)};
}

}  // namespace weft::facade
