#include "app/formats/scenario/scenario_reader.h"

#include <algorithm>

#include "app/formats/models/models.h"
#include "app/formats/scenario/assignment.h"
#include "app/formats/scenario/designs.h"
#include "app/formats/scenario/given_fabric.h"
#include "app/formats/scenario/job_hosts.h"
#include "app/formats/scenario/job_names.h"
#include "app/formats/scenario/logged_settings.h"
#include "app/formats/settings/sections.h"
#include "app/formats/traces/rank_files.h"
#include "app/formats/traffic/ns3_flows.h"
#include "core/text/quantity_text.h"
#include "core/text/text.h"
#include "network/congestion/controller.h"
#include "sim/assembly/prepare.h"
#include "workload/jobs/job_spec.h"

namespace weft::formats {
namespace {

Value option_value(const std::string& text, std::string_view option) {
  Value value(text);
  value.where = {std::string(option)};
  return value;
}

// Jobs, faults, designs and GPUs are edited in `root`. The other options form a layer of their own, which is
// returned.
Value apply_overrides(Value& root, const Overrides& overrides) {
  Value layer = Value::table();
  if (overrides.workload) {
    root.take("job");
    edit(root, {{"job", "0", "file"}, option_value(*overrides.workload, overrides.workload_option)});
  }
  const auto apply = [&](const Assignment& assignment) {
    const std::string& section = assignment.path.front();
    if (section == "job" || section == "fault" || section == "designs" || section == "gpus") {
      edit(root, assignment);
    } else {
      add_to_layer(layer, assignment);
    }
  };
  for (const std::string& typed : overrides.assignments) apply(read_assignment(typed));
  for (const std::string& typed : overrides.varied) apply(read_assignment(typed, "--vary"));
  if (overrides.design) layer.set("design", option_value(*overrides.design, overrides.design_option));
  if (overrides.topology) {
    add_to_layer(layer, {{"fabric", "file"}, option_value(*overrides.topology, "--topology")});
  }
  return layer;
}

std::vector<Value> take_tables(Value& root, std::string_view key) {
  Value list = root.take(key);
  if (list.kind != Value::Kind::kNull && list.kind != Value::Kind::kList) {
    throw InputError(list.where,
                     fmt::format("{0} is a list: write [[{0}]] in a file, and {0}.0.KEY in --set", key));
  }
  if (list.items.size() > kMaxRecords) {
    throw InputError(list.where, fmt::format("a scenario may have at most {}", counted(kMaxRecords, key)));
  }
  return std::move(list.items);
}

// Checks every design or GPU of the file, even those that this run does not use, so that a mistake shows at
// once.
void check_presets(const Value& designs, std::string_view key,
                   DesignLayers (*layers_of)(const Value&, const Value&)) {
  if (designs.kind == Value::Kind::kNull) return;
  if (designs.kind != Value::Kind::kTable || designs.entries.size() > kMaxRecords) {
    throw InputError(designs.where,
                     fmt::format("expected tables named [{}.NAME], at most {}", key, kMaxRecords));
  }
  for (const auto& [name, table] : designs.entries) {
    if (name != trim(name)) throw InputError(table.where, "a name cannot begin or end with a blank");
    Value named(name);
    named.where = table.where;
    const Value own = layers_of(named, designs).own.back();
    sim::Scenario scratch;
    add_classes_named_in(own, scratch);
    Settings settings = bind_scenario(scratch);
    settings.mention("base");
    settings.read(own);
  }
}

Value chosen_design(const Value& root, const Value& command_line) {
  const Value* given = command_line.find("design");
  if (given == nullptr) given = root.find("design");
  return given != nullptr && given->kind != Value::Kind::kNull ? *given : Value(sim::Scenario().design);
}

// The GPU's settings lie under all others, so its name is needed before they are read. Null if there is none.
Value chosen_gpu(const Value& root, const DesignLayers& design, const Value& command_line) {
  Value chosen;
  const auto look_in = [&](const Value& layer) {
    const Value* cluster = layer.find("cluster");
    if (const Value* gpu = cluster != nullptr ? cluster->find("gpu") : nullptr) chosen = *gpu;
  };
  look_in(root);
  std::ranges::for_each(design.own, look_in);
  look_in(command_line);
  return chosen;
}

void check_job(const workload::JobSpec& job, const Value& table) {
  const Value* on = table.find("on");
  if (on == nullptr || !job.gpus || *job.gpus == job.on.size()) return;
  throw InputError(on->where,
                   fmt::format("on lists {}, but gpus is {}", counted(job.on.size(), "GPU"), *job.gpus));
}

std::shared_ptr<const workload::SizeCdf> sizes_of(const workload::Poisson& pattern, const Value& path,
                                                  Warnings& warnings) {
  auto sizes = std::make_shared<const workload::SizeCdf>(read_sizes(path, warnings));
  if (sizes->points.back().size * pattern.cdf_unit.real() <= kMaxTransfer.real()) return sizes;
  throw InputError(path.where, fmt::format("in units of {}, the largest size is above the limit of {}",
                                           to_text(pattern.cdf_unit), to_text(kMaxTransfer)));
}

void check_file_keys(JobDraft& job, Value table, const std::string& content) {
  Settings applicable("job");
  declare_file(applicable, job);
  table.take("name");
  table.take("start");
  table.take("class");
  check_keys_apply(applicable, table, content);
}

void check_fault(const fabric::FaultSpec& fault, const Value& table) {
  if (const Value* gpu = table.find("gpu"); gpu != nullptr && fault.kind != fabric::FaultKind::kStraggler)
    throw InputError(gpu->where, "only a straggler has gpu: for a GPU's link, write nic_link_of");
  if (fault.kind == fabric::FaultKind::kStraggler && table.find("gpu") == nullptr)
    throw InputError(table.where, "a straggler needs gpu, as it slows no link");
  if (fault.until && *fault.until <= fault.at) {
    throw InputError(table.find("until")->where,
                     fmt::format("until must be later than at, which is {}", to_text(fault.at)));
  }
  if (fault.kind == fabric::FaultKind::kFlap && fault.down_for >= fault.every) {
    throw InputError(table.find("down_for")->where,
                     fmt::format("down_for must be shorter than every, which is {}", to_text(fault.every)));
  }
  if (fault.probability && fault.bit_error_rate) {
    throw InputError(table.find("bit_error_rate")->where, "give probability or bit_error_rate, not both");
  }
  const bool random = fault.kind == fabric::FaultKind::kLoss || fault.kind == fabric::FaultKind::kCorrupt;
  if (random && !fault.probability && !fault.bit_error_rate) {
    throw InputError(table.where, "this fault needs probability or bit_error_rate");
  }
  const auto* links = std::get_if<fabric::LinkClass>(&fault.target);
  if (links != nullptr && links->count && links->fraction) {
    throw InputError(table.find("fraction")->where, "give count or fraction, not both");
  }
}

Location place_of_target(const Value& table) {
  for (const auto& form : fault_record().groups.back()) {
    if (const Value* target = table.find(form.marker.key)) return target->where;
  }
  fail_invariant("a fault has no target");
}

// Defaults that would make nonsense of what the user has set.
void adapt_defaults(sim::Scenario& scenario, const Origins& given) {
  // A design turns marks off because its own controller needs none.
  if (const auto& controller = scenario.transport.congestion_control;
      controller && !given.contains("switching.ecn.enabled")) {
    const congestion::Config needs = congestion::default_config(*controller, scenario.cluster.nic_rate);
    scenario.switching.ecn.enabled |= needs.needs_cnps || needs.ecn.kmax > Bytes();
  }
  // Whoever writes checkpoints very often has a quick way to do so.
  sim::OperationsSettings& operations = scenario.operations;
  if (!given.contains("operations.checkpoint_time"))
    operations.checkpoint_time = std::min(operations.checkpoint_time, operations.checkpoint_every / 100);
}

}  // namespace

LoadedScenario::LoadedScenario(ScenarioTree tree, const Overrides& overrides, Warnings& warnings)
    : file_(tree.root.where) {
  Value root = tree.root.kind == Value::Kind::kNull ? Value::table() : std::move(tree.root);
  const Value command_line = apply_overrides(root, overrides);
  job_tables_ = take_tables(root, "job");
  fault_tables_ = take_tables(root, "fault");
  read_settings(std::move(root), command_line, warnings);
  read_faults();
  read_jobs(warnings);
}

void LoadedScenario::read_settings(Value root, const Value& command_line, Warnings& warnings) {
  const Value designs = root.take("designs");
  const Value gpus = root.take("gpus");
  check_presets(designs, "designs", formats::design_layers);
  check_presets(gpus, "gpus", gpu_layers);
  const Value design = chosen_design(root, command_line);
  design_layers_ = formats::design_layers(design, designs);

  const Value gpu = chosen_gpu(root, design_layers_, command_line);
  const DesignLayers of_gpu = gpu_layers(gpu, gpus);
  add_classes_named_in(root, scenario_);
  for (const Value& layer : of_gpu.own) add_classes_named_in(layer, scenario_);
  for (const Value& layer : design_layers_.own) add_classes_named_in(layer, scenario_);
  add_classes_named_in(command_line, scenario_);
  const Settings settings = bind_scenario(scenario_);
  for (const Value& layer : of_gpu.built_in) settings.read(layer);
  for (const Value& layer : of_gpu.own) settings.read(layer);
  for (const Value& layer : design_layers_.built_in) settings.read(layer);
  settings.read(root, &origins_);
  Origins from_designs;
  for (const Value& layer : design_layers_.own) {
    settings.read(layer, &origins_);
    settings.read(layer, &from_designs);
  }
  settings.read(command_line, &origins_);
  adapt_defaults(scenario_, origins_);
  scenario_.design = lower_case(trim(design.text));
  if (scenario_.gpu) scenario_.gpu = lower_case(trim(gpu.text));

  if (const auto file = origins_.find("fabric.file"); file != origins_.end()) {
    TopologyFile topology = read_topology(file->second, warnings);
    if (std::holds_alternative<Site>(topology)) adopt_servers_of_logs();
    scenario_.given_fabric =
        fabric_of(std::move(topology),
                  origins_.contains("cluster.gpus_per_server") || logged_server_size_.has_value(), scenario_);
    check_against_given_fabric(scenario_, origins_, from_designs, warnings);
  } else if (const auto rebuild = origins_.find("fabric.rebuild");
             rebuild != origins_.end() && scenario_.fabric.rebuild) {
    warn(warnings, rebuild->second.where, "fabric.rebuild does nothing without a topology file");
  }
}

// A site's file says nothing of GPUs, and its links are derived before the jobs are read. So this looks
// ahead.
void LoadedScenario::adopt_servers_of_logs() {
  for (const Value& table : job_tables_) {
    const Value* path = table.find("file");
    if (path == nullptr || scenario_.gpu || origins_.contains("cluster.gpus_per_server")) continue;
    Warnings given_later;
    const auto work = read_work(*path, given_later);
    const auto* file = std::get_if<TraceFile>(&work);
    if (file == nullptr || file->sweeps.empty()) continue;
    const Sweep& sweep = file->sweeps.front();
    if (!sweep.gpus_per_server) continue;
    adopt_logged_gpu(sweep.logged, origins_, scenario_);
    logged_server_size_ = scenario_.cluster.gpus_per_server = *sweep.gpus_per_server;
    return;
  }
}

void LoadedScenario::read_faults() {
  for (const Value& table : fault_tables_) {
    fabric::FaultSpec fault =
        fault_record().read(table, origins_, fmt::format("fault.{}.", scenario_.faults.size()));
    check_fault(fault, table);
    fault.where = place_of_target(table);
    scenario_.faults.push_back(std::move(fault));
  }
}

void LoadedScenario::add_traffic(workload::JobSpec& job, Traffic traffic) {
  if (const auto* list = scenario_.given<topology::LinkList>(); list != nullptr && traffic.names_nodes) {
    traffic.flows = std::make_shared<const workload::FlowSet>(on_gpus_of(*list, *traffic.flows));
  }
  job.work = workload::ListedFlows{std::move(traffic.flows)};
  scenario_.faults.insert(scenario_.faults.end(), traffic.faults.begin(), traffic.faults.end());
}

// The NICs of a GOAL rank are those of one server, of which it may use only the first.
void LoadedScenario::give_each_rank_a_server(workload::JobSpec& job, std::uint32_t nics, std::uint32_t gpus) {
  std::uint32_t& each = scenario_.cluster.gpus_per_server;
  if (!scenario_.gpu && !scenario_.given_fabric && !origins_.contains("cluster.gpus_per_server")) each = nics;
  if (nics >= each || !job.on.empty()) return;
  for (std::uint32_t gpu = 0; gpu < gpus; ++gpu) job.on.push_back(GpuId{gpu / nics * each + gpu % nics});
}

void LoadedScenario::read_job_file(JobDraft& job, const Value& table, Warnings& warnings) {
  using Content = FileJobSettings::Content;
  auto work = read_work(*table.find("file"), warnings);
  const auto* file = std::get_if<TraceFile>(&work);
  if (file == nullptr) {
    job.for_file.content = Content::kFlows;
    check_file_keys(job, table, "a file of flows");
    add_traffic(job.spec, std::get<Traffic>(std::move(work)));
    return;
  }
  job.for_file.content = file->trace ? Content::kTrace : Content::kSweeps;
  check_file_keys(job, table, file->trace ? "a trace" : "a size sweep");
  const Sweep* sweep = make_trace_job(*file, job.for_file, table, job.spec, warnings);
  if (sweep == nullptr) {
    if (const auto nics = file->trace->gpus_per_server(); nics && job_tables_.size() == 1)
      give_each_rank_a_server(job.spec, *nics, job.spec.gpus.value());
    return;
  }
  adopt_logged_run(sweep->logged, origins_, table, scenario_, job.spec, {file->path}, warnings);
  const std::optional<std::uint32_t> server = sweep->gpus_per_server;
  if (origins_.contains("cluster.gpus_per_server") || scenario_.given<topology::LinkList>() != nullptr)
    return;
  if (server) {
    if (logged_server_size_.value_or(*server) != *server) {
      throw InputError({file->path},
                       fmt::format("its servers have {}, and those of an earlier job's log {}: set "
                                   "cluster.gpus_per_server",
                                   counted(*server, "GPU"), *logged_server_size_));
    }
    logged_server_size_ = scenario_.cluster.gpus_per_server = *server;
  } else if (scenario_.cluster.gpus_per_server == 1) {
    warn(warnings, {file->path},
         "the file does not show its servers, so each GPU is one: set cluster.gpus_per_server");
  }
}

void LoadedScenario::read_jobs(Warnings& warnings) {
  for (const Value& table : job_tables_) {
    if (const Value* dp = table.find("dp"))
      throw InputError(dp->where, "dp follows from the other keys, as gpus / (tp x cp x pp): leave it out");
    JobDraft job = job_record().read(table, origins_, fmt::format("job.{}.", scenario_.jobs.size()));
    put_on_hosts(job.spec, job.hosts, table, scenario_, warnings);
    check_job(job.spec, table);
    if (!job.file.empty()) read_job_file(job, table, warnings);
    drafts_.push_back({{}, job.file, job.for_file, job.hosts, job.hostfile});
    if (auto* poisson = std::get_if<workload::Poisson>(&job.spec.work)) {
      poisson->sizes = sizes_of(*poisson, *table.find("cdf"), warnings);
    }
    scenario_.jobs.push_back(std::move(job.spec));
  }
  name_jobs(scenario_.jobs, job_tables_);
}

Location LoadedScenario::locate(const std::vector<std::string>& keys) const {
  for (const std::string& key : keys) {
    if (const auto found = origins_.find(key); found != origins_.end()) return found->second.where;
  }
  // None was set, so point at the job or fault that they belong to.
  for (const std::string& key : keys) {
    for (const auto& [noun, tables] : {std::pair{"job", &job_tables_}, std::pair{"fault", &fault_tables_}}) {
      for (std::size_t i = 0; i < tables->size(); ++i) {
        if ((key + '.').starts_with(fmt::format("{}.{}.", noun, i))) return (*tables)[i].where;
      }
    }
  }
  return file_;
}

sim::Setup LoadedScenario::prepare() const {
  if (scenario_.jobs.empty())
    throw InputError(file_, "there is no work: add a [[job]], or give --workload FILE");
  return prepare_locating_errors(scenario_);
}

sim::Setup LoadedScenario::prepare_fabric() const {
  sim::Scenario bare = scenario_;
  if (!bare.cluster.gpus && !bare.given_fabric) bare.cluster.gpus = workload::gpus_needed(bare.jobs);
  bare.jobs.clear();
  bare.faults.clear();
  return prepare_locating_errors(std::move(bare));
}

std::vector<std::string> LoadedScenario::input_files() const {
  std::vector<std::string> files;
  for (const auto& [key, path] : origins_) {
    const Value& model = path.kind == Value::Kind::kTable ? path.at("base") : path;
    if ((key.ends_with(".model") || key.ends_with(".serves")) && names_model_file(model))
      files.push_back(resolve(model));
    if (key.ends_with(".hostfile")) files.push_back(resolve(path));
    if (!key.ends_with(".file") && !key.ends_with(".cdf") && !key.ends_with(".groups")) continue;
    std::ranges::move(files_numbered_like(resolve(path)), std::back_inserter(files));
  }
  return files;
}

std::set<std::string> LoadedScenario::files_read() const {
  std::set<std::string> files{file_.file};
  for (std::string& file : input_files()) files.insert(std::move(file));
  return files;
}

sim::Setup LoadedScenario::prepare_locating_errors(sim::Scenario scenario) const {
  try {
    return sim::prepare(std::move(scenario));
  } catch (const SettingError& error) {
    throw located(error);
  }
}

Value LoadedScenario::settings_in_force(const sim::Scenario& prepared) const {
  sim::Scenario bound = prepared;
  Value settings = bind_scenario(bound).write();
  Value jobs = Value::list();
  for (std::size_t i = 0; i < job_tables_.size(); ++i) {
    JobDraft job = drafts_[i];
    job.spec = prepared.jobs.at(i);
    if (const workload::Tuning* tuning = tuning_of(job.spec)) job.for_file.tuning = *tuning;
    if (const auto* traced = std::get_if<workload::TraceWork>(&job.spec.work))
      job.for_file.replay = traced->replay;
    jobs.items.push_back(job_record().write(job_tables_[i], std::move(job)));
  }
  settings.set("job", std::move(jobs));
  // Faults that a job's file brought come after these, and are reported as part of that file.
  Value faults = Value::list();
  for (std::size_t i = 0; i < fault_tables_.size(); ++i) {
    faults.items.push_back(fault_record().write(fault_tables_[i], prepared.faults.at(i)));
  }
  settings.set("fault", std::move(faults));
  return settings;
}

}  // namespace weft::formats
