#include "app/cli/process.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include "core/random.h"

namespace weft::cli {
namespace {

engine::Team* joined = nullptr;
std::uint64_t digest_of_arguments = 0;
std::atomic<bool> interrupted = false;

std::uint64_t digest(std::uint64_t so_far, std::string_view text) {
  return mix(so_far, std::hash<std::string_view>()(text));
}

// A pipe has been read already, and counts as empty.
std::uint64_t digest_file(std::uint64_t so_far, const std::string& path) {
  std::error_code unreadable;
  if (!std::filesystem::is_regular_file(path, unreadable)) return so_far;
  std::string block(std::size_t{1} << 16, 0);
  for (std::ifstream file(path, std::ios::binary); file;) {
    file.read(block.data(), std::ssize(block));
    so_far = digest(so_far, std::string_view(block).substr(0, static_cast<std::size_t>(file.gcount())));
  }
  return so_far;
}

void catch_once(int number, struct sigaction& before) {
  struct sigaction action{};
  action.sa_handler = [](int /*number*/) { interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(number, &action, &before);
}

}  // namespace

engine::Team& team() { return joined != nullptr ? *joined : engine::Team::alone(); }

void join(engine::Team& others, std::span<const char* const> arguments) {
  joined = &others;
  for (const char* argument : arguments) digest_of_arguments = digest(digest_of_arguments, argument);
  if (leads()) return;
  const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);
  close(nowhere);
}

void require_agreement(std::vector<std::string> files, const std::optional<std::string>& scenario) {
  if (team().size() == 1) return;
  if (scenario) files.push_back(*scenario);
  std::uint64_t mine = digest_of_arguments;
  for (const std::string& file : files) mine = digest_file(mine, file);
  const std::vector<std::uint64_t> all = team().gather(mine);
  if (std::ranges::count(all, mine) != std::ssize(all))
    throw InputError("the MPI ranks were given different arguments, or see different input files");
}

MemoryRoom memory_room(std::optional<Bytes> limit) {
  if (limit) return {*limit, true};
  std::array<char, 256> machine{};
  gethostname(machine.data(), machine.size() - 1);
  const Bytes share = available_memory() / std::ranges::count(team().gather(machine), machine);
  return {std::ranges::min(team().gather(share)), false};
}

void guard_outputs() {
  // Otherwise the next file opened would take the stream's number, and the text meant for it.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
  // Caught, not ignored, since the lab's commands would inherit that.
  std::signal(SIGXFSZ, [](int /*number*/) {});
}

InterruptCatcher::InterruptCatcher() {
  catch_once(SIGINT, before_interrupt_);
  catch_once(SIGTERM, before_termination_);
}

InterruptCatcher::~InterruptCatcher() {
  sigaction(SIGINT, &before_interrupt_, nullptr);
  sigaction(SIGTERM, &before_termination_, nullptr);
}

const std::atomic<bool>& InterruptCatcher::flag() { return interrupted; }

}  // namespace weft::cli
