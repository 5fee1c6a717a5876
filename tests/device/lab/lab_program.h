// Runs `weft lab` on the example, where the system allows it.
#pragma once

#include <nlohmann/json.hpp>

#include "app/cli/program.h"
#include "support/paths.h"

namespace weft::test {

inline const std::string kLabExample = " '" + source_path("examples/lab.toml") + "' ";

class LabProgram : public Program {
 protected:
  void SetUp() override {
    // Asked of another program, so that a fault of the lab's own cannot pass for a refusal.
    if (std::system("unshare -Urnmpf ip link add type veth 2>/dev/null") != 0) {
      GTEST_SKIP() << "skipped: this system gives no user namespaces with veths";
    }
  }

  Outcome lab(const std::string& arguments) const {
    return weft("lab" + kLabExample + "--json lab.json " + arguments);
  }
  nlohmann::json json(const std::string& file = "lab.json") const {
    return nlohmann::json::parse(folder.read(file));
  }
  int shell(const std::string& script) const {
    return std::system(("cd '" + folder.path() + "' && " + script).c_str());
  }
};

}  // namespace weft::test
