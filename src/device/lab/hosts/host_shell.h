// Starts a command as if on a host: in its network, under its name, and with its software device set up.
#pragma once

#include <sys/types.h>

#include <vector>

#include "core/descriptor.h"
#include "device/lab/hosts/device_config.h"
#include "device/lab/hosts/namespaces.h"
#include "device/lab/plan.h"

namespace weft::lab {

class HostShell {
 public:
  // Mounts the lab's /etc/hosts and /proc, so the caller must have mount and PID namespaces of its own.
  HostShell(const Plan& plan, const Namespaces& namespaces, bool output_to_stderr);

  // A container that hides parts of /proc does not let it be mounted again.
  bool has_own_proc() const { return has_own_proc_; }

  pid_t start(const Command& command, bool is_last) const;

 private:
  void prepare_mpi(const Command& job);
  Variables variables_of(HostIndex index) const;

  const Plan& plan_;
  const Namespaces& namespaces_;
  bool output_to_stderr_;
  bool has_own_proc_;
  std::vector<Descriptor> paths_;  // by host
  std::vector<Descriptor> names_;  // their UTS namespaces
  Descriptor remote_shell_;
  Descriptor rank_script_;
};

}  // namespace weft::lab
