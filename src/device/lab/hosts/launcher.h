// Runs the commands from the first process of a PID namespace. When that process ends the kernel kills all
// the others, and it ends with the lab, however the lab does.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdint>
#include <optional>

#include "core/descriptor.h"
#include "device/lab/hosts/namespaces.h"
#include "device/lab/plan.h"

namespace weft::lab {

class Launcher {
 public:
  struct Event {
    enum class Kind : std::uint8_t {
      kLastIsReady,  // the last command waits for release_last()
      kEnded,        // a command, by itself
      kAllGone,
    };
    Kind kind{};
    std::uint32_t command = 0;
    int status = 0;
  };

  // From now on SIGINT, SIGTERM and SIGHUP are passed on to the commands, and end them.
  Launcher(const Plan& plan, const Namespaces& namespaces, bool output_to_stderr);
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  ~Launcher();

  // Readable when next_event() has one.
  int event_descriptor() const { return channel_.get(); }
  // The status of kAllGone is the lab's.
  Event next_event();
  void release_last() const;

  // Readable when there is a signal to pass on.
  int signal_descriptor() const { return signals_.get(); }
  void pass_signal_on() const;

 private:
  Descriptor channel_;
  Descriptor signals_;
  sigset_t original_mask_{};
  std::optional<pid_t> first_process_;
};

}  // namespace weft::lab
