#include "app/report/run/run_record.h"

namespace weft::report {

void RunRecord::take(study::Answer answer) {
  result = std::move(answer.result);
  sampling = std::move(answer.sampling);
  operations = std::move(answer.operations);
}

RunRecord record_of(const sim::Setup& setup, Value settings) {
  return {.design = setup.scenario.design,
          .seed = setup.scenario.seed,
          .settings = std::move(settings),
          .node_name = [&setup](NodeId node) { return sim::node_name(setup, node); }};
}

std::string_view name_of(sim::Status status) {
  switch (status) {
    case sim::Status::kFinished:
      return "finished";
    case sim::Status::kFailed:
      return "failed";
    case sim::Status::kStalled:
      return "stalled";
    case sim::Status::kTimeLimit:
      return "time-limit";
    case sim::Status::kInterrupted:
      return "interrupted";
  }
  fail_invariant("a status has no name");
}

std::optional<double> slowdown(const sim::JobResult& job, const study::JobStudy& study) {
  if (!job.time || !study.alone || *study.alone == Time()) return std::nullopt;
  return ratio(*job.time, *study.alone);
}

std::optional<double> goodput_gbps(Bytes payload, std::optional<Time> span) {
  if (!span || *span <= Time()) return std::nullopt;
  return payload.real() * 8000 / static_cast<double>(span->in_ps());
}

}  // namespace weft::report
