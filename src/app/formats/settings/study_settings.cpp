// [sampling] and [operations].
#include "app/formats/settings/sections.h"

namespace weft::formats {
namespace {

constexpr Condition kWhenSampling{
    "with fidelity = \"sampled\", or with operations.duration except at flow fidelity",
    [](const sim::Scenario& scenario) {
      return scenario.fidelity == sim::Fidelity::kSampled ||
             (scenario.operations.duration && scenario.fidelity != sim::Fidelity::kFlow);
    }};
constexpr Condition kWhenComposing{
    R"(with fidelity = "sampled" or "flow", or operations.duration)", [](const sim::Scenario& scenario) {
      return scenario.fidelity != sim::Fidelity::kPacket || scenario.operations.duration;
    }};
constexpr Condition kWithOperations{"with operations.duration", [](const sim::Scenario& scenario) {
                                      return scenario.operations.duration.has_value();
                                    }};

void declare_sample_lengths(Settings& settings, sim::SamplingSettings& sampling) {
  settings.add("sampling.tolerance", sampling.tolerance, fraction(),
               "A phase has settled when a sample twice as long changes its time by no more than this");
  settings
      .add("sampling.budget", sampling.budget, size(Bytes(), Bytes::gib(1024)),
           "The payload for each GPU after which no further sample is taken")
      .otherwise("512MiB, and at least 128GiB over all GPUs");
  settings.add(
      "sampling.shortest", sampling.shortest, whole(1, 100'000),
      "The bandwidth-delay products that the busiest connection moves, at least, in a phase's first sample");
  settings.add("sampling.whole_if_cheaper", sampling.whole_if_cheaper, boolean(),
               "Runs every packet instead, where that is cheaper than samples that can be trusted");
}

void declare_failures(Settings& settings, sim::OperationsSettings& operations) {
  const Type<double> rate = real(0, 10'000);
  const Type<Time> outage = duration(Time::us(1));
  settings.add(
      "operations.link_flaps_per_year", operations.link_flaps_per_year, rate,
      "For each cable with its two modules, however many planes share it. The default is an estimate");
  settings.add("operations.link_failures_per_year", operations.link_failures_per_year, rate,
               "Likewise. The default is an estimate");
  settings.add("operations.switch_failures_per_year", operations.switch_failures_per_year, rate,
               "For each switch. The default is an estimate");
  settings.add("operations.nic_failures_per_year", operations.nic_failures_per_year, rate,
               "For each NIC. The default is that of Llama 3's training");
  settings.add("operations.gpu_failures_per_year", operations.gpu_failures_per_year, rate,
               "For each GPU, with its memory. The default is that of Llama 3's training");
  settings
      .add("operations.server_failures_per_year", operations.server_failures_per_year, rate,
           "For each server: all else that stops a job, such as software and maintenance")
      .otherwise("0.045 for each of its GPUs, as in Llama 3's training");
  settings.add("operations.flap_time", operations.flap_time, outage,
               "How long a flap keeps its links down, in the median. The default is an estimate");
  settings.add("operations.flap_spread", operations.flap_spread, real(0, 3),
               "The standard deviation of the logarithm of that time. The default is an estimate");
  settings.add("operations.link_repair_time", operations.link_repair_time, outage,
               "How long a failed link stays down. The default is an estimate");
  settings.add("operations.switch_repair_time", operations.switch_repair_time, outage,
               "How long a failed switch stays down. The default is an estimate");
  settings.add("operations.server_repair_time", operations.server_repair_time,
               long_period(Period::seconds(1), Period::days(3650)),
               "How long a server is away after it, a GPU or a NIC has failed. The default is an estimate");
  settings
      .add("operations.spare_servers", operations.spare_servers, whole(0, topology::kMaxGpus),
           "For each job. While more are away, it waits for a repair")
      .otherwise("enough for the single servers that are away at almost any time");
  settings.add("operations.detection_time", operations.detection_time,
               duration(Time::us(1), Time::seconds(1200)),
               "A job that has stood still for so long is restarted. The default is an estimate");
  settings.add("operations.checkpoint_time", operations.checkpoint_time, duration(),
               "For which the job stands still at each checkpoint. The default is an estimate, and at most "
               "1% of `checkpoint_every`");
  settings.add("operations.gpu_hour_usd", operations.gpu_hour_usd, real(0, 1e6),
               "The price of an hour of one GPU. `cluster.gpu` gives an estimate");
  settings.add("operations.samples", operations.samples, whole(1, 100),
               "The modules or switches of each tier whose failure is costed");
}

}  // namespace

void declare_sampling(Settings& settings, sim::SamplingSettings& sampling) {
  settings.only(kWhenSampling, [&] { declare_sample_lengths(settings, sampling); });
}

void declare_operations(Settings& settings, sim::OperationsSettings& operations) {
  settings
      .add("operations.duration", operations.duration, long_period(Period::seconds(1), Period::days(3650)),
           "Draws failures over so long, and reports what they cost each job")
      .otherwise("none are drawn");
  settings.only(kWithOperations, [&] { declare_failures(settings, operations); });
  settings.only(kWhenComposing, [&] {
    settings.add("operations.checkpoint_every", operations.checkpoint_every, duration(Time::us(1)),
                 "A job that restarts loses its work since the last checkpoint. The default is an estimate");
    settings.add("operations.restart_time", operations.restart_time, duration(),
                 "From a failed connection until the job runs again. The default is an estimate");
  });
}

}  // namespace weft::formats
