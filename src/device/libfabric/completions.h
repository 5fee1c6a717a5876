// Completion queues and counters. A thread that finds nothing in one does the device's work meanwhile.
#pragma once

#include <rdma/fi_eq.h>

#include <condition_variable>
#include <deque>

#include "device/libfabric/domain.h"

namespace weft::fabric_provider {

class Waiter {
 public:
  explicit Waiter(Domain& domain) : domain_(domain.users), device_(*domain.device) {}

 protected:
  void change(const auto& action) {
    {
      const std::lock_guard lock(mutex_);
      action();
      empty_polls_ = 0;
    }
    changed_.notify_all();
  }
  // Locks, once `is_ready` holds or `timeout` milliseconds have passed. A negative timeout never passes.
  std::unique_lock<std::mutex> await(int timeout, const std::function<bool()>& is_ready);

 private:
  Use domain_;
  net::Device& device_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t empty_polls_ = 0;
};

class CompletionQueue : public Object<CompletionQueue, fid_cq>, Waiter {
 public:
  struct Entry {
    fi_cq_tagged_entry own{};  // each other format is a front part of this one
    fi_addr_t source = FI_ADDR_NOTAVAIL;
    int error = 0;
    int cause = 0;  // an errno
    std::size_t cut_off = 0;
  };

  CompletionQueue(Domain& domain, fi_cq_format format, void* context);

  void add(const Entry& entry) {
    change([&] {
      entries_.push_back(entry);
      if (entry.error != 0) lost_inject_.reset();
    });
  }
  // An inject has no context, and Open MPI crashes on an entry without one. So this is reported only if no
  // other operation fails with it.
  void add_lost_inject(const Entry& entry) {
    change([&] { lost_inject_ = entry; });
  }

 private:
  ssize_t read(void* into, std::size_t count, fi_addr_t* sources, int timeout);
  ssize_t read_error(fi_cq_err_entry& into);

  std::size_t entry_size_;
  std::deque<Entry> entries_;
  std::optional<Entry> lost_inject_;
  bool signalled_ = false;
};

class Counter : public Object<Counter, fid_cntr>, Waiter {
 public:
  Counter(Domain& domain, void* context);

  void count(bool succeeded) {
    change([&] { ++(succeeded ? successes_ : errors_); });
  }

 private:
  int set(std::uint64_t Counter::* which, std::uint64_t value, bool adds);
  std::uint64_t read(std::uint64_t Counter::* which);
  int wait(std::uint64_t threshold, int timeout);

  std::uint64_t successes_ = 0;
  std::uint64_t errors_ = 0;
};

}  // namespace weft::fabric_provider
