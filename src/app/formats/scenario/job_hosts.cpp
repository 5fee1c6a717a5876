#include "app/formats/scenario/job_hosts.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/formats/input_file.h"
#include "app/formats/sites/host_list.h"
#include "core/text/text.h"

namespace weft::formats {

void put_on_hosts(workload::JobSpec& job, const std::string& hosts, const Value& table,
                  const sim::Scenario& scenario, Warnings& warnings) {
  const Value* file = table.find("hostfile");
  const Value* given = file != nullptr ? file : table.find("hosts");
  if (given == nullptr) return;
  const Location& where = given->where;
  if (file != nullptr && !hosts.empty()) throw InputError(where, "give hosts or hostfile, not both");
  const auto* list = scenario.given<topology::LinkList>();
  if (list == nullptr || !list->site)
    throw InputError(
        where,
        "servers have names only where the topology is the output of ibnetdiscover or a topology.conf");
  const std::vector<ListedHost> listed =
      file != nullptr ? read_host_file(resolve(*file), where) : expand_host_list(hosts, where);
  const std::uint32_t each = scenario.cluster.gpus_per_server;
  const auto odd =
      std::ranges::find_if(listed, [&](const ListedHost& host) { return host.slots.value_or(each) != each; });
  if (odd != listed.end()) {
    warn(warnings, odd->where,
         fmt::format("slots are not used: the job has a rank for each GPU, and cluster.gpus_per_server is {}",
                     each));
  }
  std::vector<GpuId> gpus;
  for (const std::uint32_t server : find_servers(listed, list->site->servers)) {
    for (std::uint32_t local = 0; local < each; ++local) gpus.push_back(GpuId{server * each + local});
  }
  const std::size_t wanted = job.gpus.value_or(static_cast<std::uint32_t>(gpus.size()));
  if (gpus.empty() || wanted > gpus.size() || wanted + each <= gpus.size()) {
    throw InputError(
        where, fmt::format("these are {} of {}, but the job has {}", counted(gpus.size() / each, "server"),
                           counted(each, "GPU"), counted(wanted, "GPU")));
  }
  gpus.resize(wanted);
  if (!job.on.empty() && job.on != gpus)
    throw InputError(where, "these servers have other GPUs than the job's `on`");
  job.on = std::move(gpus);
}

}  // namespace weft::formats
