#include "network/wire/capture_file.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include "core/error.h"
#include "network/wire/describe.h"
#include "network/wire/sample_packets.h"
#include "network/wire/tshark.h"

namespace weft::wire {
namespace {

class CaptureFile : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(path); }

  void write_frames(const std::vector<Octets>& frames) const {
    CaptureWriter writer(path);
    for (const Octets& frame : frames) writer.write(Time::us(1), frame);
    writer.finish();
  }

  void write_file(const Octets& bytes) const {
    std::ofstream(path, std::ios::binary) << std::string(bytes.begin(), bytes.end());
  }

  // What reading the whole file fails with.
  std::string reading_error() const {
    try {
      for (CaptureReader reader(path); reader.next();) {
      }
    } catch (const InputError& error) {
      return error.what();
    }
    return "";
  }

  std::string path = testing::TempDir() + "weft-capture-" + std::to_string(getpid());
  Random random{1};
  Sample sample = random_sample(random, Opcode::kWriteOnly, Wrapping::kSrv6);
};

void append(Octets& bytes, const Octets& more) { std::ranges::copy(more, std::back_inserter(bytes)); }

// Big-endian, which libpcap must swap on most machines.
Octets words(std::initializer_list<std::size_t> values) {
  Octets bytes;
  for (const std::size_t value : values) {
    for (const int shift : {24, 16, 8, 0}) bytes.push_back(static_cast<std::uint8_t>(value >> shift));
  }
  return bytes;
}

Octets classic_pcap(std::size_t link_type, const Octets& frame, std::size_t wire_size) {
  Octets file = words({0xA1B2C3D4, 0x00020004, 0, 0, 65535, link_type, 5, 7, frame.size(), wire_size});
  append(file, frame);
  return file;
}

