#include "device/api/cq.h"

#include <sched.h>

#include <cstddef>

#include "device/api/errors.h"

using namespace weft;
using namespace weft::api;

namespace {

mrc_cq* make_cq(mrc_context* context, int size, void* user_context, mrc_comp_channel* channel, int vector,
                bool for_ev_events) {
  return as_pointer([&] {
    need(context != nullptr && size > 0 && size <= kMostCompletions && vector == 0 &&
         (channel == nullptr || channel->context == context));
    std::unique_ptr<mrc_cq> cq(
        new mrc_cq{context, user_context, channel, static_cast<std::size_t>(size), for_ev_events});
    const net::Device::Access nic = context->lock();
    if (for_ev_events) context->adapter->ev_cqs.insert(cq.get());
    if (channel != nullptr) ++channel->users;
    ++context->children;
    return cq.release();
  });
}

}  // namespace

void mrc_cq::notify(bool solicited) {
  if (armed == Armed::kNo || (armed == Armed::kForSolicited && !solicited)) return;
  armed = Armed::kNo;
  if (channel != nullptr) channel->events.push({{.cq = this}}, &unacknowledged_channel_events);
}

void mrc_cq::add(const ibv_wc& completion, bool solicited) {
  const std::lock_guard lock(mutex);
  if (overflowed) return;
  overflowed = completions.size() == capacity;
  if (overflowed) {
    context->events->push({{.cq = this}, IBV_EVENT_CQ_ERR}, &unacknowledged_async_events);
  } else {
    completions.push_back(completion);
  }
  needs_poll = true;
  notify(solicited || overflowed || completion.status != IBV_WC_SUCCESS);
}

void mrc_cq::add(mrc_ctl_ev_event event) {
  const std::lock_guard lock(mutex);
  if (ev_events.size() == capacity) {
    ++dropped;
    return;
  }
  event.drop_count = std::exchange(dropped, 0);
  ev_events.push_back(event);
  notify(true);
}

int mrc_create_comp_channel(mrc_context* context, mrc_comp_channel** channel) {
  return as_number([&] {
    need(context != nullptr && channel != nullptr);
    *channel = new mrc_comp_channel{context};
    const net::Device::Access nic = context->lock();
    ++context->children;
  });
}

int mrc_get_comp_channel_fd(mrc_comp_channel* channel, int* fd) {
  return as_minus_one([&] {
    need(channel != nullptr && fd != nullptr);
    *fd = channel->events.fd();
  });
}

int mrc_destroy_comp_channel(mrc_comp_channel* channel) {
  return as_number([&] {
    need(channel != nullptr);
    const net::Device::Access nic = channel->context->lock();
    need(channel->users == 0, EBUSY);
    --channel->context->children;
    delete channel;
  });
}

mrc_cq* mrc_create_cq(mrc_context* context, int cqe, void* cq_context, mrc_comp_channel* channel,
                      int comp_vector) {
  return make_cq(context, cqe, cq_context, channel, comp_vector, false);
}

mrc_cq* mrc_ctl_create_ev_event_cq(mrc_context* context, int cqe, void* cq_context, mrc_comp_channel* channel,
                                   int comp_vector) {
  return make_cq(context, cqe, cq_context, channel, comp_vector, true);
}

int mrc_destroy_cq(mrc_cq* cq) {
  return as_number([&] {
    need(cq != nullptr);
    {
      const net::Device::Access nic = cq->context->lock();
      need(cq->users == 0, EBUSY);
      cq->context->adapter->ev_cqs.erase(cq);
    }
    cq->context->events->drain_for_destroy(cq->unacknowledged_async_events);
    if (cq->channel != nullptr) cq->channel->events.drain_for_destroy(cq->unacknowledged_channel_events);
    const net::Device::Access nic = cq->context->lock();
    if (cq->channel != nullptr) --cq->channel->users;
    --cq->context->children;
    delete cq;
  });
}

int mrc_poll_cq(mrc_cq* cq, int num_entries, ibv_wc* wc) {
  int count = 0;
  const int error = as_number([&] {
    need(cq != nullptr && !cq->for_ev_events && num_entries >= 0 && wc != nullptr);
    if (!cq->needs_poll) {
      // Programs spin here, and the device's thread may need this very core.
      sched_yield();
      return;
    }
    const std::lock_guard lock(cq->mutex);
    need(!cq->overflowed || !cq->completions.empty(), EOVERFLOW);
    for (; count < num_entries && !cq->completions.empty(); cq->completions.pop_front()) {
      wc[count++] = cq->completions.front();
    }
    cq->needs_poll = cq->overflowed || !cq->completions.empty();
  });
  return error == 0 ? count : -1;
}

int mrc_ctl_poll_ev_event(mrc_cq* cq, int num_entries, mrc_ctl_ev_event* events) {
  if (cq == nullptr || !cq->for_ev_events || num_entries < 0 || events == nullptr) return -EINVAL;
  // Before version 1.0.1 an event ends before its state. Zero stands for the current version.
  const bool is_short = cq->context->version != 0 && cq->context->version < MRC_API_VER(1, 0, 1);
  const std::size_t size = is_short ? offsetof(mrc_ctl_ev_event, state) : sizeof(mrc_ctl_ev_event);
  auto* place = reinterpret_cast<std::byte*>(events);
  int count = 0;
  const std::lock_guard lock(cq->mutex);
  for (; count < num_entries && !cq->ev_events.empty(); ++count, place += size) {
    std::memcpy(place, &cq->ev_events.front(), size);
    cq->ev_events.pop_front();
  }
  return count;
}

int mrc_req_notify_cq(mrc_cq* cq, int solicited_only) {
  return as_number([&] {
    need(cq != nullptr);
    const std::lock_guard lock(cq->mutex);
    cq->armed =
        std::max(cq->armed, solicited_only != 0 ? mrc_cq::Armed::kForSolicited : mrc_cq::Armed::kForAny);
  });
}

int mrc_get_cq_event(mrc_comp_channel* channel, mrc_cq** cq, void** cq_context) {
  return as_minus_one([&] {
    need(channel != nullptr && cq != nullptr);
    *cq = channel->events.pop().element.cq;
    if (cq_context != nullptr) *cq_context = (*cq)->user_context;
  });
}

void mrc_ack_cq_events(mrc_cq* cq, unsigned int nevents) {
  if (cq != nullptr && cq->channel != nullptr)
    cq->channel->events.acknowledge(cq->unacknowledged_channel_events, nevents);
}
