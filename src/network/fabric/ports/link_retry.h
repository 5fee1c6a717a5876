// Link-level retry: the two ends of a link repair a damaged frame between them, by going back N.
//
// The far end discards a bad frame and all behind it, and sends one NACK. The sender then replays what it
// has kept, in order and ahead of any new frame. Both ends are worked out here, when a frame is handed over.
#pragma once

#include <algorithm>

#include "core/units.h"

namespace weft::fabric {

class LinkRetry {
 public:
  // Replays of one frame, after which the sender gives up. We found no standard default.
  static constexpr int kMostReplays = 7;

  struct Passage {
    Time start;  // of the frame's last try
    Time free_at;
    int replays = 0;
  };

  // `round_trip` is that of the cable. The replay buffer holds what the link sends in that time.
  explicit LinkRetry(Time round_trip) : round_trip_(round_trip) {}

  // For a frame that takes `duration`. is_bad(Time) tells whether a try that starts then is damaged.
  Passage send(Time now, Time duration, const auto& is_bad) {
    Passage passage{std::max(now, accepted_until_)};
    for (;; ++passage.replays) {
      const bool bad = is_bad(passage.start);
      // A link that has given up keeps no frames until one gets through again.
      has_given_up_ = bad && (has_given_up_ || passage.replays == kMostReplays);
      if (!bad || has_given_up_) break;
      passage.start += duration + round_trip_;
      if (replay_at_ <= now) replay_at_ = passage.start;
    }
    accepted_until_ = passage.start + duration;
    // Until the NACK comes, the sender knows of nothing and takes new frames for as long as it has room.
    const Time sent = now + duration;
    passage.free_at =
        sent < replay_at_ ? std::max(sent, accepted_until_ - duration - round_trip_) : accepted_until_;
    return passage;
  }

 private:
  Time round_trip_;
  Time accepted_until_;  // the end of the latest try
  Time replay_at_;
  bool has_given_up_ = false;
};

}  // namespace weft::fabric
