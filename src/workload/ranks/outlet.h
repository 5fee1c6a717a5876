// How the ranks of one program reach their hosts, and what they know of their pipes.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "workload/program/job.h"
#include "workload/ranks/layout.h"
#include "workload/ranks/signal.h"

namespace weft::workload {

// A pipe has two connections: one for its data, and then one back for clear-to-send.
constexpr JobConnection data_connection(PipeId pipe) { return JobConnection{index_of(pipe) * 2}; }
constexpr JobConnection return_connection(PipeId pipe) { return JobConnection{index_of(pipe) * 2 + 1}; }
constexpr PipeId pipe_of(JobConnection connection) { return PipeId{index_of(connection) / 2}; }

struct SendingEnd {
  PipeId pipe{};
  std::uint32_t credits = 0;  // clear-to-sends of a collective that are not yet used
  std::uint32_t unacknowledged = 0;
  Bytes posted;
  std::optional<Time> first_sent;
  Time last_acknowledged;
};

struct ReceivingEnd {
  PipeId pipe{};
  std::uint32_t waiting = 0;  // pieces of a collective that have arrived and are not yet used
  Time last_arrival;
};

// Tells apart the scripts that one program runs.
enum class RunId : std::uint32_t {};

class Outlet {
 public:
  struct Alarm {
    RunId run{};
    OperationId operation{};
  };

  // On each call into the program.
  void attach(Host& host) { host_ = &host; }
  Time now() const { return host_->now(); }

  // The ends are made on first use, and never move.
  SendingEnd& sending(PipeId pipe) { return sending_.try_emplace(pipe, SendingEnd{pipe}).first->second; }
  ReceivingEnd& receiving(PipeId pipe) {
    return receiving_.try_emplace(pipe, ReceivingEnd{pipe}).first->second;
  }
  const std::unordered_map<PipeId, SendingEnd>& sending_ends() const { return sending_; }
  const std::unordered_map<PipeId, ReceivingEnd>& receiving_ends() const { return receiving_; }

  void send(SendingEnd& end, Bytes size, Signal signal) {
    if (!end.first_sent) end.first_sent = now();
    ++end.unacknowledged;
    end.posted += size;
    host_->send(data_connection(end.pipe), size, signal.tag());
  }

  void clear_to_send(PipeId pipe, std::uint32_t message = 0) {
    host_->send(return_connection(pipe), Bytes(), Signal{Signal::Kind::kClearToSend, message}.tag());
  }

  void set_alarm(Time delay, Alarm alarm) {
    while (!alarms_.try_emplace(++last_alarm_, alarm).second) {
    }
    host_->wake_at(now() + delay, last_alarm_);
  }
  Alarm take_alarm(Tag tag) { return alarms_.extract(tag).mapped(); }

 private:
  Host* host_ = nullptr;
  std::unordered_map<PipeId, SendingEnd> sending_;
  std::unordered_map<PipeId, ReceivingEnd> receiving_;
  std::unordered_map<Tag, Alarm> alarms_;
  Tag last_alarm_ = 0;
};

}  // namespace weft::workload
