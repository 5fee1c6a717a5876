#include "sim/host/host_group.h"

namespace weft::sim {

void HostGroup::add_program(JobId job, std::unique_ptr<workload::Program> program) {
  programs_.push_back({job, std::move(program)});
  add_wake(workload_.start_of(job), {job, std::nullopt});
}

void HostGroup::add_wake(Time time, const Wake& wake) {
  ensure(time >= now_, "a program is not woken in the past");
  wakes_.add(now_, time, wake);
  last_wake_ = std::max(last_wake_, time);
  next_wake_ = std::min(next_wake_, time);
}

void HostGroup::plan_next_wake() {
  next_wake_ = wakes_.next();
  const Time scale_up = scale_up_ ? scale_up_->deadline() : Time::never();
  if (scale_up == Time::never()) return;
  next_wake_ = std::min(next_wake_, scale_up);
  last_wake_ = std::max(last_wake_, scale_up);
}

void HostGroup::wake(NicOutput& output) {
  const Time now = next_wake_;
  if (wakes_.next() == now) {
    tally_ = &output.goodput;
    wake_program();
    return;
  }
  scale_up_->run(now, output);
  plan_next_wake();
  dispatch(now);
}

void HostGroup::list_scale_up_unfinished(std::vector<Unfinished>& into) const {
  if (scale_up_) scale_up_->list_unfinished(into);
}

workload::Program& HostGroup::program_of(JobId job) const {
  if (programs_.front().job == job) return *programs_.front().program;
  return *std::ranges::lower_bound(programs_, job, {}, &Running::job)->program;
}

workload::Program& HostGroup::enter(JobId job, Time now) {
  now_ = now;
  job_ = job;
  return program_of(job);
}

void HostGroup::list_wakes_before(Time end, std::vector<Upcoming>& into) const {
  wakes_.for_each_before(end, [&](const Wake& wake) {
    if (wake.tag) into.push_back({kNoConnection, wake.job, {*wake.tag}});
  });
}

void HostGroup::prefetch_programs(std::span<Upcoming> events, int stage) const {
  for (auto& [connection, job, event] : events) {
    if (stage == 0 && connection != kNoConnection) {
      job = workload_.connection(connection).job;
      event.what = workload_.local_id(connection);
    }
    program_of(job).prefetch(event, stage);
    if (event.will_send_on) prefetch(&workload_.connection(id_of(job, *event.will_send_on)));
  }
}

void HostGroup::wake_program() {
  const Time now = next_wake_;
  const Wake wake = wakes_.take();
  plan_next_wake();
  workload::Program& program = enter(wake.job, now);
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

// A job that is run alone has lost its checkpoints.
void HostGroup::write_checkpoint(GpuId gpu, workload::Tag when_written) {
  const std::optional<JobId> writer = workload_.partner_of(job_);
  if (!writer) return wake_at(now_, when_written);
  const JobId training = job_;
  enter(*writer, now_).on_checkpoint(*this, gpu, when_written);
  job_ = training;
}

std::uint32_t HostGroup::position_of(GpuId gpu) const {
  const auto found = std::ranges::lower_bound(gpus_, gpu);
  ensure(found != gpus_.end() && *found == gpu, "a program sends only from its own hosts");
  return static_cast<std::uint32_t>(found - gpus_.begin());
}

void HostGroup::send(workload::JobConnection connection, Bytes size, workload::Tag tag) {
  const ConnectionId id = workload_.global_id(job_, connection);
  const workload::Connection& ends = workload_.connection(id);
  if (!ends.scale_up) {
    post(position_of(ends.source), now_, id, size, tag);
    return;
  }
  if (!scale_up_) {
    const topology::ClusterSettings& cluster = workload_.cluster();
    scale_up_ = std::make_unique<ScaleUpNetwork>(static_cast<std::uint32_t>(gpus_.size()),
                                                 cluster.scale_up_rate, cluster.scale_up_latency);
  }
  scale_up_->post(now_, {id, job_, position_of(ends.source), position_of(ends.destination), size, tag});
  plan_next_wake();
}

}  // namespace weft::sim
