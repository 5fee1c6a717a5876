// [sampling] and [operations].
#include "formats/settings/sections.h"

namespace weft::formats {
namespace {

Type<Period> long_period() {
  constexpr Period kLongest = Period::days(3650);
  const auto read = [=](const Value& value) {
    constexpr std::string_view kExpected = "a period from 1s to 3650d";
    if (value.kind != Value::Kind::kText) reject(value, R"(a period with its unit, such as "30d")");
    const Period period = parse_period(value.text);
    if (period == Period() || period > kLongest) reject(value, kExpected);
    return period;
  };
  return {"a period from 1s to 3650d", read, [](const Period& period) { return Value(to_text(period)); }};
}

}  // namespace

void declare_sampling(Settings& settings, sim::SamplingSettings& sampling) {
  settings.add("sampling.tolerance", sampling.tolerance, fraction(),
               "A phase has settled when a sample twice as long changes its time by no more than this");
  settings.add("sampling.budget", sampling.budget, size(),
               "The payload for each GPU after which no sample is made longer");
  settings.add("sampling.shortest", sampling.shortest, whole(1, 100'000),
               "The round trips that a phase's first sample would take at line rate");
}

void declare_operations(Settings& settings, sim::OperationsSettings& operations) {
  const Type<double> rate = real(0, 10'000);
  const Type<Time> outage = duration(Time::us(1));
  settings
      .add("operations.duration", operations.duration, long_period(),
           "Draws failures over so long, and reports what they cost each job")
      .otherwise("none are drawn");
  settings.add("operations.link_flaps_per_year", operations.link_flaps_per_year, rate,
               "For each link. The default is an estimate");
  settings.add("operations.link_failures_per_year", operations.link_failures_per_year, rate,
               "For each link. The default is an estimate");
  settings.add("operations.switch_failures_per_year", operations.switch_failures_per_year, rate,
               "For each switch. The default is an estimate");
  settings.add("operations.flap_time", operations.flap_time, outage,
               "How long a flap keeps its link down. The default is an estimate");
  settings.add("operations.link_repair_time", operations.link_repair_time, outage,
               "How long a failed link stays down. The default is an estimate");
  settings.add("operations.switch_repair_time", operations.switch_repair_time, outage,
               "How long a failed switch stays down. The default is an estimate");
  settings.add("operations.checkpoint_every", operations.checkpoint_every, outage,
               "A job that restarts loses its work since the last checkpoint. The default is an estimate");
  settings.add("operations.restart_time", operations.restart_time, duration(),
               "From a failed connection until the job runs again. The default is an estimate");
}

}  // namespace weft::formats
