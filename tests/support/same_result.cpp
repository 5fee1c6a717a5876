#include "support/same_result.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <sstream>
#include <tuple>
#include <type_traits>

#include "support/printers.h"

namespace weft::test {
namespace {

// Names the members of a struct, in their order. A structured binding must name them all, so this file does
// not compile while a member is missing from its list.
#define WEFT_FIELDS(Type, ...)                             \
  auto fields_of(const Type& value) {                      \
    const auto& [__VA_ARGS__] = value;                     \
    return std::pair(#__VA_ARGS__, std::tie(__VA_ARGS__)); \
  }

WEFT_FIELDS(sim::Result, status, diagnosis, time, fabric, jobs, counters, scheduling, faults, notes, flows,
            links, timeline, link_summary, bottleneck, watches)
WEFT_FIELDS(sim::FabricSummary, gpus, planes, tiers, switches, links, storage_nodes)
WEFT_FIELDS(sim::JobResult, name, status, start, time, ideal, bytes, flows, finished_flows, fct,
            scale_up_bytes, gpu_time, hang_reason, collective, training, utilization, transfer_time,
            slowest_gpu, timelines, packet_latency, request_latency, slowdown_by_size)
WEFT_FIELDS(sim::Percentiles, p50, p99, p999, max)
WEFT_FIELDS(sim::SizeGroup, largest, flows, p50, p95, p99)
WEFT_FIELDS(sim::SlowestGpu, gpu, compute)
WEFT_FIELDS(workload::RankTimeline, rank, gpu, spans)
WEFT_FIELDS(workload::RankTimeline::Span, name, purpose, start, end, size, pass, micro_batch)
WEFT_FIELDS(sim::CompletionTimes, min, mean, p50, p99, max)
WEFT_FIELDS(sim::CollectiveResult, kind, size, gpus, time, algbw, busbw, measured, choice)
WEFT_FIELDS(workload::Choice, algorithm, protocol, channels, chunk, parts, with_nvls, sharp_slots)
WEFT_FIELDS(sim::TrainingResult, shape, step_time, gpu_time, days_to_train, tflops_per_gpu, mfu)
WEFT_FIELDS(workload::TrainingShape, dp, micro_batches, parameters, step_tokens, step_flops, model_flops,
            tensor_bytes, context_bytes, pipeline_bytes, expert_bytes, gradient_bytes, memory)
WEFT_FIELDS(workload::GpuTime, by_purpose)
WEFT_FIELDS(sim::Utilization, of_time, without_idle)
WEFT_FIELDS(sim::TransferTime, transfers, host, wire, queueing, retransmission)
WEFT_FIELDS(sim::FaultResult, kind, at, until, elements, links, capacity_share, nic_capacity_share,
            packets_lost, connections_touched, recovery)
WEFT_FIELDS(sim::FlowResult, job, source, destination, size, start, received, end, ideal, scale_up)
WEFT_FIELDS(sim::LinkResult, from, to, port, rate, wire_bytes, load, peak_queue, paused, ecn_marks, trims,
            drops)
WEFT_FIELDS(sim::Timeline, step, delivered)
WEFT_FIELDS(sim::LinkSummary, busiest, longest_queue, most_paused, uplink_imbalance)
WEFT_FIELDS(sim::Imbalance, worst, mean, worst_leaf)
WEFT_FIELDS(sim::Bottleneck, cause, sentence)
WEFT_FIELDS(sim::WatchResult, name, is_flow, samples)
WEFT_FIELDS(sim::WatchSample, start, end, sent, load, queue, paused, marks, rate, window)

class Differences {
 public:
  template <class T>
  void compare(const std::string& path, const T& expected, const T& actual) {
    if (count_ >= kMostLines || expected == actual) return;
    if constexpr (requires { fields_of(expected); }) {
      compare_fields(path, expected, actual);
    } else if constexpr (std::is_same_v<T, Counters>) {
      for (const auto& [key, member] : kCounterFields)
        compare(field(path, key), expected.*member, actual.*member);
    } else if constexpr (std::is_same_v<T, fabric::SchedulingStats>) {
      for (const auto& [key, member] : fabric::kSchedulingFields)
        compare(field(path, key), expected.*member, actual.*member);
    } else if constexpr (requires { expected.has_value(); }) {
      compare(path + ".has_value()", expected.has_value(), actual.has_value());
      if (expected && actual) compare(path, *expected, *actual);
    } else if constexpr (std::ranges::range<T> && !std::is_same_v<T, std::string>) {
      compare(path + ".size()", expected.size(), actual.size());
      for (std::size_t index = 0; index < std::min(expected.size(), actual.size()); ++index) {
        compare(fmt::format("{}[{}]", path, index), expected[index], actual[index]);
      }
    } else {
      text_ += fmt::format("\n{}: {}, not {}", path, show(actual), show(expected));
      ++count_;
    }
  }

  const std::string& text() const { return text_; }

 private:
  static constexpr int kMostLines = 10;

  static std::string field(const std::string& path, std::string_view name) {
    return fmt::format("{}.{}", path, name);
  }

  template <class T>
  static std::string show(const T& value) {
    if constexpr (std::is_enum_v<T>) {
      return std::to_string(static_cast<std::int64_t>(value));
    } else {
      return testing::PrintToString(value);
    }
  }

  template <class T>
  void compare_fields(const std::string& path, const T& expected, const T& actual) {
    std::istringstream names(fields_of(expected).first);
    const auto compare_next = [&](const auto& one, const auto& other) {
      std::string name;
      std::getline(names >> std::ws, name, ',');
      compare(field(path, name), one, other);
    };
    std::apply(
        [&](const auto&... ones) {
          std::apply([&](const auto&... others) { (compare_next(ones, others), ...); },
                     fields_of(actual).second);
        },
        fields_of(expected).second);
  }

  std::string text_;
  int count_ = 0;
};

}  // namespace

testing::AssertionResult same_result(const sim::Result& expected, const sim::Result& actual) {
  if (expected == actual) return testing::AssertionSuccess();
  Differences differences;
  differences.compare("result", expected, actual);
  return testing::AssertionFailure() << differences.text() << '\n';
}

}  // namespace weft::test
