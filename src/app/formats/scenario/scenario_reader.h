// Makes a scenario from its file, its design and the command line. Later wins: the defaults, the GPU, the
// built-in design, the file, its [designs.NAME], the command line.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "app/formats/input_file.h"
#include "app/formats/scenario/designs.h"
#include "app/formats/settings/sections.h"
#include "core/text/value.h"
#include "sim/scenario/setup.h"

namespace weft::formats {

// What the command line adds to a scenario.
struct Overrides {
  std::optional<std::string> design;
  std::optional<std::string> topology;
  std::optional<std::string> workload;     // replaces the jobs
  std::vector<std::string> assignments;    // each KEY=VALUE
  std::vector<std::string> varied;         // the same from --vary, which wins
  std::string design_option = "--design";  // where the design was named
  std::string workload_option = "--workload";
};

class LoadedScenario {
 public:
  // `tree` is empty where there is no scenario file.
  LoadedScenario(ScenarioTree tree, const Overrides& overrides, Warnings& warnings);

  const sim::Scenario& scenario() const { return scenario_; }

  // Has the run record these ranks of each job, or the usual ones if the list is empty.
  void trace(const std::vector<workload::Rank>& ranks) {
    for (workload::JobSpec& job : scenario_.jobs) job.traced_ranks = ranks;
  }

  // sim::prepare, with its errors at the place where the user set the key.
  sim::Setup prepare() const;
  // The same without the jobs and faults, of which there need be none.
  sim::Setup prepare_fabric() const;
  // The error, at the place where the user set its key.
  InputError located(const SettingError& error) const { return {locate(error.keys()), error.what()}; }

  const DesignLayers& design_layers() const { return design_layers_; }
  const Origins& origins() const { return origins_; }
  // The files that it has read besides the scenario, and any others that may belong to them.
  std::vector<std::string> input_files() const;
  // Those and the scenario, which no output may replace.
  std::set<std::string> files_read() const;

  // Every setting of `prepared`, with its jobs and faults, shaped like a scenario file.
  Value settings_in_force(const sim::Scenario& prepared) const;

 private:
  void read_settings(Value root, const Value& command_line, Warnings& warnings);
  void read_jobs(Warnings& warnings);
  void read_job_file(JobDraft& job, const Value& table, Warnings& warnings);
  void give_each_rank_a_server(workload::JobSpec& job, std::uint32_t nics, std::uint32_t gpus);
  void add_traffic(workload::JobSpec& job, Traffic traffic);
  void adopt_servers_of_logs();
  void read_faults();
  sim::Setup prepare_locating_errors(sim::Scenario scenario) const;
  Location locate(const std::vector<std::string>& keys) const;

  Location file_;
  sim::Scenario scenario_;
  DesignLayers design_layers_;
  Origins origins_;
  std::vector<Value> job_tables_;
  std::vector<JobDraft> drafts_;  // by job, without their specs
  std::vector<Value> fault_tables_;
  std::optional<std::uint32_t> logged_server_size_;
};

}  // namespace weft::formats
