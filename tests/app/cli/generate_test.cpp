// The help, the manual page and the completion script, against each other.
#include <gmock/gmock.h>

#include <sstream>

#include "app/cli/program.h"

namespace weft::test {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Generated : public Program {
 protected:
  Generated() { folder.write("weft.bash", weft("generate completion").out); }

  // What bash offers for the last of these words. A request to complete paths shows as "-o default".
  std::vector<std::string> offers(const std::string& words) const {
    folder.write("ask.bash",
                 "compopt() { [[ $2 == nospace ]] || echo \"$*\"; }; source weft.bash; COMP_WORDS=(weft " +
                     words +
                     "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _weft\n"
                     "for offer in \"${COMPREPLY[@]}\"; do echo \"$offer\"; done\n");
    std::vector<std::string> found;
    std::istringstream lines(weft("", "bash ask.bash").out);
    for (std::string line; std::getline(lines, line);) found.push_back(line);
    return found;
  }

  // Counts the commands.
  int expect_documented(const std::string& path, const std::string& page) const {
    const std::string help = weft(path + " --help").out;
    EXPECT_THAT(help, HasSubstr("Example")) << path;
    EXPECT_THAT(help.substr(help.find("Example")), HasSubstr("weft" + path));
    const std::size_t start = path.empty() ? 0 : page.find(".SS weft" + path + '\n');
    const std::string section = page.substr(start, page.find(".SS ", start + 1) - start);
    for (const std::string& option : offers(path + " --")) {
      EXPECT_THAT(help, HasSubstr(option));
      EXPECT_TRUE(option == "--help" || contains(section, "\\fB" + option)) << path << ' ' << option;
    }
    int count = 1;
    if (help.find("SUBCOMMAND") == std::string::npos) return count;
    for (const std::string& command : offers(path + " ''"))
      count += expect_documented(path + ' ' += command, page);
    return count;
  }
};

TEST_F(Generated, EveryCommandHasAnExampleAndItsOptionsInTheManual) {
  std::string page = weft("generate man").out;
  for (std::size_t dash = 0; (dash = page.find("\\-", dash)) != std::string::npos;) page.erase(dash, 1);
  EXPECT_GE(expect_documented("", page), 17);
}

TEST_F(Generated, BashCompletesCommandsOptionsAndTheirValues) {
  EXPECT_THAT(offers("c"), ElementsAre("compare", "calibrate", "check"));
  EXPECT_THAT(offers("perf p"), ElementsAre("probe"));
  EXPECT_THAT(offers("perf write host --d"), ElementsAre("--duration"));
  EXPECT_THAT(offers("run s.toml --pcap"), ElementsAre("--pcap", "--pcap-at"));
  EXPECT_THAT(offers("run --design gs"), ::testing::UnorderedElementsAre("gse", "gse-e2e"));
  EXPECT_THAT(offers("run --design = hp"), ElementsAre("hpcc", "hpn"));
  EXPECT_THAT(offers("compare --designs mrc,inf"), ElementsAre("mrc,infiniband"));
  EXPECT_THAT(offers("compare --rank-by ''"), Contains("p99"));
  EXPECT_THAT(offers("compare --vary fabric.planes"), ElementsAre("fabric.planes="));
  EXPECT_THAT(offers("run ''"), ElementsAre("-o default"));
  EXPECT_THAT(offers("run --out ''"), ElementsAre("-o dirnames"));
  EXPECT_THAT(offers("run --threads ''"), ElementsAre());
}

}  // namespace
}  // namespace weft::test
