// The operations that the jobs ask of the network. Each is worked out once, however often it runs.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "sim/flow/fabric/fabric_parts.h"
#include "sim/flow/fabric/transport_model.h"
#include "sim/flow/library/library_time.h"

namespace weft::flow {

enum class ExchangeId : std::uint32_t {};

// A job's operations of one purpose and kind, on groups of one size, and of about one size themselves.
struct Exchange {
  JobId job{};
  std::string description;  // "expert all-to-all of 448MiB from GPU 0"
  bool is_in_domain = false;
  std::set<std::uint64_t> lanes;  // none for flows
};

// One operation on one communicator, or one flow. A composition walks only the leader of each team of ranks,
// so a site also stands for the same operation of the leader's team, and lasts as long as the slowest.
struct Site {
  struct ScaleUpLoad {
    std::uint32_t link = 0;  // twice the GPU of a team's leader, and one more for the way in
    Time time;
  };

  JobId job{};
  ExchangeId exchange{};
  std::uint64_t lane = 0;  // the same for all sites of a communicator or connection
  std::vector<workload::Communicator> communicators;  // the leader's first; none for a flow
  Work work;
  workload::Purpose purpose{};
  std::vector<Transfer> transfers;
  std::vector<ScaleUpLoad> on_scale_up;  // only if there are no transfers
  Route healthy;
  PartSet parts;
  Bytes payload;
  Bytes message;  // the size of what is posted to a NIC at once
  bool converges = false;
  Time at_nics;          // what its busiest NIC needs
  Time at_window;        // what its largest transfer needs
  Time bound;            // what its busiest NIC or scale-up link needs for the payload alone
  Time latency;          // the part of its time for which it holds no link
  Time acknowledgement;  // of a flow or a message: from its arrival until its sender knows
  Time alone;            // the whole, on an empty fabric

  bool is_flow() const { return communicators.empty(); }
};

class Sites {
 public:
  // The setup's workload must be one step of each job, and must outlive this object.
  explicit Sites(const sim::Setup& setup);

  const sim::Setup& setup() const { return setup_; }
  FlowPaths& paths() { return paths_; }
  const TransportModel& transport() const { return transport_; }
  const FabricParts& parts() const { return parts_; }
  // Those that any of its connections can use.
  const PartSet& parts_of(JobId job);
  const Exchange& operator[](ExchangeId id) const { return exchanges_[index_of(id)]; }

  // The communicator is that of a team's leader.
  const Site& find(JobId job, const workload::Communicator& communicator, const Work& work,
                   workload::Purpose purpose);
  // These two are not kept.
  Site shortened(const Site& whole, const workload::Collective& part);
  Site flow(ConnectionId connection, Bytes size);

 private:
  using Known = std::vector<std::unique_ptr<Site>>;
  struct OfJob {
    std::vector<Known> by_group;
    std::vector<std::map<workload::Rank, Known>> by_sender;
    std::optional<PartSet> parts;
    std::optional<ExchangeId> flows;
  };
  using ExchangeKey = std::tuple<JobId, workload::Purpose, workload::CollectiveKind, long, std::size_t, bool>;

  Site make(JobId job, const workload::Communicator& leader, const Work& work, workload::Purpose purpose);
  void add_communicator(Site& site, const workload::Communicator& communicator);
  void route(Site& site);
  Time latency_of(const Site& site) const;
  ExchangeId exchange_of(const Site& site);

  const sim::Setup& setup_;
  FlowPaths paths_;
  TransportModel transport_;
  FabricParts parts_;
  LibraryTimes times_;
  topology::PathFinder find_path_;
  std::vector<OfJob> jobs_;
  std::vector<Exchange> exchanges_;
  std::map<ExchangeKey, ExchangeId> exchange_ids_;
};

}  // namespace weft::flow