TEST_F(CaptureFile, ADamagedStampStillHasAFractionBelowOneSecond) {
  for (const std::size_t microseconds : {0xFF000007U, 3'000'007U}) {
    write_file(words({0xA1B2C3D4, 0x00020004, 0, 0, 65535, 1, 50, microseconds, 4, 4, 0}));
    CaptureReader reader(path);
    const std::int64_t fraction = reader.next().value().nanoseconds;
    EXPECT_GE(fraction, 0);
    EXPECT_LT(fraction, 1'000'000'000);
  }
}

Octets pcapng(std::size_t link_type, Octets frame) {
  const std::size_t size = frame.size();
  frame.resize((size + 3) / 4 * 4);
  Octets file = words({0x0A0D0D0A, 28, 0x1A2B3C4D, 0x00010000, 0xFFFFFFFF, 0xFFFFFFFF, 28});
  append(file, words({1, 20, link_type << 16, 65535, 20}));
  append(file, words({6, 32 + frame.size(), 0, 0, 5'000'007, size, size}));
  append(file, frame);
  append(file, words({32 + frame.size()}));
  return file;
}

TEST_F(CaptureFile, KeepsFramesAndNanoseconds) {
  CaptureWriter writer(path);
  writer.write(Time::seconds(3) + Time::ps(123'456'789), sample.frame());
  writer.finish();

  CaptureReader reader(path);
  const std::optional<CapturedFrame> frame = reader.next();
  ASSERT_TRUE(frame);
  EXPECT_EQ(frame->seconds, 3);
  EXPECT_EQ(frame->nanoseconds, 123'456);
  EXPECT_TRUE(std::ranges::equal(frame->bytes, sample.frame()));
  EXPECT_FALSE(reader.next());
}

TEST_F(CaptureFile, ReadsEveryLinkLayerFromBothFormats) {
  const std::vector<std::pair<std::size_t, std::string_view>> links{
      {1, "020000000002 020000000001 8100 0005 86dd"},
      {1, "020000000002 020000000001 88a8 0005 8100 0006 86dd"},
      {101, ""},
      {229, ""},
      {113, "0000 0001 0006 0200000000010000 86dd"},
      {276, "86dd 0000 00000002 0001 00 06 0200000000010000"},
      {0, "0000001e"}};
  const Octets ethernet = sample.frame();
  for (const auto& [link_type, header] : links) {
    Octets frame = from_hex(header);
    append(frame, {ethernet.begin() + 14, ethernet.end()});
    append(frame, from_hex("11223344"));  // a frame check sequence
    for (const Octets& file : {classic_pcap(link_type, frame, frame.size()), pcapng(link_type, frame)}) {
      write_file(file);
      CaptureReader reader(path);
      const CapturedFrame captured = reader.next().value();
      const Decoded decoded = decode_frame(captured.bytes, {}, reader.link(), captured.wire_size);
      EXPECT_TRUE(decoded.intact() && decoded.transport == sample.transport) << link_type;
      EXPECT_EQ(captured.seconds, 5);
      EXPECT_EQ(captured.nanoseconds, 7000);
    }
  }
}

TEST_F(CaptureFile, ASnapLengthLeavesTheHeadersAndIsNoTrim) {
  const Octets frame = sample.frame();
  write_file(classic_pcap(1, {frame.begin(), frame.begin() + 160}, frame.size()));
  CaptureReader reader(path);
  const CapturedFrame captured = reader.next().value();
  const Decoded decoded = decode_frame(captured.bytes, {}, reader.link(), captured.wire_size);
  EXPECT_TRUE(decoded.transport == sample.transport);
  EXPECT_EQ(decoded.payload_size, sample.payload.size());
  EXPECT_TRUE(summarise(decoded).ends_with("[truncated by the capture]")) << summarise(decoded);
}

TEST_F(CaptureFile, FaultsNameTheFileAndTheFrame) {
  EXPECT_TRUE(reading_error().starts_with(path + ": cannot read it: No such file"));
  write_file(Octets(100, 'x'));
  EXPECT_TRUE(reading_error().starts_with(path + ": expected a pcap or pcapng capture"));
  write_file(classic_pcap(105, sample.frame(), 1000));
  EXPECT_TRUE(reading_error().ends_with("not 802.11")) << reading_error();
  write_frames({sample.frame(), sample.frame()});
  std::filesystem::resize_file(path, std::filesystem::file_size(path) - 1);
  EXPECT_TRUE(reading_error().starts_with(path + ": cannot read frame 2: truncated")) << reading_error();
}

TEST_F(CaptureFile, AFailedWriteIsAnError) {
  EXPECT_THROW(CaptureWriter(path + "/no/folder"), InputError);
  CaptureWriter writer("/dev/full");
  writer.write(Time(), sample.frame());
  EXPECT_THROW(writer.finish(), InputError);
}

class Tshark : public CaptureFile {
 protected:
  void SetUp() override {
    if (!has_tshark()) GTEST_SKIP() << "tshark is not installed";
    for (const Sample& each : random_samples(random)) frames.push_back(each.frame());
    for (const Wrapping wrapping : kWrappings) {
      const Sample write = random_sample(random, Opcode::kWriteFirst, wrapping);
      frames.push_back(write.trimmed_frame(Dscps().trimmed));
      frames.push_back(write.trimmed_frame(Dscps().trimmed, 30));
      frames.push_back(write.frame());
      frames.back().back() ^= 1;
    }
    write_frames(frames);
  }

  std::vector<Octets> frames;
};

// The name that tshark has for one of our fields. Empty if that depends on the encapsulation.
std::string tshark_name(std::string_view name) {
  if (name == "source_port") return "udp.srcport";
  if (name == "destination_port") return "udp.dstport";
  if (name == "srh_segment") return "ipv6.routing.srh.addr";
  if (name == "srh_segments_left") return "ipv6.routing.segleft";
  const std::set<std::string_view> layered{"type",   "outer_destination", "outer_source",
                                           "source", "destination",       "dscp",
                                           "ecn",    "hop_limit",         "flow_label"};
  return layered.contains(name) ? "" : "mrc." + std::string(name);
}

// Both sides' values in one spelling.
std::string canonical(const std::string& text) {
  if (text == "True" || text == "False") return text == "True" ? "1" : "0";
  return text.starts_with("0x") ? std::to_string(std::stoull(text, nullptr, 16)) : text;
}

std::string value_of(const std::vector<Field>& fields, std::string_view name) {
  const auto field = std::ranges::find(fields, name, &Field::name);
  if (field == fields.end()) return "";
  if (const auto* flag = std::get_if<bool>(&field->value)) return *flag ? "1" : "0";
  if (const auto* number = std::get_if<std::int64_t>(&field->value)) return std::to_string(*number);
  if (const auto* text = std::get_if<std::string>(&field->value)) return canonical(*text);
  return "";
}

TEST_F(Tshark, OurDissectorAgreesWithTheDecoderOnEveryField) {
  std::set<std::string_view> names;
  for (const Octets& frame : frames) {
    for (const Field& field : list_fields(decode_frame(frame))) {
      if (!tshark_name(field.name).empty()) names.insert(field.name);
    }
  }
  std::string arguments = "-T fields";
  for (const std::string_view name : names) arguments += " -e " + tshark_name(name);
  const std::vector<std::string> lines = tshark(path, Dissector::kOurs, arguments + " -e frame.number");
  ASSERT_EQ(lines.size(), frames.size());
  ASSERT_GT(names.size(), 40);

  for (std::size_t frame = 0; frame < frames.size(); ++frame) {
    const std::vector<Field> fields = list_fields(decode_frame(frames[frame]));
    const std::vector<std::string> values = split(lines[frame], '\t');
    auto value = values.begin();
    for (const std::string_view name : names) {
      EXPECT_EQ(canonical(*value++), value_of(fields, name)) << name << " of frame " << frame + 1;
    }
  }
}

TEST_F(Tshark, FindsNothingMalformedWithOurDissector) {
  const std::string good = "mrc && !_ws.malformed && !_ws.lua.error && !(ip.checksum.status == 0)";
  EXPECT_EQ(tshark(path, Dissector::kOurs, "-o ip.check_checksum:TRUE -Y '" + good + "'").size(),
            frames.size());
}

TEST_F(Tshark, WithoutOurDissectorObjectsOnlyToTheUdpLengthsOfTrimming) {
  std::vector<std::string> expected;
  for (std::size_t frame = 0; frame < frames.size(); ++frame) {
    const Decoded decoded = decode_frame(frames[frame]);
    const auto* const nack = std::get_if<Nack>(&decoded.transport.body);
    if (decoded.trimmed || (nack != nullptr && nack->trimmed_udp_length)) {
      expected.push_back(std::to_string(frame + 1));
    }
  }
  EXPECT_EQ(tshark(path, Dissector::kStock, "-Y _ws.malformed -T fields -e frame.number"), expected);
}

TEST_F(Tshark, OurDissectorSurvivesCutAndGarbledFrames) {
  Octets file = classic_pcap(1, {}, 0);
  for (int round = 0; round < 40; ++round) {
    for (Octets frame : frames) {
      const auto size = static_cast<std::uint32_t>(frame.size());
      frame[random.below(size)] = static_cast<std::uint8_t>(random.bits());
      if (random.chance(0.7)) frame.resize(random.below(std::min(size, 160U)));
      append(file, words({0, 0, frame.size(), random.chance(0.8) ? size : frame.size()}));
      append(file, frame);
    }
  }
  write_file(file);
  EXPECT_EQ(tshark(path, Dissector::kOurs, "-Y '!_ws.lua.error'").size(), 1 + 40 * frames.size());
}

TEST_F(Tshark, OurDissectorLeavesRoceToInfinibandAndReportsAWrongSize) {
  sample.envelope.destination_port = kRocePort;
  Octets roce = sample.frame();
  Octets missized = roce;
  roce[102] = 0x0A;  // RC Write Only
  missized[102] = 0xDC;
  write_frames({roce, missized});
  EXPECT_EQ(tshark(path, Dissector::kOurs, "-T fields -e infiniband.bth.opcode -e mrc.bad_size"),
            (std::vector<std::string>{"10\t", "\t1"}));
}

}  // namespace
}  // namespace weft::wire
