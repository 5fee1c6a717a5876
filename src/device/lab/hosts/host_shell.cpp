#include "device/lab/hosts/host_shell.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "device/lab/hosts/device_config.h"
#include "device/lab/hosts/host_config.h"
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
void offer_own_programs() {
  const std::filesystem::path folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  // An installed lib/weft has a link to the program. Putting that folder first in PATH, and not /usr/bin,
  // leaves the order of the user's other programs alone.
  const std::filesystem::path installed = folder.parent_path() / "lib/weft";
  prepend_to("PATH", std::filesystem::exists(installed / "weft") ? installed : folder);
  for (const std::filesystem::path& libraries : {folder / "lib", installed}) {
    if (!std::filesystem::exists(libraries / "libweft_verbs.so")) continue;
    prepend_to("LD_LIBRARY_PATH", libraries);
    // A sanitizer's library cannot be loaded into programs that were built without it.
    if (WEFT_SANITIZED != 0) return;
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
  for (const Host& host : plan.hosts) paths_.push_back(memory_file(paths_file(plan, host)));
  offer_own_programs();
}

pid_t HostShell::start(const Command& command, bool reads_input) const {
  const HostIndex index = plan_.host_of(command);
  const Host& host = plan_.host(index);
  const Variables variables = device_variables(plan_, host, path_for_children(paths_[index_of(index)]));
  if (const pid_t child = or_throw(fork(), "start a command"); child != 0) return child;
  exit_with([&] {
    enter_network(namespaces_.network_of(index));
    or_throw(unshare(CLONE_NEWUTS | CLONE_NEWNS), "make a host's namespaces");
    or_throw(sethostname(host.name.data(), host.name.size()), "name a host");
    // Where this is refused, /sys/class/net goes on listing the machine's interfaces.
    mount("sysfs", "/sys", "sysfs", kPlainMount | MS_RDONLY, nullptr);
    for (const auto& [name, value] : variables) {
      or_throw(value.empty() ? unsetenv(name.c_str()) : setenv(name.c_str(), value.c_str(), 1),
               "set " + name);
    }
    if (!reads_input) dup2(or_throw(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null"), STDIN_FILENO);
    if (output_to_stderr_) dup2(STDERR_FILENO, STDOUT_FILENO);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    return or_throw(execl("/bin/sh", "sh", "-c", command.text.c_str(), nullptr), "run /bin/sh");
  });
}

}  // namespace weft::lab
