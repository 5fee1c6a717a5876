#include "workload/jobs/kv_cache.h"

#include <fmt/core.h>

#include <map>

#include "core/error.h"
#include "core/exponential.h"
#include "core/text/text.h"
#include "workload/flows/poisson.h"

namespace weft::workload {
namespace {

Bytes cached_of_token(const Model& model) {
  const std::int64_t width =
      model.kv_cache_width ? *model.kv_cache_width : sizes_of(model, 0).keys_and_values;
  return kElement * width * model.layers;
}

std::uint32_t count_prefill_instances(const KvCacheWork& work, std::uint32_t gpus) {
  const std::uint32_t prefill = work.prefill_gpus.value_or(gpus / work.tp / 2 * work.tp);
  if (gpus % work.tp == 0 && prefill % work.tp == 0 && prefill > 0 && prefill < gpus)
    return prefill / work.tp;
  throw SettingError(
      {"prefill_gpus", "tp", "gpus", "on"},
      fmt::format("its {} cannot be split into {} for prefill and the rest for decode, each in whole "
                  "instances of tp = {}",
                  counted(gpus, "GPU"), work.prefill_gpus ? grouped(prefill) : "some", work.tp));
}

}  // namespace

FlowSet kv_cache_flows(const KvCacheWork& work, std::span<const GpuId> gpus, Random random) {
  const auto count = static_cast<std::uint32_t>(gpus.size());
  const std::uint32_t prefill = count_prefill_instances(work, count);
  const double expected = work.requests_per_second * work.duration.in_seconds();
  if (expected * work.tp > kMaxPoissonFlows) {
    throw SettingError({"duration"},
                       fmt::format("it would start about {:.3g} flows, and the limit is {}: shorten it",
                                   expected * work.tp, grouped(kMaxPoissonFlows)));
  }
  FlowSet set;
  std::map<std::pair<GpuId, GpuId>, std::uint32_t> first_between;
  double clock = exponential(random);  // in mean gaps
  while (clock < expected) {
    const std::uint32_t from = random.below(prefill) * work.tp;
    const std::uint32_t to = (prefill + random.below(count / work.tp - prefill)) * work.tp;
    const Bytes cache =
        cached_of_token(work.model) *
        work.prompt_tokens[random.below(static_cast<std::uint32_t>(work.prompt_tokens.size()))];
    for (std::uint32_t member = 0; member < work.tp; ++member) {
      Flow flow{gpus[from + member], gpus[to + member],
                Bytes(divide_up<std::int64_t>(cache.count(), work.tp)),
                work.duration.scaled(clock / expected)};
      const auto [first, is_new] =
          first_between.try_emplace({flow.source, flow.destination}, set.flows.size());
      if (!is_new) flow.shares_connection_of = first->second;
      set.flows.push_back(flow);
    }
    clock += exponential(random);
  }
  if (!set.flows.empty()) return set;
  throw SettingError(
      {"duration"},
      fmt::format("no request arrives, where {:.2g} are expected: lengthen it, or raise requests_per_second",
                  expected));
}

}  // namespace weft::workload
