// The ranks of one job that a group of hosts runs. It gives each event to the rank that it is for.
#pragma once

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "workload/ranks/rank_run.h"
#include "workload/ranks/scale_up_switch.h"

namespace weft::workload {

struct RankReport {
  std::vector<SendingEnd> sending;
  std::vector<ReceivingEnd> receiving;
  std::vector<RankState> ranks;

  static void members(auto& self, auto& archive) { archive(self.sending, self.receiving, self.ranks); }
};

class RankProgram final : public Program {
 public:
  explicit RankProgram(const Layout& layout) : layout_(layout), proxy_(layout), switch_(layout) {}

  // A rank has either one script for all its traffic, or one for each communicator.
  void add(Rank rank, Script script, Communicator communicator = {});
  // A script can read the time from the proxy.
  const Proxy& proxy() const { return proxy_; }

  void start(Host& host) override;
  void on_wake(Host& host, Tag tag) override;
  void on_sent(Host& host, JobConnection connection, Tag tag) override;
  void on_received(Host& host, JobConnection connection, Tag tag) override;
  void prefetch(Upcoming& event, int stage) const override;
  // Packs a RankReport.
  void report(Packer& packer) const override;

 private:
  RankRun& run_of(Rank rank, const PeerChannelKey& peer_channel) const;
  void prefetch_transfer(JobConnection connection, int stage) const;
  void arrive(Host& host, Proxy::Transfer transfer);

  const Layout& layout_;
  Proxy proxy_;
  ScaleUpSwitch switch_;
  std::vector<std::unique_ptr<RankRun>> runs_;
  std::map<std::pair<Rank, Communicator>, RunId> ids_;
  bool by_communicator_ = false;
};

}  // namespace weft::workload
