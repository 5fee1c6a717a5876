// Hosts that are simulated together: their NICs and scale-up network, and the jobs' programs that run on
// them.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "core/containers/calendar_queue.h"
#include "core/error.h"
#include "network/fabric/device.h"
#include "sim/host/nic.h"
#include "sim/host/scale_up.h"
#include "workload/jobs/workload.h"

namespace weft::sim {

// The number of a NIC's port within its group.
constexpr std::uint32_t host_ingress(std::uint32_t nic, PortIndex port) { return nic * kMaxPlanes + port; }

// The part that is the same for every kind of NIC.
class HostGroup : public fabric::Device, protected workload::Host {
 public:
  struct Running {
    JobId job;
    std::unique_ptr<workload::Program> program;
  };

  // Jobs are added in order.
  void add_program(JobId job, std::unique_ptr<workload::Program> program);
  const std::vector<Running>& programs() const { return programs_; }
  // The latest that a program, or the scale-up network, has asked to be woken.
  Time last_wake() const { return last_wake_; }
  virtual void list_unfinished(std::vector<Unfinished>& into) const = 0;
  virtual FlowState flow_state(std::uint32_t nic, ConnectionId connection, Time now) const = 0;

 protected:
  // `gpus` are in rising order, and `goodput` has one tally for each thread.
  HostGroup(const workload::Workload& workload, std::vector<GpuId> gpus, std::span<Goodput> goodput)
      : workload_(workload), gpus_(std::move(gpus)), goodput_(goodput) {}

  NicOutput output_for(UnitContext& context) { return {context, goodput_[context.thread], events_}; }
  Time next_wake() const { return next_wake_; }
  // Runs the program, or the scale-up network, that is due at next_wake().
  void wake(NicOutput& output);
  void list_scale_up_unfinished(std::vector<Unfinished>& into) const;
  // Tells the programs what the NICs have completed.
  void dispatch(Time now) {
    if (!events_.empty()) dispatch_events(now);
  }

  // The programs' part in a prefetch: of their timers before `end`, and of transfers that are about to end.
  struct Upcoming {
    ConnectionId connection = kNoConnection;
    JobId job{};
    workload::Upcoming event;
  };
  ConnectionId id_of(JobId job, workload::JobConnection connection) const {
    return workload_.global_id(job, connection);
  }
  void list_wakes_before(Time end, std::vector<Upcoming>& into) const;
  void prefetch_programs(std::span<Upcoming> events, int stage) const;

  virtual void post(std::uint32_t nic, Time now, ConnectionId connection, Bytes size, workload::Tag tag) = 0;

 private:
  struct Wake {
    JobId job{};
    std::optional<workload::Tag> tag;  // empty for the job's start
  };

  Time now() const override { return now_; }
  void send(workload::JobConnection connection, Bytes size, workload::Tag tag) override;
  void wake_at(Time time, workload::Tag tag) override { add_wake(time, {job_, tag}); }
  void write_checkpoint(GpuId gpu, workload::Tag when_written) override;
  void checkpoint_written(workload::Tag tag) override { add_wake(now_, {*workload_.partner_of(job_), tag}); }
  void count_delivered(Bytes size) override { tally_->add(job_, now_, size); }

  std::uint32_t position_of(GpuId gpu) const;
  void add_wake(Time time, const Wake& wake);
  void plan_next_wake();
  void wake_program();
  workload::Program& program_of(JobId job) const;
  workload::Program& enter(JobId job, Time now);
  void dispatch_events(Time now);

  Time next_wake_ = Time::never();
  std::vector<NicEvent> events_;
  const workload::Workload& workload_;
  std::vector<GpuId> gpus_;
  std::span<Goodput> goodput_;
  std::vector<Running> programs_;
  CalendarQueue<Wake> wakes_;
  std::unique_ptr<ScaleUpNetwork> scale_up_;  // made on first use
  Time last_wake_;
  // Of the program that is running.
  Time now_;
  JobId job_{};
  Goodput* tally_ = nullptr;  // of the thread that woke it
};

}  // namespace weft::sim
