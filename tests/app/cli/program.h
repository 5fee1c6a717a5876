// Runs the real program, as a user would, in a folder of its own.
#pragma once

#include <sys/wait.h>

#include <cstdlib>
#include <string>

#include "support/paths.h"
#include "support/scratch_folder.h"
#include "support/text_checks.h"

namespace weft::test {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

// After the first place where `key` stands.
inline double number_after(const std::string& text, const std::string& key) {
  return std::stod(text.substr(text.find(key)).substr(key.size()));
}

class Program : public testing::Test {
 protected:
  // Both are as typed in a shell: `launcher` before the program's name, and `arguments` after it.
  Outcome weft(const std::string& arguments, const std::string& launcher = "") const {
    const std::string command = "cd '" + folder.path() + "' && " + launcher + " '" + program_path() +
                                "' >stdout 2>stderr " + arguments;
    const int status = std::system(command.c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, folder.read("stdout"), folder.read("stderr")};
  }

  ScratchFolder folder;
};

}  // namespace weft::test
