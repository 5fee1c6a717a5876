#include "app/facade/memory.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>

#include "core/error.h"

namespace weft::facade {
namespace {

constexpr std::int64_t kUnlimited = std::numeric_limits<std::int64_t>::max();

std::int64_t machine_room() {
  std::ifstream file("/proc/meminfo");
  std::int64_t kib = 0;
  for (std::string word; file >> word;) {
    if (word == "MemAvailable:" && file >> kib) return kib * 1024;
  }
  return kUnlimited;
}

// Containers and batch systems set their limits here. A line is "id:controllers:path".
std::int64_t control_group_limit() {
  std::int64_t least = kUnlimited;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    const std::filesystem::path root = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (std::filesystem::path group = line.substr(line.rfind(':') + 1);; group = group.parent_path()) {
      std::ifstream file(root / group.relative_path() / (unified ? "memory.max" : "memory.limit_in_bytes"));
      if (std::int64_t limit = 0; file >> limit) least = std::min(least, limit);
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

std::int64_t address_space_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0) return kUnlimited;
  return static_cast<std::int64_t>(std::min<rlim_t>(limit.rlim_cur, kUnlimited));
}

std::string in_gb(Bytes size) { return fmt::format("{:.3g} GB", size.real() / 1e9); }

// What the machine can give without swapping, within the limits of this process.
Bytes available_memory() {
  return Bytes(std::min({machine_room(), control_group_limit(), address_space_limit()}));
}

}  // namespace

MemoryRoom memory_room(std::optional<Bytes> limit, engine::Team& team) {
  if (limit) return {*limit, true};
  std::array<char, 256> machine{};
  gethostname(machine.data(), machine.size() - 1);
  const Bytes share = available_memory() / std::ranges::count(team.gather(machine), machine);
  return {std::ranges::min(team.gather(share)), false};
}

void refuse_unless_it_fits(const sim::Estimate& estimate, unsigned processes, const MemoryRoom& room) {
  const Bytes part = estimate.unshared_memory + (estimate.memory - estimate.unshared_memory) / processes;
  if (part <= room.size) return;
  throw InputError(
      fmt::format("the run needs about {} of memory{}, and {} {}. Make it smaller, split it over machines "
                  "with mpirun, or "
                  "try it anyway with a higher --memory-limit",
                  in_gb(part), processes > 1 ? " in each process" : "",
                  room.set_by_user ? "the limit is" : "this machine can give it", in_gb(room.size)));
}

}  // namespace weft::facade
