// One deadline for each of a fixed number of things, with the earliest always at hand (a tournament tree).
// Of equal deadlines, the lowest index wins.
//
// A node is one word, with the time since a base above the index, so that a match is one comparison. That
// leaves room for minutes. A deadline that is further off is kept aside until it is the earliest.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "core/prefetch.h"
#include "core/units.h"

namespace weft {

class Deadlines {
 public:
  explicit Deadlines(std::uint32_t count)
      : leaves_(std::bit_ceil(count)),
        index_bits_(std::max(4, std::countr_zero(leaves_))),
        tree_(std::size_t{leaves_} * 2) {
    build({});
  }

  Time earliest() const { return earliest_; }
  std::uint32_t earliest_index() const { return static_cast<std::uint32_t>(tree_[1]) & (leaves_ - 1); }

  void prefetch_state() const { prefetch_all(tree_); }

  void set(std::uint32_t index, Time time) {
    Key winner = key_of(index, time);
    std::size_t node = leaves_ + index;
    Key* const tree = tree_.data();
    if (tree[node] == winner && since_base(winner) != far()) return;
    for (; node != 1; node /= 2) {
      tree[node] = winner;
      winner = std::min(winner, tree[node ^ 1]);
    }
    set_root(winner);
  }

  // As set(), but it never makes a deadline later. That is cheaper, since it can stop at the first match that
  // the new deadline loses.
  void bring_forward(std::uint32_t index, Time time) {
    if (time >= time_of(index)) return;
    const Key key = key_of(index, time);
    std::size_t node = leaves_ + index;
    for (; node != 1 && key < tree_[node]; node /= 2) tree_[node] = key;
    if (node == 1 && key < tree_[1]) set_root(key);
  }

 private:
  using Key = std::uint64_t;

  // The two largest times of a key.
  Key never() const { return ~Key{0} >> index_bits_; }
  Key far() const { return never() - 1; }
  Key since_base(Key key) const { return key >> index_bits_; }

  Time time_in(Key key) const {
    const Key since = since_base(key);
    if (since < far()) return base_ + Time::ps(static_cast<std::int64_t>(since));
    return since == never() ? Time::never() : far_[key & (leaves_ - 1)];
  }
  Time time_of(std::uint32_t index) const { return time_in(tree_[leaves_ + index]); }

  Key key_of(std::uint32_t index, Time time) {
    auto since = static_cast<Key>((time - base_).in_ps());
    if (time >= Time::never()) {
      since = never();
    } else if (since >= far()) [[unlikely]] {
      since = set_aside(index, time);
    }
    return since << index_bits_ | index;
  }

  void set_root(Key key) {
    tree_[1] = key;
    if (since_base(key) == far()) [[unlikely]] {
      move_base(Time::never());
    }
    earliest_ = time_in(tree_[1]);
  }

  [[gnu::noinline]] Key set_aside(std::uint32_t index, Time time) {
    if (time < base_) {
      move_base(time);
      return static_cast<Key>((time - base_).in_ps());
    }
    far_.resize(leaves_);
    far_[index] = time;
    return far();
  }

  // To well before `time` and every deadline, since earlier ones may yet be set.
  [[gnu::noinline]] void move_base(Time time) {
    std::vector<Time> times(leaves_);
    for (std::uint32_t index = 0; index < leaves_; ++index) times[index] = time_of(index);
    base_ = std::min(time, std::ranges::min(times)) - Time::ps(static_cast<std::int64_t>(far() / 2));
    build(times);
  }

  void build(const std::vector<Time>& times) {
    for (std::uint32_t index = 0; index < leaves_; ++index)
      tree_[leaves_ + index] = key_of(index, times.empty() ? Time::never() : times[index]);
    for (std::size_t node = leaves_ - 1; node > 0; --node)
      tree_[node] = std::min(tree_[node * 2], tree_[node * 2 + 1]);
  }

  Time earliest_ = Time::never();
  Time base_;
  std::uint32_t leaves_;
  int index_bits_;
  std::vector<Key> tree_;
  std::vector<Time> far_;  // by index; made on first use
};

}  // namespace weft
