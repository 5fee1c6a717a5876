// A sender's messages, from posting to completion, each of which takes a run of sequence numbers.
#pragma once

#include <cstdint>

#include "core/containers/ring.h"
#include "core/psn.h"

namespace weft {

// A Message has the members `first`, its first sequence number, and `end`, the one after its last.
template <class Message>
class MessageRing {
 public:
  bool empty() const { return messages_.empty(); }
  std::size_t size() const { return messages_.size(); }
  const Message& operator[](std::uint32_t index) const { return messages_[index]; }
  const Message& oldest() const { return messages_.front(); }

  void push(const Message& message) { messages_.push_back(message); }
  void pop_oldest() {
    messages_.pop_front();
    if (cursor_ > 0) --cursor_;
    if (messages_.empty()) messages_.release();
  }

  // New packets come in order, so the search starts where the last one ended.
  const Message& holding(Sequence sequence) {
    while (sequence >= messages_[cursor_].end) ++cursor_;
    while (sequence < messages_[cursor_].first) --cursor_;
    return messages_[cursor_];
  }

 private:
  Ring<Message, 2> messages_;
  std::uint32_t cursor_ = 0;
};

}  // namespace weft
