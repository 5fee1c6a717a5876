// One step of a job in a composition. It gives its operations to the traffic, which says when they have left.
#pragma once

#include "sim/flow/composer/traffic.h"

namespace weft::flow {

class JobRun {
 public:
  JobRun() = default;
  JobRun(const JobRun&) = delete;
  JobRun& operator=(const JobRun&) = delete;
  virtual ~JobRun() = default;

  virtual Time deadline() const = 0;
  virtual void handle_deadline(Time now) = 0;
  virtual void handle_sent(const Traffic::Outcome& sent, Time now) = 0;
  virtual bool has_ended() const = 0;
  // How late the step might have got this far, with every operation as slow as its uncertainty allows.
  virtual Time latest() const = 0;
};

}  // namespace weft::flow
