#include "device/lab/hosts/system.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "core/text/text.h"

namespace weft::lab {
namespace {

void write_whole(const Descriptor& file, std::string_view content, std::string_view action) {
  while (!content.empty()) {
    content.remove_prefix(
        static_cast<std::size_t>(or_throw(write(file.get(), content.data(), content.size()), action)));
  }
}

// An ordinary user's PATH lacks the folders that tc is in.
std::string iproute_path(const std::string& program) {
  for (const char* folder : {"/usr/sbin/", "/sbin/"}) {
    if (access((folder + program).c_str(), X_OK) == 0) return folder + program;
  }
  return program;
}

}  // namespace

void write_system_file(const std::string& path, std::string_view content) {
  const std::string action = "write " + path;
  write_whole(Descriptor(or_throw(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644), action)), content,
              action);
}

Descriptor memory_file(std::string_view content) {
  constexpr std::string_view kAction = "make a file in memory";
  Descriptor file(or_throw(memfd_create("weft-lab", MFD_CLOEXEC), kAction));
  write_whole(file, content, kAction);
  or_throw(lseek(file.get(), 0, SEEK_SET), kAction);
  return file;
}

std::string path_for_children(const Descriptor& file) {
  // /proc may number processes as an outer PID namespace does, so getpid() will not do.
  return fmt::format("/proc/{}/fd/{}", std::filesystem::read_symlink("/proc/self").string(), file.get());
}

void exit_with(const std::function<int()>& work) {
  try {
    _exit(work());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
  }
  _exit(EXIT_FAILURE);
}

int shell_status(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

void run_iproute(const std::string& program, const std::vector<std::string>& options,
                 std::string_view batch) {
  std::vector<std::string> words{iproute_path(program)};
  words.insert(words.end(), options.begin(), options.end());
  words.insert(words.end(), {"-batch", "-"});
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t index = 0; index < words.size(); ++index) arguments[index] = words[index].data();

  const Descriptor input = memory_file(batch);
  const Descriptor errors = memory_file("");
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, input.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, errors.get(), STDERR_FILENO);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, arguments[0], &files, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  if (failure != 0) {
    throw std::system_error(failure, std::generic_category(),
                            fmt::format("cannot run {}, which comes with the package iproute2", program));
  }
  int status = 0;
  or_throw(waitpid(child, &status, 0), "wait for " + program);
  if (status == 0) return;
  std::array<char, 512> said{};
  or_throw(pread(errors.get(), said.data(), said.size() - 1, 0), "read the errors of " + program);
  throw std::runtime_error(fmt::format("{} failed: {}", program, split(said.data(), '\n').front()));
}

}  // namespace weft::lab
