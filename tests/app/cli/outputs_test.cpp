// Outputs that cannot be written, and runs that are killed while they write.
#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <map>

#include "app/cli/program.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::Not;

class Outputs : public Program {
 protected:
  Outputs() {
    folder.write(
        "s.toml",
        "cluster.gpus = 8\nfabric.leaf_down = 4\njob = [{ pattern = 'permutation', size = '100kB' }]\n");
  }

  // Hidden files too.
  std::map<std::string, std::string> files_below(std::string_view name) const {
    std::map<std::string, std::string> files;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder.path(name))) {
      if (entry.is_regular_file())
        files[entry.path().lexically_relative(folder.path(name))] = read_file(entry);
    }
    return files;
  }

  void expect_refusal_before_the_run(const std::string& arguments, const std::string& message,
                                     const std::string& launcher) const {
    const Outcome outcome = weft(arguments, launcher);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_EQ(outcome.err, "error: cannot write " + message + '\n') << arguments;
    EXPECT_EQ(outcome.out, "") << arguments;
  }

  // Root may write anywhere until it gives that right up.
  const std::string unprivileged =
      geteuid() == 0 ? "setpriv --bounding-set -dac_override --inh-caps -dac_override" : "";
};

TEST_F(Outputs, AProtectedFolderOrFileIsRefusedByNameBeforeTheRun) {
  folder.write("locked/result.json", "earlier");
  fs::permissions(folder.path("locked"), fs::perms::owner_read | fs::perms::owner_exec);
  fs::permissions(folder.write("kept.json", "earlier"), fs::perms::owner_read);
  for (const auto& [arguments, name] : {std::pair{"run s.toml --out locked", "locked/result.json"},
                                        {"compare s.toml --out locked/new", "locked/new/result.json"},
                                        {"routes s.toml --out locked", "locked/addresses.csv"},
                                        {"run s.toml --pcap locked/c.pcap", "locked/c.pcap"},
                                        {"run s.toml --json kept.json", "kept.json"},
                                        {"plan s.toml --json kept.json", "kept.json"}}) {
    expect_refusal_before_the_run(arguments, name + std::string(": Permission denied"), unprivileged);
  }
  fs::permissions(folder.path("locked"), fs::perms::owner_all);
  EXPECT_EQ(folder.read("locked/result.json"), "earlier");
  EXPECT_EQ(folder.read("kept.json"), "earlier");
}

TEST_F(Outputs, AReplacedFileKeepsItsPermissions) {
  const fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder.write("private.json", "earlier"), owner_only);
  ASSERT_EQ(weft("plan s.toml --json private.json").status, 0);
  EXPECT_THAT(folder.read("private.json"), HasSubstr("cost_usd"));
  EXPECT_EQ(fs::status(folder.path("private.json")).permissions(), owner_only);
}

TEST_F(Outputs, ALimitOnTheSizeOfFilesIsNamedAndLeavesEarlierResults) {
  ASSERT_EQ(weft("run s.toml --out results").status, 0);
  const auto earlier = files_below("results");
  const Outcome outcome =
      weft("run s.toml --set seed=2 --out results --pcap results/c.pcap", "ulimit -f 40 &&");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("cannot write results/report.html: File too large"));
  EXPECT_THAT(outcome.out, HasSubstr("data_packets"));
  EXPECT_EQ(files_below("results"), earlier);
}

TEST_F(Outputs, AFullOrClosedStandardOutputIsNamed) {
  std::string many_files;
  for (int i = 0; i < 40; ++i) many_files += " s.toml";
  for (const std::string& arguments :
       {std::string("run s.toml >/dev/full"), "check" + many_files + " >/dev/full",
        std::string("run s.toml --pcap c.pcap >&-")}) {
    const Outcome outcome = weft(arguments);
    EXPECT_EQ(outcome.status, 1) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr("error: cannot write to standard output")) << arguments;
  }
  EXPECT_EQ(weft("decode c.pcap").status, 0);
}

TEST_F(Outputs, RoutesWritesMoreFilesThanItMayHaveOpen) {
  ASSERT_EQ(weft("routes s.toml --set cluster.gpus=64 --out switches", "prlimit --nofile=64").status, 0);
  EXPECT_GT(files_below("switches").size(), 128);
}

class OutputsSlow : public Outputs {};

TEST_F(OutputsSlow, AFullDiskIsNamedAndLeavesEarlierResults) {
  if (std::system("unshare -Urm mount -t tmpfs tmpfs /tmp 2>/dev/null") != 0) {
    GTEST_SKIP() << "skipped: no namespace in which to mount a small disk";
  }
  // The disk lasts only as long as the script, so that copies it to `after`.
  folder.write("small-disk.sh",
               R"(mkdir -p disk && mount -t tmpfs -o size=2m tmpfs disk && cp -r before/. disk || exit 99
      head -c $(($(stat -f -c '%a * %S' disk) - $1)) /dev/zero >disk/filler; shift
      "$@"; status=$?
      rm -rf disk/filler after; cp -r disk after; exit $status)");
  ASSERT_EQ(weft("run s.toml --out before/run --pcap before/c.pcap").status, 0);
  ASSERT_EQ(weft("compare s.toml --designs mrc --out before/compare").status, 0);
  ASSERT_EQ(weft("routes s.toml --out before/routes").status, 0);
  for (const auto& [arguments, name] :
       {std::pair{"run s.toml --set seed=2 --out disk/run", "disk/run/"},
        {"run s.toml --set seed=2 --pcap disk/c.pcap", "disk/c.pcap"},
        {"compare s.toml --designs mrc --rank-by p99 --out disk/compare", "disk/compare/"},
        {"routes s.toml --set cluster.gpus=12 --out disk/routes", "disk/routes/"}}) {
    for (const std::string room : {"0", "32768"}) {
      SCOPED_TRACE(arguments + (" with room for " + room));
      const Outcome outcome = weft(arguments, "unshare -Urm sh small-disk.sh " + room);
      EXPECT_EQ(outcome.status, 2);
      EXPECT_THAT(outcome.err, HasSubstr(name));
      EXPECT_THAT(outcome.err, HasSubstr("No space left on device"));
      EXPECT_TRUE(room != "0" || outcome.err.find("Simulated") == std::string::npos);
      EXPECT_TRUE(files_below("after") == files_below("before"));
    }
  }
}

// On a terminal of its own. The first progress line shows that the capture has begun.
TEST_F(OutputsSlow, AKilledRunLeavesNoDraftAndHasPrintedNoEscapeSequence) {
  folder.write("captures/c.pcap", "earlier");
  folder.write("killed.sh", R"((until grep -q delivered stdout; do sleep 0.1; done; kill -KILL $$) &
      exec "$PROGRAM" run --set job.0.pattern=incast --set job.0.size=1TiB --set 'job.0.on=[1,2]' \
          --set cluster.gpus=4 --pcap captures/c.pcap)");
  folder.write("on-terminal.sh", "PROGRAM=$1 NO_COLOR=1 script -qfc 'sh killed.sh' /dev/null </dev/null");
  const Outcome outcome = weft("", "sh on-terminal.sh");
  EXPECT_THAT(outcome.out, ::testing::ContainsRegex("\r[0-9.]+% delivered"));
  EXPECT_THAT(outcome.out, Not(HasSubstr("\x1b")));
  EXPECT_THAT(files_below("captures"), ::testing::ElementsAre(::testing::Pair("c.pcap", "earlier")));
}

}  // namespace
}  // namespace weft::test
