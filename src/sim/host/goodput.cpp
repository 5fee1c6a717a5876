#include "sim/host/goodput.h"

namespace weft::sim {
namespace {

void double_step(Timeline& timeline) {
  timeline.step = timeline.step * 2;
  for (std::vector<Bytes>& steps : timeline.delivered) {
    std::vector<Bytes> merged(divide_up<std::size_t>(steps.size(), 2));
    for (std::size_t index = 0; index < steps.size(); ++index) merged[index / 2] += steps[index];
    steps = std::move(merged);
  }
}

}  // namespace

Goodput::Goodput(std::uint32_t jobs, Time step)
    : timeline_{step, std::vector<std::vector<Bytes>>(jobs)}, latencies_(jobs) {
  while (timeline_.step >= Time::us(2) && timeline_.step.in_ps() % 2 == 0)
    timeline_.step = timeline_.step / 2;
}

void Goodput::settle() {
  if (current_.pending != Bytes())
    timeline_.delivered[index_of(current_.job)][current_.index] += current_.pending;
  total_ += current_.pending;
  current_ = {};
}

void Goodput::turn_to(JobId job, Time now) {
  settle();
  std::vector<Bytes>& steps = timeline_.delivered[index_of(job)];
  auto index = static_cast<std::size_t>(now / timeline_.step);
  if (index >= steps.size()) index = make_room(steps, now);
  const Time start = timeline_.step * static_cast<std::int64_t>(index);
  current_ = {job, start, start + timeline_.step, index};
}

std::size_t Goodput::make_room(std::vector<Bytes>& steps, Time now) {
  while (now / timeline_.step >= kMostSteps) double_step(timeline_);
  const auto index = static_cast<std::size_t>(now / timeline_.step);
  steps.resize(std::max(steps.size(), index + 1));
  return index;
}

void Goodput::add(Goodput other) {
  settle();
  other.settle();
  total_ += other.total_;
  last_delivery_ = std::max(last_delivery_, other.last_delivery_);
  while (timeline_.step < other.timeline_.step) double_step(timeline_);
  while (other.timeline_.step < timeline_.step) double_step(other.timeline_);
  for (std::size_t job = 0; job < timeline_.delivered.size(); ++job) {
    std::vector<Bytes>& steps = timeline_.delivered[job];
    const std::vector<Bytes>& more = other.timeline_.delivered[job];
    latencies_[job].add(other.latencies_[job]);
    steps.resize(std::max(steps.size(), more.size()));
    for (std::size_t index = 0; index < more.size(); ++index) steps[index] += more[index];
  }
}

Timeline Goodput::timeline(Time end, std::int64_t most_steps, Time least_step) const {
  Timeline result = timeline_;
  if (current_.pending != Bytes())
    result.delivered[index_of(current_.job)][current_.index] += current_.pending;
  end = std::max(end, last_delivery_);
  while (result.step < least_step || end / result.step >= most_steps) double_step(result);
  for (std::vector<Bytes>& steps : result.delivered)
    steps.resize(static_cast<std::size_t>(end / result.step) + 1);
  return result;
}

}  // namespace weft::sim
