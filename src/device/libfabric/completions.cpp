#include "device/libfabric/completions.h"

#include <sched.h>

#include <cstring>

namespace weft::fabric_provider {
namespace {

// Enough for a round trip on loopback. On a busy machine a thread that yields is away for milliseconds.
constexpr std::uint64_t kPollsBeforeYielding = 50;

std::size_t entry_size_of(fi_cq_format format) {
  if (format == FI_CQ_FORMAT_TAGGED) return sizeof(fi_cq_tagged_entry);
  if (format == FI_CQ_FORMAT_DATA) return sizeof(fi_cq_data_entry);
  return format == FI_CQ_FORMAT_MSG ? sizeof(fi_cq_msg_entry) : sizeof(fi_cq_entry);
}

}  // namespace

std::unique_lock<std::mutex> Waiter::await(int timeout, const std::function<bool()>& is_ready) {
  std::unique_lock lock(mutex_);
  if (is_ready()) return lock;
  lock.unlock();
  timeout == 0 ? static_cast<void>(device_.drive(Time())) : device_.stop_driving();
  lock.lock();
  if (timeout < 0) changed_.wait(lock, is_ready);
  if (timeout > 0) changed_.wait_for(lock, std::chrono::milliseconds(timeout), is_ready);
  if (timeout != 0 || is_ready() || ++empty_polls_ < kPollsBeforeYielding) return lock;
  // Programs spin here, and a peer or a device's thread may need this very core.
  lock.unlock();
  sched_yield();
  lock.lock();
  return lock;
}

CompletionQueue::CompletionQueue(Domain& domain, fi_cq_format format, void* context)
    : Object(FI_CLASS_CQ, context), Waiter(domain), entry_size_(entry_size_of(format)) {
  static fi_ops_cq operations{
      .size = sizeof(fi_ops_cq),
      .read = [](fid_cq* queue, void* into,
                 std::size_t count) { return of(queue).read(into, count, nullptr, 0); },
      .readfrom = [](fid_cq* queue, void* into, std::size_t count,
                     fi_addr_t* sources) { return of(queue).read(into, count, sources, 0); },
      .readerr = [](fid_cq* queue, fi_cq_err_entry* into,
                    std::uint64_t) { return of(queue).read_error(*into); },
      .sread = [](fid_cq* queue, void* into, std::size_t count, const void*,
                  int timeout) { return of(queue).read(into, count, nullptr, timeout); },
      .sreadfrom = [](fid_cq* queue, void* into, std::size_t count, fi_addr_t* sources, const void*,
                      int timeout) { return of(queue).read(into, count, sources, timeout); },
      .signal =
          [](fid_cq* queue) {
            of(queue).change([&] { of(queue).signalled_ = true; });
            return 0;
          },
      .strerror =
          [](fid_cq*, int cause, const void*, char* into, std::size_t size) {
            if (into != nullptr) std::snprintf(into, size, "%s", fi_strerror(cause));
            return fi_strerror(cause);
          }};
  ops = &operations;
}

ssize_t CompletionQueue::read(void* into, std::size_t count, fi_addr_t* sources, int timeout) {
  const auto lock =
      await(timeout, [&] { return !entries_.empty() || lost_inject_ || (timeout != 0 && signalled_); });
  if (timeout != 0) signalled_ = false;
  if (entries_.empty() && lost_inject_) {
    entries_.push_back(*lost_inject_);
    lost_inject_.reset();
  }
  if (entries_.empty()) return -FI_EAGAIN;
  if (entries_.front().error != 0) return -FI_EAVAIL;
  std::size_t taken = 0;
  for (; taken < count && !entries_.empty() && entries_.front().error == 0; ++taken, entries_.pop_front()) {
    std::memcpy(static_cast<std::uint8_t*>(into) + taken * entry_size_, &entries_.front().own, entry_size_);
    if (sources != nullptr) sources[taken] = entries_.front().source;
  }
  return static_cast<ssize_t>(taken);
}

ssize_t CompletionQueue::read_error(fi_cq_err_entry& into) {
  const auto lock = await(0, [] { return true; });
  if (entries_.empty() || entries_.front().error == 0) return -FI_EAGAIN;
  const Entry& entry = entries_.front();
  std::memcpy(&into, &entry.own, sizeof entry.own);
  into.olen = entry.cut_off;
  into.err = entry.error;
  into.prov_errno = entry.cause != 0 ? entry.cause : entry.error;
  if (std::exchange(into.err_data_size, 0) == 0) into.err_data = nullptr;
  entries_.pop_front();
  return 1;
}

Counter::Counter(Domain& domain, void* context) : Object(FI_CLASS_CNTR, context), Waiter(domain) {
  static fi_ops_cntr operations{
      .size = sizeof(fi_ops_cntr),
      .read = [](fid_cntr* counter) { return of(counter).read(&Counter::successes_); },
      .readerr = [](fid_cntr* counter) { return of(counter).read(&Counter::errors_); },
      .add = [](fid_cntr* counter,
                std::uint64_t value) { return of(counter).set(&Counter::successes_, value, true); },
      .set = [](fid_cntr* counter,
                std::uint64_t value) { return of(counter).set(&Counter::successes_, value, false); },
      .wait = [](fid_cntr* counter, std::uint64_t threshold,
                 int timeout) { return of(counter).wait(threshold, timeout); },
      .adderr = [](fid_cntr* counter,
                   std::uint64_t value) { return of(counter).set(&Counter::errors_, value, true); },
      .seterr = [](fid_cntr* counter,
                   std::uint64_t value) { return of(counter).set(&Counter::errors_, value, false); }};
  ops = &operations;
}

int Counter::set(std::uint64_t Counter::* which, std::uint64_t value, bool adds) {
  change([&] { this->*which = value + (adds ? this->*which : 0); });
  return 0;
}

std::uint64_t Counter::read(std::uint64_t Counter::* which) {
  const auto lock = await(0, [] { return false; });
  return this->*which;
}

int Counter::wait(std::uint64_t threshold, int timeout) {
  std::optional<std::uint64_t> errors_before;
  const auto has_new_errors = [&] { return errors_ != (errors_before = errors_before.value_or(errors_)); };
  const auto lock = await(timeout, [&] { return has_new_errors() || successes_ >= threshold; });
  if (successes_ >= threshold) return 0;
  return has_new_errors() ? -FI_EAVAIL : -FI_ETIMEDOUT;
}

}  // namespace weft::fabric_provider
