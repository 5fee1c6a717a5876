#include "sim/study/sampled/accounts.h"

#include <fmt/core.h>

#include "core/text/quantity_text.h"

namespace weft::study {
namespace {

Bytes rounded(Bytes size) {
  for (const Bytes unit : {Bytes::mib(1), Bytes::kib(1)}) {
    if (size >= unit * 8) return unit * ((size + unit / 2) / unit);
  }
  return size;
}

}  // namespace

std::string_view adjective_for(workload::Purpose purpose) {
  using workload::Purpose;
  if (purpose == Purpose::kTensor) return "tensor ";
  if (purpose == Purpose::kExpert) return "expert ";
  if (purpose == Purpose::kPipeline) return "pipeline ";
  return purpose == Purpose::kData ? "data " : "";
}

std::string describe(const sim::Setup& setup, const Catalogue& catalogue, ExchangeId id) {
  const Exchange& exchange = catalogue[id];
  const auto& [job, venue] = catalogue.sites()[catalogue.family_of(id).sites.front()];
  const workload::Layout& layout = *setup.workload->job(job).layout();
  return fmt::format("{}{} of {} from GPU {}{}", adjective_for(exchange.purpose),
                     venue.is_pair() ? "message" : name_of(exchange.collective.kind),
                     to_text(rounded(exchange.collective.size)),
                     index_of(layout.gpu_of(layout.ranks_at(venue).front())),
                     venue.is_pair() ? fmt::format(" to {}", index_of(layout.gpu_of(venue.to))) : "");
}

std::vector<PhaseAccount> account_for_phases(const sim::Setup& setup, const Sampler& sampler,
                                             const Composition& composition) {
  const Catalogue& catalogue = sampler.catalogue();
  const Evidence& evidence = sampler.evidence();
  std::vector<PhaseAccount> accounts;
  for (const auto& [id, presence] : composition.phases) {
    const auto& [exchange, company, conditions] = evidence.phase(id);
    const auto [source, uncertainty] = evidence.source_of(id);
    const Measurement& own = evidence.measurement(id);
    PhaseAccount account{.job = catalogue.family_of(exchange).job,
                         .operation = describe(setup, catalogue, exchange),
                         .sites = catalogue.family_of(exchange).sites.size(),
                         .share_of_step = presence.weight,
                         .times_simulated = own.readings() > 0 ? own.extent().amount() : 0,
                         .times_run = catalogue[exchange].repeats,
                         .time = source->is_blocked() ? std::nullopt : std::optional(source->slowest()),
                         .uncertainty = uncertainty,
                         .settled = !sampler.is_unsettled(id, presence)};
    for (const ExchangeId other : company) account.beside.push_back(describe(setup, catalogue, other));
    for (const FaultId fault : conditions) account.faults.push_back(index_of(fault));
    accounts.push_back(std::move(account));
  }
  std::ranges::stable_sort(accounts, std::greater(), &PhaseAccount::share_of_step);
  return accounts;
}

}  // namespace weft::study
