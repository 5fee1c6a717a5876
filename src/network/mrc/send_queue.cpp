#include "network/mrc/send_queue.h"

#include <algorithm>

#include "core/error.h"
#include "core/units.h"

namespace weft::mrc {

void SendQueue::post(const WorkRequest& request) {
  ensure(request.length <= kMaxMessageLength, "a message is at most 2 GiB");
  const Sequence first = end_;
  end_ += std::max(1U, divide_up(request.length, mtu_));
  if (request.immediate) ++rqmsn_;
  messages_.push({request, first, end_, ++msn_, request.immediate ? rqmsn_ : std::uint16_t{0}});
  admit();
}

void SendQueue::pop_oldest() {
  // In a failed QP, messages complete without ever having been admitted.
  if (admitted_ > 0) {
    --admitted_;
    if (oldest().request.immediate) ++immediates_allowed_;
  }
  messages_.pop_oldest();
  admit();
}

// The responder stores a limited number of immediates, and only a transport ACK shows that one has left.
void SendQueue::admit() {
  for (; admitted_ < messages_.size(); ++admitted_) {
    const Message& message = messages_[admitted_];
    if (message.request.immediate) {
      if (immediates_allowed_ == 0) return;
      --immediates_allowed_;
    }
    sendable_end_ = message.end;
  }
}

}  // namespace weft::mrc
