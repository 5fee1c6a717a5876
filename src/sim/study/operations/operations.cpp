#include "sim/study/operations/operations.h"

#include <algorithm>
#include <numeric>

#include "sim/study/operations/history.h"
#include "workload/jobs/workload.h"

namespace weft::study {
namespace {

// Histories with many events vary little, so fewer of them show the spread.
std::uint32_t count_histories(std::span<const FailureClass> classes, Period duration) {
  constexpr double kEventsInAll = 4e6;
  double expected = 1;
  for (const FailureClass& each : classes) expected += expected_events(each, duration);
  return static_cast<std::uint32_t>(std::clamp(kEventsInAll / expected, 20.0, 1000.0));
}

template <class Read>
Operations::Figure figure_over(const std::vector<History>& histories, Read read) {
  std::vector<double> values(histories.size());
  std::ranges::transform(histories, values.begin(), read);
  const double drawn = values.front();
  std::ranges::sort(values);
  const std::size_t tail = values.size() / 20;
  return {drawn, std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size()),
          values[tail], values[values.size() - 1 - tail]};
}

void add_losses(Operations& result, const std::vector<History>& histories, double gpus) {
  const auto count = static_cast<double>(histories.size());
  result.losses.resize(result.classes.size());
  for (const History& history : histories) {
    result.gpu_hours_in_checkpoints += history.seconds_in_checkpoints * gpus / 3600 / count;
    for (std::size_t index = 0; index < result.losses.size(); ++index) {
      result.losses[index].restarts += static_cast<double>(history.classes[index].restarts) / count;
      result.losses[index].gpu_hours += history.classes[index].seconds_lost * gpus / 3600 / count;
    }
  }
  for (std::size_t index = 0; index < result.losses.size(); ++index) {
    result.events.push_back(histories.front().classes[index].events);
    if (!result.classes[index].is_of_network()) continue;
    result.to_network.restarts += result.losses[index].restarts;
    result.to_network.gpu_hours += result.losses[index].gpu_hours;
  }
}

double restarts_in(const History& history) {
  double sum = 0;
  for (const History::OfClass& each : history.classes) sum += static_cast<double>(each.restarts);
  return sum;
}

}  // namespace

Operations simulate_operations(const sim::Setup& setup, JobId job, std::vector<FailureClass> classes,
                               std::optional<double> days_to_train) {
  const sim::OperationsSettings& settings = setup.scenario.operations;
  Operations result{*settings.duration, count_histories(classes, *settings.duration), std::move(classes)};
  const std::uint64_t key = stream_key(setup.scenario.seed, Stream::kOperations, index_of(job));
  result.spare_servers = settings.spare_servers.value_or(usual_spares(result.classes));
  result.gpu_hour_usd = settings.gpu_hour_usd;
  std::vector<History> histories;
  histories.reserve(result.histories);
  for (std::uint32_t number = 0; number < result.histories; ++number)
    histories.push_back(draw_history(result.classes, settings, result.spare_servers, mix(key, number)));

  const auto gpus = static_cast<double>(setup.workload->job(job).gpus().size());
  const double gpu_hours = gpus * result.duration.in_seconds() / 3600;
  add_losses(result, histories, gpus);
  result.availability = figure_over(histories, &History::availability);
  result.restarts = figure_over(histories, restarts_in);
  result.gpu_hours_lost =
      figure_over(histories, [&](const History& each) { return (1 - each.availability) * gpu_hours; });
  result.cost_usd = figure_over(histories, [&](const History& each) {
    return (1 - each.availability) * gpu_hours * settings.gpu_hour_usd;
  });
  if (days_to_train && std::ranges::min(histories, {}, &History::availability).availability > 0)
    result.days_to_train =
        figure_over(histories, [&](const History& each) { return *days_to_train / each.availability; });
  return result;
}

}  // namespace weft::study
