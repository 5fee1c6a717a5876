// Runs a job of plain transfers. Its own program posts them, as it does to NICs.
#pragma once

#include <memory>
#include <unordered_map>

#include "core/containers/ring.h"
#include "sim/flow/composer/job_run.h"
#include "workload/program/job.h"

namespace weft::flow {

class FlowRun final : public JobRun, private workload::Host {
 public:
  FlowRun(Sites& sites, Traffic& traffic, JobId job, Time now);

  Time deadline() const override { return events_.next(); }
  void handle_deadline(Time now) override;
  void handle_sent(const Traffic::Outcome& sent, Time now) override;
  bool has_ended() const override { return transfers_left_ == 0; }
  Time latest() const override { return latest_; }

  std::vector<workload::Transfer> transfers() const;

 private:
  struct Posted {
    Bytes size;
    workload::Tag tag = 0;
  };
  // The transfers of a connection go one after another.
  struct Connection {
    Site site;
    Ring<Posted> posted;
  };
  struct Event {
    enum class Kind : std::uint8_t { kWake, kReceived, kAcknowledged };
    Kind kind{};
    workload::JobConnection connection{};
    workload::Tag tag = 0;
    Time doubt;
  };

  Time now() const override { return now_; }
  void send(workload::JobConnection connection, Bytes size, workload::Tag tag) override;
  void wake_at(Time time, workload::Tag tag) override { events_.add(time, {Event::Kind::kWake, {}, tag}); }
  void count_delivered(Bytes /*size*/) override {}
  void begin_next(workload::JobConnection id, Connection& connection);

  Sites& sites_;
  Traffic& traffic_;
  JobId job_;
  std::unique_ptr<workload::Program> program_;
  std::unordered_map<workload::JobConnection, Connection> busy_;
  EventQueue<Event> events_;
  std::uint64_t transfers_left_;
  Time now_;
  Time doubt_;  // of the event that is being handled
  Time latest_;
};

}  // namespace weft::flow
