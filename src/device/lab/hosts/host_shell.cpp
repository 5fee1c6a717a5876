#include "device/lab/hosts/host_shell.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "device/lab/hosts/device_config.h"
#include "device/lab/hosts/host_config.h"
#include "device/lab/hosts/mpi_launch.h"
#include "device/lab/hosts/system.h"

namespace weft::lab {
namespace {

constexpr unsigned long kPlainMount = MS_NOSUID | MS_NODEV | MS_NOEXEC;

// The file lives in a tmpfs that is mounted only for as long as it takes to bind it.
void replace_hosts_file(const std::string& content) {
  constexpr std::string_view kAction = "give the hosts their names in /etc/hosts";
  or_throw(mount("tmpfs", "/sys", "tmpfs", kPlainMount, nullptr), kAction);
  write_system_file("/sys/hosts", content);
  or_throw(mount("/sys/hosts", "/etc/hosts", nullptr, MS_BIND, nullptr), kAction);
  or_throw(umount2("/sys", MNT_DETACH), kAction);
  // Where there is a name cache, it would answer from the machine's own file.
  mount("tmpfs", "/var/run/nscd", "tmpfs", kPlainMount, nullptr);
}

void prepend_to(const char* variable, const std::string& item) {
  const char* const before = std::getenv(variable);
  setenv(variable, (before == nullptr || *before == '\0' ? item : item + ':' + before).c_str(), 1);
}

// The commands get this very program and its libraries, whether from a build or installed.
void offer_own_programs(bool preloads) {
  const std::filesystem::path folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  // An installed lib/weft has a link to the program. Putting that folder first in PATH, and not /usr/bin,
  // leaves the order of the user's other programs alone.
  const std::filesystem::path installed = folder.parent_path() / "lib/weft";
  prepend_to("PATH", std::filesystem::exists(installed / "weft") ? installed : folder);
  for (const std::filesystem::path& libraries : {folder / "lib", installed}) {
    if (!std::filesystem::exists(libraries / "libweft_verbs.so")) continue;
    prepend_to("LD_LIBRARY_PATH", libraries);
    prepend_to("FI_PROVIDER_PATH", libraries);
    prepend_to("PYTHONPATH", libraries / "python");
    // A sanitizer's library cannot be loaded into programs that were built without it.
    if (WEFT_SANITIZED != 0 || !preloads) return;
    // LD_PRELOAD is split at spaces too.
    const bool plain = libraries.string().find(' ') == std::string::npos;
    prepend_to("LD_PRELOAD", plain ? libraries / "libweft_verbs.so" : "libweft_verbs.so");
    // AddressSanitizer otherwise refuses to start behind a preloaded library.
    prepend_to("ASAN_OPTIONS", "verify_asan_link_order=0");
    return;
  }
}

}  // namespace

HostShell::HostShell(const Plan& plan, const Namespaces& namespaces, bool output_to_stderr)
    : plan_(plan), namespaces_(namespaces), output_to_stderr_(output_to_stderr) {
  or_throw(mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr), "keep the lab's mounts to itself");
  replace_hosts_file(hosts_file(plan));
  has_own_proc_ = mount("proc", "/proc", "proc", kPlainMount, nullptr) == 0;
  for (const Host& host : plan.hosts) {
    paths_.push_back(memory_file(paths_file(plan, host)));
    or_throw(unshare(CLONE_NEWUTS), "make a host's namespaces");
    or_throw(sethostname(host.name.data(), host.name.size()), "name a host");
    names_.emplace_back(or_throw(open("/proc/self/ns/uts", O_RDONLY | O_CLOEXEC), "open a host's namespace"));
  }
  // MPI would take weft0 for hardware that it has drivers for, and reaches MRC through libfabric.
  const bool runs_mpi = !plan.commands.back().ranks.empty();
  offer_own_programs(!runs_mpi);
  if (runs_mpi) prepare_mpi(plan.commands.back());
}

Variables HostShell::variables_of(HostIndex index) const {
  return device_variables(plan_, plan_.host(index), path_for_children(paths_[index_of(index)]));
}

void HostShell::prepare_mpi(const Command& job) {
  // Open MPI names its folders by host and process number, which are the same in every lab.
  or_throw(mount("tmpfs", "/dev/shm", "tmpfs", MS_NOSUID | MS_NODEV, nullptr),
           "give MPI a /dev/shm of its own");
  std::vector<HostAccess> hosts;
  hosts.reserve(plan_.hosts.size());
  for (std::uint32_t index = 0; index < plan_.hosts.size(); ++index) {
    hosts.push_back({plan_.hosts[index].name, path_for_children(namespaces_.network_of(HostIndex{index})),
                     path_for_children(names_[index]), variables_of(HostIndex{index})});
  }
  remote_shell_ = memory_file(remote_shell_script(hosts));
  rank_script_ = memory_file(rank_script(hosts, job.text));
}

pid_t HostShell::start(const Command& command, bool is_last) const {
  const HostIndex index = plan_.host_of(command);
  Variables variables = variables_of(index);
  if (is_last) {
    const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
    variables.emplace_back("WEFT_FAULT_CLOCK", std::to_string(now.count()));
  }
  const bool is_mpi = !command.ranks.empty();
  if (is_mpi)
    std::ranges::copy(launch_variables(index, path_for_children(remote_shell_)),
                      std::back_inserter(variables));
  const std::string line = is_mpi ? launch_line(command, path_for_children(rank_script_)) : command.text;
  if (const pid_t child = or_throw(fork(), "start a command"); child != 0) return child;
  exit_with([&] {
    enter_network(namespaces_.network_of(index));
    or_throw(setns(names_[index_of(index)].get(), CLONE_NEWUTS), "enter a host's namespace");
    or_throw(unshare(CLONE_NEWNS), "make a host's namespaces");
    // Where this is refused, /sys/class/net goes on listing the machine's interfaces.
    mount("sysfs", "/sys", "sysfs", kPlainMount | MS_RDONLY, nullptr);
    for (const auto& [name, value] : variables) {
      or_throw(value.empty() ? unsetenv(name.c_str()) : setenv(name.c_str(), value.c_str(), 1),
               "set " + name);
    }
    if (!is_last) dup2(or_throw(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null"), STDIN_FILENO);
    if (output_to_stderr_) dup2(STDERR_FILENO, STDOUT_FILENO);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    return or_throw(execl("/bin/sh", "sh", "-c", line.c_str(), nullptr), "run /bin/sh");
  });
}

}  // namespace weft::lab
