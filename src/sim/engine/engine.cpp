#include "sim/engine/engine.h"

#include <algorithm>
#include <exception>

#include "core/error.h"
#include "sim/engine/threads.h"

namespace weft::engine {
namespace {

// A large window's packets go to other processes in rounds, so that few are held twice at a time.
constexpr std::size_t kBytesPerRound = std::size_t{1} << 21;

// What a process tells the others after each round's packets.
struct RoundStatus {
  Time next_event;
  bool more_packets = false;
  bool interrupted = false;
};

}  // namespace

Engine::Engine(std::span<Unit* const> units, const EngineOptions& options)
    : lookahead_(std::min(options.lookahead, InboxSorter::kLongestWindow)),
      least_shared_work_(options.least_shared_work),
      team_(*options.team),
      pool_{.lookahead = lookahead_, .interrupt = options.interrupt} {
  ensure(lookahead_ > Time() && options.threads > 0, "the engine has a lookahead and a thread");
  for (unsigned index = 0; index < options.threads; ++index) {
    pool_.workers.push_back(
        std::make_unique<Worker>(pool_, index, options.threads + team_.size(), units.size(), store_));
    if (options.shuffle_visits) pool_.workers.back()->shuffle_visits(mix(*options.shuffle_visits, index));
  }
  pool_.addresses.reserve(units.size());
  for (std::uint32_t unit = 0; unit < units.size(); ++unit) {
    const Place place = options.places.empty() ? Place{0, unit % options.threads} : options.places[unit];
    if (place.process == team_.member() && units[unit] == nullptr) {
      pool_.addresses.emplace_back();
    } else if (place.process == team_.member()) {
      pool_.addresses.push_back(
          {place.thread, pool_.workers[place.thread]->add_unit(UnitId{unit}, *units[unit])});
    } else {
      pool_.addresses.push_back({options.threads + place.process, unit});
    }
  }
}

Time Engine::next_event() const {
  Time earliest = next_event_elsewhere_;
  for (const auto& worker : pool_.workers) earliest = std::min(earliest, worker->next_event());
  return earliest;
}

void Engine::wake(UnitId unit, Time time) {
  ensure(time >= window_.end, "a unit is not woken in the past");
  const Address address = pool_.addresses[index_of(unit)];
  pool_.workers.at(address.owner)->wake(address.slot, time);
}

bool Engine::open_window(Time end) {
  const Time start = next_event();
  if (start >= end || interrupted_at_) return false;
  window_ = {start, std::min(start + lookahead_, end), window_.number + 1};
  return true;
}

void Engine::close_window() {
  if (pool_.interrupted()) interrupted_at_ = window_.end;
  if (team_.size() > 1) exchange_packets();
}

void Engine::exchange_packets() {
  next_event_elsewhere_ = Time::never();
  RoundStatus mine{next_event(), false, interrupted_at_.has_value()};
  Worker& receiver = *pool_.workers.front();
  for (bool more = true; std::exchange(more, false);) {
    std::vector<Packer> packers(team_.size());
    mine.more_packets = false;
    for (unsigned process = 0; process < team_.size(); ++process) {
      for (const auto& worker : pool_.workers) {
        if (!worker->export_packets(process, window_, packers[process], kBytesPerRound))
          mine.more_packets = true;
      }
    }
    std::vector<Buffer> outgoing;
    for (Packer& packer : packers) {
      packer(mine);
      outgoing.push_back(packer.take());
    }
    for (const Buffer& message :
         team_.exchange(std::vector<std::span<const std::byte>>(outgoing.begin(), outgoing.end()))) {
      const std::size_t packet_bytes = message.size() - sizeof(RoundStatus);
      receiver.import_packets(Unpacker(std::span(message).first(packet_bytes)), window_);
      const auto theirs = Unpacker(std::span(message).subspan(packet_bytes)).next<RoundStatus>();
      next_event_elsewhere_ = std::min(next_event_elsewhere_, theirs.next_event);
      more = more || theirs.more_packets;
      if (theirs.interrupted) interrupted_at_ = window_.end;
    }
  }
}

// Runs windows on this thread while they hold little work. True if one with more has been left open.
bool Engine::run_light_windows(Time end) {
  while (open_window(end)) {
    std::size_t work = 0;
    for (const auto& worker : pool_.workers) work += worker->recent_work();
    if (pool_.workers.size() > 1 && work >= least_shared_work_) return true;
    for (const auto& worker : pool_.workers) worker->run(window_);
    close_window();
  }
  return false;
}

void Engine::run_until(Time end) {
  if (run_light_windows(end)) run_threads(end);
}

void Engine::run_threads(Time end) {
  const auto threads = static_cast<unsigned>(pool_.workers.size());
  std::vector<std::exception_ptr> errors(threads);
  const auto guarded = [&](unsigned index, const auto& work) {
    try {
      work();
    } catch (...) {
      errors[index] = std::current_exception();
    }
  };
  bool open = true;
  Barrier barrier(threads);
  run_on_threads(threads, [&](unsigned index) {
    while (open) {
      guarded(index, [&] { pool_.workers[index]->run(window_); });
      barrier.arrive_and_wait([&] {
        open = false;
        if (std::ranges::any_of(errors, [](const auto& error) { return error != nullptr; })) return;
        guarded(index, [&] {
          close_window();
          open = run_light_windows(end);
        });
      });
    }
  });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

void Engine::shrink() {
  if (packets_on_links() > 0) return;
  for (const auto& worker : pool_.workers) worker->forget_spare_chunks();
  store_.clear();
}

Counters Engine::counters() const {
  Counters sum;
  for (const auto& worker : pool_.workers) sum += worker->counters();
  return sum;
}

std::uint64_t Engine::packets_on_links() const {
  std::uint64_t count = 0;
  for (const auto& worker : pool_.workers) count += worker->packets_held();
  return count;
}

}  // namespace weft::engine
