#include "sim/engine/rack.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/error.h"

namespace weft::engine {

// One window of a rack. The hosts have the even turns, and the leaves the odd ones.
class Rack::Turns {
 public:
  Turns(Rack& rack, Time start, Time end, UnitContext& context)
      : rack_(rack),
        scratch_(rack.scratch_[context.thread]),
        context_(context),
        start_(start),
        end_(end),
        length_(static_cast<std::uint32_t>(rack.delays_.turn().in_ps())),
        members_(static_cast<std::uint32_t>(rack.members_.size())),
        words_(divide_up(members_, 64U)) {
    ensure(end - start <= rack.delays_.longest_window(), "a rack has a turn for all of its window");
    scratch_.lists_.resize(std::max(scratch_.lists_.size(), std::size_t{kTurns / 2} * members_));
    scratch_.due_.resize(std::max(scratch_.due_.size(), std::size_t{kTurns} * words_));
    scratch_.waiting_.assign(1, {});  // so that 0 can end a list
    scratch_.late_.clear();
  }

  void run(std::span<const InboxEntry> inbox) {
    for (const InboxEntry& arrival : inbox) add(*arrival.packet);
    for (std::uint32_t member = 0; member < members_; ++member) plan_visit(member);
    ChunkList sent_within;
    while (pending_ != 0) {
      take_turn(static_cast<std::uint32_t>(std::countr_zero(pending_)));
      const ChunkList sent = context_.outbox.take(rack_.id_);
      for (Chunk* chunk = sent.first; chunk != nullptr; chunk = chunk->next) {
        for (Packet& packet : chunk->packets()) add(packet);
      }
      if (sent.first != nullptr) sent_within.append(sent);
    }
    for (const Packet* packet : scratch_.late_) context_.outbox.append(rack_.id_) = *packet;
    context_.outbox.recycle(sent_within);
  }

 private:
  // The hosts' first turn is the shorter one, so that each side is ahead in its own turns.
  std::uint32_t turn_at(Time time, std::uint32_t member) const {
    const bool is_leaf = member >= rack_.hosts_;
    const Time since = time - start_ + (is_leaf ? Time() : rack_.delays_.to_leaf);
    return static_cast<std::uint32_t>(since.in_ps()) / length_ * 2 + (is_leaf ? 1 : 0);
  }
  Time start_of(std::uint32_t turn) const {
    return start_ + Time::ps(length_) * (turn / 2) - (turn % 2 == 1 ? Time() : rack_.delays_.to_leaf);
  }
  std::uint32_t& list_of(std::uint32_t turn, std::uint32_t member) {
    return scratch_.lists_[turn / 2 * members_ + member];
  }

  void mark_due(std::uint32_t turn, std::uint32_t member) {
    pending_ |= std::uint64_t{1} << turn;
    scratch_.due_[turn * words_ + member / 64] |= std::uint64_t{1} << member % 64;
  }

  void plan_visit(std::uint32_t member) {
    if (const Time deadline = rack_.deadlines_[member]; deadline < end_)
      mark_due(turn_at(deadline, member), member);
  }

  void add(Packet& packet) {
    if (packet.arrival >= end_) return scratch_.late_.push_back(&packet);
    const std::uint32_t member = packet.ingress / kMostPorts;
    const std::uint32_t turn = turn_at(packet.arrival, member);
    ensure(turn >= next_turn_, "no packet is faster than the delays of its rack");
    const auto entry = static_cast<std::uint32_t>(scratch_.waiting_.size());
    scratch_.waiting_.push_back({&packet, std::exchange(list_of(turn, member), entry)});
    mark_due(turn, member);
  }

  void take_turn(std::uint32_t turn) {
    pending_ &= pending_ - 1;
    next_turn_ = turn + 1;
    const Time start = start_of(turn);
    const Time end = std::min(start + Time::ps(length_), end_);
    scratch_.arrivals_.resize(std::max(scratch_.arrivals_.size(), scratch_.waiting_.size()));
    for (std::uint32_t word = 0; word < words_; ++word) {
      for (auto due = std::exchange(scratch_.due_[turn * words_ + word], 0); due != 0; due &= due - 1) {
        const std::uint32_t member = word * 64 + static_cast<std::uint32_t>(std::countr_zero(due));
        const std::span<const InboxEntry> inbox = gather(std::exchange(list_of(turn, member), 0), start);
        Time& deadline = rack_.deadlines_[member];
        if (inbox.empty() && deadline >= end) continue;
        deadline = rack_.members_[member]->run(inbox, end, context_);
        ensure(deadline >= end, "a unit leaves nothing undone in its turn");
        plan_visit(member);
      }
    }
  }

  std::span<const InboxEntry> gather(std::uint32_t list, Time start) {
    InboxEntry* const end = scratch_.arrivals_.data() + scratch_.arrivals_.size();
    InboxEntry* first = end;
    for (; list != 0; list = scratch_.waiting_[list].earlier) {
      Packet& packet = *scratch_.waiting_[list].packet;
      const std::uint32_t port = packet.ingress % kMostPorts;
      packet.ingress = port;
      *--first = {{InboxSorter::key(packet.arrival - start, port)}, &packet};
    }
    return scratch_.sorter_.sort({first, end}, Time::ps(length_));
  }

  Rack& rack_;
  Scratch& scratch_;
  UnitContext& context_;
  const Time start_;
  const Time end_;
  const std::uint32_t length_;  // of a turn, in picoseconds
  const std::uint32_t members_;
  const std::uint32_t words_;  // of Scratch::due_, for each turn
  std::uint64_t pending_ = 0;  // one bit for each turn in which a member is due
  std::uint32_t next_turn_ = 0;
};

Rack::Rack(UnitId id, std::vector<Unit*> members, std::uint32_t hosts, Delays delays,
           std::span<Scratch> scratch)
    : id_(id),
      members_(std::move(members)),
      deadlines_(members_.size()),
      hosts_(hosts),
      delays_(delays),
      scratch_(scratch) {
  ensure(delays.turn() <= InboxSorter::kLongestWindow, "the cables of a rack are short");
}

// What comes down from the fabric passes a leaf and a host, and about as much goes up.
void Rack::prefetch_state(std::size_t arrivals) const {
  if (arrivals < members_.size()) return;
  for (std::size_t member = 0; member < members_.size(); ++member)
    members_[member]->prefetch_state(member < hosts_ ? arrivals / hosts_
                                                     : arrivals * 2 / (members_.size() - hosts_));
}

Time Rack::run(std::span<const InboxEntry> inbox, Time end, UnitContext& context) {
  const Time start = inbox.empty() ? earliest_ : std::min(earliest_, inbox.front().packet->arrival);
  if (start >= end) return earliest_;
  Turns(*this, start, end, context).run(inbox);
  earliest_ = std::ranges::min(deadlines_);
  return earliest_;
}

}  // namespace weft::engine
