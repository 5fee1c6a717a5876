#include "app/formats/traces/trace_job.h"

#include <fmt/core.h>

#include "app/formats/input_file.h"
#include "core/text/quantity_text.h"
#include "core/text/text.h"

namespace weft::formats {
namespace {

const Sweep& chosen_sweep(const TraceFile& file, FileJobSettings& settings, const Value& table,
                          Warnings& warnings) {
  const std::size_t count = file.sweeps.size();
  if (!settings.sweep && count > 1) {
    warn(
        warnings, {file.path},
        fmt::format("the first of {} sweeps is run; `weft check` lists them, and the job's `sweep` picks one",
                    count));
  }
  settings.sweep = settings.sweep.value_or(0);
  if (*settings.sweep < count) return file.sweeps[*settings.sweep];
  throw InputError(table.find("sweep")->where,
                   fmt::format("{} has {}, numbered from 0", file.path, counted(count, "sweep")));
}

workload::CollectiveWork work_of(const Sweep& sweep, const Location& where, FileJobSettings& settings,
                                 const Value& table) {
  if (!settings.test) settings.test = sweep.kind;
  if (!settings.test && !sweep.test.empty()) throw InputError(where, sweep.test + " cannot be simulated");
  if (!settings.test) {
    throw InputError(where,
                     "the log does not name its collective, and its rows fit several: set the job's test, "
                     "as in --set job.0.test=all-gather");
  }
  workload::CollectiveWork work{.iterations = settings.iterations, .tuning = settings.tuning};
  for (const workload::SweepPoint& point : sweep.points) {
    if (point.size <= settings.max_size.value_or(point.size)) work.listed.push_back(point);
  }
  if (work.listed.empty()) {
    throw InputError(table.find("max_size")->where, fmt::format("the smallest size in {} is {}", where.file,
                                                                to_text(sweep.points.front().size)));
  }
  work.collective = {*settings.test, work.listed.back().size};
  return work;
}

void warn_of_idle_keys(const workload::Trace::Uses& uses, const Value& table, Warnings& warnings) {
  const auto check = [&](std::string_view key, bool used, std::string_view lacking) {
    if (const Value* given = table.find(key); given != nullptr && !used) {
      warn(warnings, given->where, fmt::format("{} is ignored, because the trace has no {}", key, lacking));
    }
  };
  check("eager_limit", uses.eager_limit, "GOAL sends");
  check("gpu_tflops", uses.gpu_tflops, "compute that is given as a number of operations");
  check("groups", uses.groups, "Chakra collectives");
  check("dimensions", uses.dimensions, "collectives along dimensions");
}

}  // namespace

const Sweep* make_trace_job(const TraceFile& file, FileJobSettings& settings, const Value& table,
                            workload::JobSpec& job, Warnings& warnings) {
  if (!job.on.empty()) job.gpus = static_cast<std::uint32_t>(job.on.size());
  if (file.trace) {
    const workload::Trace::Uses uses = file.trace->uses();
    warn_of_idle_keys(uses, table, warnings);
    if (uses.groups && !settings.groups.empty())
      settings.replay.groups = read_groups(*table.find("groups"), warnings);
    job.work = workload::TraceWork{file.trace, settings.replay, settings.tuning};
    if (!job.gpus) job.gpus = file.trace->ranks();
    if (!job.gpus && uses.groups) {
      throw InputError({file.path},
                       "the trace has collectives and only one rank: the other ranks' files are missing. To "
                       "have every rank do as this one, set the job's gpus");
    }
    return nullptr;
  }
  const Sweep& sweep = chosen_sweep(file, settings, table, warnings);
  const Location where{file.path, sweep.line};
  job.work = work_of(sweep, where, settings, table);
  if (job.gpus && sweep.ranks && job.gpus != sweep.ranks) {
    warn(warnings, where,
         fmt::format("the file is for {} ranks, and the job has {}", *sweep.ranks, *job.gpus));
  }
  if (!job.gpus && !sweep.ranks && sweep.points.front().measured) {
    warn(warnings, where, "the log does not show its number of ranks, so the job takes all free GPUs");
  }
  if (!job.gpus) job.gpus = sweep.ranks;
  return &sweep;
}

}  // namespace weft::formats
