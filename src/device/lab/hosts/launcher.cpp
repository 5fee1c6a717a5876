#include "device/lab/hosts/launcher.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>

#include "core/text/number_text.h"
#include "device/lab/hosts/host_shell.h"
#include "device/lab/hosts/system.h"

namespace weft::lab {
namespace {

using namespace std::chrono_literals;

constexpr auto kPollInterval = 10ms;
// The launcher polls a command that keeps computing this many times, and then starts the next anyway.
constexpr int kMostPolls = 200;
constexpr int kPollsWithoutProc = 30;
constexpr int kPollsBeforeKilling = 100;

sigset_t stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  // A blocked signal is queued even if it is ignored, which would defeat nohup.
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);
  return signals;
}

// Whether any thread of a process numbered `first` or higher is running or reading from a disk.
bool any_busy_from(pid_t first) {
  std::error_code gone;
  const std::filesystem::directory_iterator end;
  for (std::filesystem::directory_iterator process("/proc", gone); process != end; process.increment(gone)) {
    if (to_number<pid_t>(process->path().filename().string()).value_or(0) < first) continue;
    for (std::filesystem::directory_iterator task(process->path() / "task", gone); task != end;
         task.increment(gone)) {
      std::string stat;
      std::getline(std::ifstream(task->path() / "stat"), stat);
      // The state follows the name, which may hold any character.
      const std::size_t name_end = stat.rfind(") ");
      if (name_end != std::string::npos && (stat[name_end + 2] == 'R' || stat[name_end + 2] == 'D'))
        return true;
    }
  }
  return false;
}

class FirstProcess {
 public:
  FirstProcess(const Plan& plan, const Namespaces& namespaces, const Descriptor& channel,
               bool output_to_stderr)
      : plan_(plan), channel_(channel), shell_(plan, namespaces, output_to_stderr), awaited_(stop_signals()) {
    sigaddset(&awaited_, SIGCHLD);
    sigprocmask(SIG_BLOCK, &awaited_, nullptr);
  }

  // Returns the lab's status.
  int run() {
    for (const Command& command : plan_.commands) {
      const bool last = &command == &plan_.commands.back();
      if (last) await_release();
      started_.push_back(shell_.start(command, last));
      if (!last) wait_until_asleep(started_.back());
      if (status_) break;
    }
    while (!status_) wait_for_signal(1h);
    kill(-1, stop_signal_);
    for (int polls = 0; polls < kPollsBeforeKilling && kill(-1, 0) == 0; ++polls)
      wait_for_signal(kPollInterval);
    return *status_;
  }

 private:
  void tell(const Launcher::Event& event) const {
    or_throw(send(channel_.get(), &event, sizeof event, MSG_NOSIGNAL), "reach the lab");
  }

  void await_release() const {
    tell({Launcher::Event::Kind::kLastIsReady});
    char released = 0;
    if (recv(channel_.get(), &released, 1, 0) != 1) _exit(EXIT_FAILURE);
  }

  // Waits until the command and its children have all gone to sleep, as a server does once it listens.
  void wait_until_asleep(pid_t command) {
    int idle_polls = 0;
    const int enough = shell_.has_own_proc() ? 2 : kPollsWithoutProc;
    for (int polls = 0; polls < kMostPolls && idle_polls < enough && !status_; ++polls) {
      wait_for_signal(kPollInterval);
      idle_polls = shell_.has_own_proc() && any_busy_from(command) ? 0 : idle_polls + 1;
    }
  }

  // Waits at most `timeout` for a signal, and collects the processes that have ended.
  void wait_for_signal(std::chrono::nanoseconds timeout) {
    const timespec limit{timeout / 1s, (timeout % 1s).count()};
    const int signal = sigtimedwait(&awaited_, nullptr, &limit);
    if (signal > 0 && signal != SIGCHLD && !status_) {
      status_ = 128 + signal;
      stop_signal_ = signal;
    }
    int wait_status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &wait_status, WNOHANG)) > 0;) {
      const auto command = std::ranges::find(started_, ended);
      if (command == started_.end() || status_) continue;
      *command = 0;
      const auto index = static_cast<std::uint32_t>(command - started_.begin());
      if (index + 1 == plan_.commands.size()) status_ = shell_status(wait_status);
      tell({Launcher::Event::Kind::kEnded, index, shell_status(wait_status)});
    }
  }

  const Plan& plan_;
  const Descriptor& channel_;
  HostShell shell_;
  sigset_t awaited_;
  std::vector<pid_t> started_;
  std::optional<int> status_;
  int stop_signal_ = SIGTERM;
};

}  // namespace

Launcher::Launcher(const Plan& plan, const Namespaces& namespaces, bool output_to_stderr) {
  std::array<int, 2> ends{};
  or_throw(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "make a socket pair");
  channel_ = Descriptor(ends[0]);
  const Descriptor far_end(ends[1]);
  const sigset_t signals = stop_signals();
  sigprocmask(SIG_BLOCK, &signals, &original_mask_);
  signals_ = Descriptor(or_throw(signalfd(-1, &signals, SFD_CLOEXEC), "watch for signals"));

  std::fflush(nullptr);
  // This acts as fork() into a new PID namespace. After unshare(CLONE_NEWPID), the lab could start no process
  // once that namespace had ended.
  const long child = or_throw(syscall(SYS_clone, CLONE_NEWPID | CLONE_NEWNS | SIGCHLD, 0L, 0L, 0L, 0L),
                              "make a PID namespace");
  if (child != 0) {
    first_process_ = static_cast<pid_t>(child);
    return;
  }
  // If the lab has died already, await_release() finds its end closed.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  channel_ = {};
  exit_with([&] { return FirstProcess(plan, namespaces, far_end, output_to_stderr).run(); });
}

Launcher::~Launcher() {
  if (first_process_) {
    kill(*first_process_, SIGKILL);
    waitpid(*first_process_, nullptr, 0);
  }
  // A signal that came as the commands ended has had its effect.
  const sigset_t signals = stop_signals();
  const timespec at_once{};
  while (sigtimedwait(&signals, nullptr, &at_once) > 0) {
  }
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

Launcher::Event Launcher::next_event() {
  Event event;
  if (recv(channel_.get(), &event, sizeof event, 0) == sizeof event) return event;
  int wait_status = 0;
  or_throw(waitpid(*std::exchange(first_process_, std::nullopt), &wait_status, 0), "wait for the commands");
  return {.kind = Event::Kind::kAllGone, .status = shell_status(wait_status)};
}

void Launcher::release_last() const {
  // If this fails the far end is gone, which next_event() will tell.
  send(channel_.get(), "", 1, MSG_NOSIGNAL);
}

void Launcher::pass_signal_on() const {
  signalfd_siginfo signal{};
  or_throw(read(signals_.get(), &signal, sizeof signal), "read a signal");
  kill(*first_process_, static_cast<int>(signal.ssi_signo));
}

}  // namespace weft::lab
