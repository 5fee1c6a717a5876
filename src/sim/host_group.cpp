#include "sim/host_group.h"

namespace weft::sim {

void HostGroup::add_program(JobId job, std::unique_ptr<workload::Program> program) {
  programs_.push_back({job, std::move(program)});
  add_wake({workload_.start_of(job), wakes_asked_++, job, std::nullopt});
}

void HostGroup::add_wake(const Wake& wake) {
  ensure(wake.time >= now_, "a program is not woken in the past");
  wakes_.push(wake);
  next_wake_ = wakes_.top().time;
  last_wake_ = std::max(last_wake_, wake.time);
}

workload::Program& HostGroup::enter(JobId job, Time now) {
  now_ = now;
  job_ = job;
  return *std::ranges::lower_bound(programs_, job, {}, &Running::job)->program;
}

void HostGroup::wake_program() {
  const Wake wake = wakes_.top();
  wakes_.pop();
  next_wake_ = wakes_.empty() ? Time::never() : wakes_.top().time;
  workload::Program& program = enter(wake.job, wake.time);
  if (wake.tag) {
    program.on_wake(*this, *wake.tag);
  } else {
    program.start(*this);
  }
}

void HostGroup::dispatch_events(Time now) {
  for (const NicEvent& event : events_) {
    workload::Program& program = enter(workload_.connection(event.connection).job, now);
    const workload::JobConnection connection = workload_.local_id(event.connection);
    if (event.kind == NicEvent::Kind::kSent) {
      program.on_sent(*this, connection, event.tag);
    } else {
      program.on_received(*this, connection, event.tag);
    }
  }
  events_.clear();
}

void HostGroup::send(workload::JobConnection connection, Bytes size, workload::Tag tag) {
  const ConnectionId id = workload_.global_id(job_, connection);
  const GpuId source = workload_.connection(id).source;
  const auto nic = std::ranges::lower_bound(gpus_, source);
  ensure(nic != gpus_.end() && *nic == source, "a program sends only from its own hosts");
  post(static_cast<std::uint32_t>(nic - gpus_.begin()), now_, id, size, tag);
}

}  // namespace weft::sim
