#include "sim/host/scale_up.h"

#include <algorithm>

namespace weft::sim {
namespace {

// How long what takes `time` at one rate takes at another. It is rounded up, so that no GPU beats its rate.
Time stretched(Time time, Rate from, Rate to) {
  __extension__ using Wide = __int128;
  const Wide result = divide_up(Wide{time.in_ps()} * from.in_bps(), Wide{to.in_bps()});
  return Time::ps(static_cast<std::int64_t>(std::min<Wide>(result, Time::never().in_ps())));
}

}  // namespace

ScaleUpNetwork::Sending ScaleUpNetwork::begin(Time now, const Transfer& transfer) const {
  Time alone = rate_.time_for(transfer.size);
  if (rate_.bytes_in(alone) < transfer.size) alone += Time::ps(1);
  return {transfer, now, rate_, now + alone};
}

void ScaleUpNetwork::post(Time now, const Transfer& transfer) {
  const auto [queue, was_idle] = waiting_.try_emplace(transfer.connection);
  if (!was_idle) {
    queue->second.push_back(transfer);
    return;
  }
  sending_.push_back(begin(now, transfer));
  // Left to run(), so that transfers that start together cost one sharing.
  next_change_ = now;
}

Time ScaleUpNetwork::deadline() const {
  Time next = next_change_;
  if (!arriving_.empty()) next = std::min(next, arriving_.front().drained + latency_);
  if (!acknowledging_.empty()) next = std::min(next, acknowledging_.front().drained + latency_ * 2);
  return next;
}

void ScaleUpNetwork::run(Time now, NicOutput& output) {
  if (next_change_ <= now) {
    finish_sending(now);
    share_out(now);
  }
  for (; !arriving_.empty() && arriving_.front().drained + latency_ <= now; arriving_.pop_front()) {
    const Crossing& arrived = arriving_.front();
    count_delivery(arrived, output.goodput);
    output.events.push_back({NicEvent::Kind::kReceived, arrived.transfer.connection, arrived.transfer.tag});
    acknowledging_.push_back(arrived);
  }
  while (!acknowledging_.empty() && acknowledging_.front().drained + latency_ * 2 <= now) {
    const Transfer& done = acknowledging_.front().transfer;
    output.events.push_back({NicEvent::Kind::kSent, done.connection, done.tag});
    acknowledging_.pop_front();
  }
}

void ScaleUpNetwork::finish_sending(Time now) {
  for (Sending& sending : sending_) {
    while (sending.drained <= now) {
      arriving_.push_back({sending.transfer, sending.started, now});
      const auto queue = waiting_.find(sending.transfer.connection);
      if (queue->second.empty()) {
        waiting_.erase(queue);
        break;
      }
      sending = begin(now, queue->second.front());
      queue->second.pop_front();
    }
  }
  std::erase_if(sending_, [&](const Sending& sending) { return sending.drained <= now; });
}

// Progressive filling: the ports with the least to give each user fix their users' shares first.
void ScaleUpNetwork::share_out(Time now) {
  std::vector<Sending*> open;
  open.reserve(sending_.size());
  for (Sending& sending : sending_) {
    exit_of(sending).left = entry_of(sending).left = rate_;
    exit_of(sending).known_share = entry_of(sending).known_share = Rate();
    ++exit_of(sending).users;
    ++entry_of(sending).users;
    open.push_back(&sending);
  }
  const auto offered = [&](const Sending* sending) {
    return std::min(exit_of(*sending).fair_share(), entry_of(*sending).fair_share());
  };
  next_change_ = Time::never();
  while (!open.empty()) {
    const Rate least = offered(std::ranges::min(open, {}, offered));
    const auto bottlenecked =
        std::ranges::partition(open, [&](Sending* each) { return offered(each) > least; });
    const Rate share = std::max(least, Rate::bps(1));
    for (Sending* sending : bottlenecked) {
      for (Port* port : {&exit_of(*sending), &entry_of(*sending)}) {
        port->left -= least;
        --port->users;
        port->known_share = Rate();
      }
      if (share != sending->share) {
        sending->drained = now + stretched(sending->drained - now, sending->share, share);
        sending->share = share;
      }
      next_change_ = std::min(next_change_, sending->drained);
    }
    open.erase(bottlenecked.begin(), bottlenecked.end());
  }
}

// In even pieces over the time that it took, or a long transfer would be one spike in the timeline.
void ScaleUpNetwork::count_delivery(const Crossing& crossing, Goodput& goodput) const {
  constexpr Bytes kPiece = Bytes::kib(256);
  constexpr std::int64_t kMostPieces = 4096;
  const Bytes size = crossing.transfer.size;
  const std::int64_t pieces = std::clamp<std::int64_t>(size / kPiece, 1, kMostPieces);
  const Time arrival = crossing.drained + latency_;
  const Time spacing = (crossing.drained - crossing.started) / pieces;
  for (std::int64_t early = pieces - 1; early > 0; --early) {
    goodput.add(crossing.transfer.job, arrival - spacing * early, size / pieces);
  }
  goodput.add(crossing.transfer.job, arrival, size - size / pieces * (pieces - 1));
}

void ScaleUpNetwork::list_unfinished(std::vector<Unfinished>& into) const {
  std::vector<ConnectionId> busy;
  busy.reserve(sending_.size() + arriving_.size() + acknowledging_.size());
  for (const Sending& sending : sending_) busy.push_back(sending.transfer.connection);
  for (const Ring<Crossing>* ring : {&arriving_, &acknowledging_}) {
    for (std::uint32_t index = 0; index < ring->size(); ++index) {
      busy.push_back((*ring)[index].transfer.connection);
    }
  }
  std::ranges::sort(busy);
  busy.erase(std::ranges::unique(busy).begin(), busy.end());
  for (const ConnectionId connection : busy) into.push_back({.connection = connection});
}

}  // namespace weft::sim
