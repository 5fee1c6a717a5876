// Runs tshark, the independent reader of our captures.
#pragma once

#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

#include "support/paths.h"

namespace weft::wire {

inline bool has_tshark() { return std::system("command -v tshark >/dev/null") == 0; }

inline std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

enum class Dissector { kStock, kOurs };

// The lines that tshark prints. The paths travel in the environment, so that they need no quoting.
inline std::vector<std::string> tshark(const std::string& capture, Dissector dissector,
                                       const std::string& arguments) {
  setenv("WEFT_TEST_CAPTURE", capture.c_str(), 1);
  setenv("WEFT_TEST_DISSECTOR", test::source_path("wireshark/mrc.lua").c_str(), 1);
  const std::string script = dissector == Dissector::kOurs ? "-X \"lua_script:$WEFT_TEST_DISSECTOR\" " : "";
  std::FILE* const pipe = popen(("tshark -n -r \"$WEFT_TEST_CAPTURE\" " + script + arguments).c_str(), "r");
  std::string output;
  for (int byte = 0; (byte = std::fgetc(pipe)) != EOF;) output += static_cast<char>(byte);
  EXPECT_EQ(pclose(pipe), 0) << "tshark " << arguments;
  return split(output, '\n');
}

}  // namespace weft::wire
