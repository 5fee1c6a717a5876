#include <map>
#include <sstream>

#include "core/error.h"
#include "device/net/fixture.h"
#include "device/net/path_table.h"

namespace weft::net::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using Variables = std::map<std::string, std::string>;

Options options_from(const Variables& variables) {
  return read_options(
      [&](const char* name) { return variables.contains(name) ? variables.at(name).c_str() : nullptr; });
}

PathTable table_from(const std::string& text) {
  std::istringstream stream(text);
  return {stream, "paths", 2};
}

TEST(Options, ComeFromTheEnvironment) {
  const Options options = options_from({{"WEFT_BACKEND", "packet"},
                                        {"WEFT_ADDRESSES", "fd00::1"},
                                        {"WEFT_INTERFACES", "eth0, eth1"},
                                        {"WEFT_NEXT_HOPS", "02:00:00:00:00:01,02:00:00:00:00:ff"},
                                        {"WEFT_RATE", "100Mbps"},
                                        {"WEFT_EVS", "256"},
                                        {"WEFT_MTU", ""}});
  EXPECT_THAT(options.interfaces, testing::ElementsAre("eth0", "eth1"));
  EXPECT_EQ(options.next_hops[1][5], 0xFF);
  EXPECT_EQ(options.rate->in_bps(), 100'000'000);
  EXPECT_EQ(options.evs_per_plane(), 128U);
  EXPECT_TRUE(options.trims());
  EXPECT_FALSE(options.mtu);
}

TEST(Options, AnErrorNamesTheVariable) {
  for (const auto& [name, value] :
       std::vector<std::pair<std::string, std::string>>{{"WEFT_BACKEND", "tcp"},
                                                        {"WEFT_ADDRESSES", "localhost"},
                                                        {"WEFT_ADDRESSES", "0.0.0.0"},
                                                        {"WEFT_ADDRESSES", "127.0.0.1,::1"},
                                                        {"WEFT_ADDRESSES", "127.0.0.1,127.0.0.1"},
                                                        {"WEFT_PATHS", "paths"},
                                                        {"WEFT_RATE", "0Mbps"},
                                                        {"WEFT_BASE_RTT", "5"},
                                                        {"WEFT_MTU", "1500"},
                                                        {"WEFT_TRIMMING", "1"},
                                                        {"WEFT_UDP_PORT", "65535"}}) {
    const Variables variables{{name, value}};
    EXPECT_THAT([&] { options_from(variables); }, ThrowsMessage<InputError>(HasSubstr(name))) << value;
  }
}

TEST(Addresses, APeersPlanesLieAsOursDo) {
  const auto moved = [](const char* peer, const char* from, const char* to) {
    return Address::parse(peer).moved(Address::parse(from), Address::parse(to)).text();
  };
  EXPECT_EQ(moved("10.0.0.9", "10.0.0.1", "10.3.0.1"), "10.3.0.9");
  EXPECT_EQ(moved("10.0.1.0", "10.0.0.2", "10.0.0.1"), "10.0.0.255");
  EXPECT_EQ(moved("fd00:0:0:5::1", "fd00::1", "fd00:2::1"), "fd00:2:0:5::1");
  EXPECT_EQ(Address::from_gid(kLoopback.gid()), kLoopback);
}

TEST(PathFile, NumbersEachPlanesPathsInOrder) {
  const PathTable table = table_from(
      "\ufeff# to h1\r\nfd00::2 0 fc00:1::\r\nfd00::2 1 fc00:2::\n\nfd00::2 1 fc00:3:: fc00:9::\nfd00::2 0 "
      "fc00:4::\n");
  const Address peer = Address::parse("fd00::2");
  EXPECT_EQ(table.paths_to(peer), 2U);
  EXPECT_EQ(table.paths_to(kLoopback), 0U);
  EXPECT_EQ(wire::address_text(table.path(peer, Ev(0, 1)).destination), "fc00:4::");
  EXPECT_EQ(wire::address_text(*table.path(peer, Ev(1, 3)).segment), "fc00:9::");
}

TEST(PathFile, AnErrorGivesTheLine) {
  for (const char* line : {"fd00::2 0", "fd00::2 2 fc00::", "h1 0 fc00::", "fd00::2 0 10.0.0.1"}) {
    EXPECT_THAT([&] { table_from(std::string("\n") + line); },
                ThrowsMessage<InputError>(HasSubstr("paths:2:")));
  }
  EXPECT_THAT([] { table_from("fd00::2 0 fc00::"); }, ThrowsMessage<InputError>(HasSubstr("equally many")));
}

}  // namespace
}  // namespace weft::net::test
