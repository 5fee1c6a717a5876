#include <gtest/gtest.h>

#include <algorithm>
#include <set>
#include <string>

#include "core/error.h"
#include "network/wire/decode.h"
#include "network/wire/describe.h"
#include "network/wire/sample_packets.h"

namespace weft::wire {
namespace {

constexpr std::size_t kEthernet = 14;
constexpr std::uint32_t kForwardEv = 0x0102C003;
constexpr std::uint32_t kReverseEv = 0x0001C001;
constexpr Timestamp kStamp{.tx_timestamp = 0x1234, .ftype = 1};

struct TestVector {
  Sample sample;
  std::string ipv6;  // without the addresses
  std::string rest;
};

IpAddress documentation_address(std::uint8_t host) {
  IpAddress address{0x20, 0x01, 0x0d, 0xb8};
  address.back() = host;
  return address;
}

Envelope envelope_from(std::uint8_t host, std::uint8_t dscp) {
  Envelope envelope{.ip = {.source = documentation_address(host),
                           .destination = documentation_address(3 - host),
                           .dscp = dscp,
                           .ecn = dscp == 26 ? Ecn::kEct0 : Ecn::kNotCapable}};
  envelope.set_entropy(host == 1 ? kForwardEv : kReverseEv);
  return envelope;
}

std::vector<TestVector> test_vectors() {
  const Envelope data = envelope_from(1, 26);
  const Envelope answer = envelope_from(2, 48);
  return {
      {{data,
        {{.opcode = Opcode::kWriteOnlyImmediate, .dqp = 0x22, .ar = true, .ts = true, .psn = Psn(100)},
         Write{1, 1, kStamp, 0x10000, 0xabc, 5, 0xdeadbeef}},
        {'h', 'e', 'l', 'l', 'o'}},
       "66a00102 003c1140",
       "c00312b7 003c0000 cb30ffff 00000022 90000064 00010001 12340001 00000000 00010000 00000abc 00000005"
       "deadbeef 68656c6c 6f000000 1aa28a2c"},
      {{answer,
        {{.opcode = Opcode::kSack, .dqp = 0x11, .psn = Psn(100)},
         Sack{.m = PathAdvice::kSkipOnce,
              .ack_psn_offset = 3,
              .entropy = kForwardEv,
              .spdcid = 0x11,
              .dpdcid = 0x22,
              .cack_psn = Psn(100),
              .sack_bitmap = 0b1101,
              .tx_timestamp = 0x1234,
              .ooo_count = 2,
              .rcvd_bytes = 49}}},
       "6c000001 003c1140",
       "c00112b7 003c0000 dc00ffff 00000011 00000064 00200003 0102c003 00110022 00000064 00000000 00000000"
       "0000000d 12340002 00000031 d4286efc"},
      {{answer,
        {{.opcode = Opcode::kNack, .dqp = 0x11, .psn = Psn(101)},
         Nack{NackReason::kTrimmed, 0, kForwardEv, 0x11, 0x22, Psn(101), 2, 0x1234, 4144}}},
       "6c000001 002c1140",
       "c00112b7 10300000 dd00ffff 00000011 00000065 00000100 0102c003 00110022 00000065 20001234 19f3ce0c"},
      {{answer, {{.opcode = Opcode::kAck, .dqp = 0x11, .psn = Psn(100)}, Ack{.msn = 1}}},
       "6c000001 001c1140",
       "c00112b7 001c0000 d100ffff 00000011 00000064 1f000001 05813e1e"},
      {{data, {{.opcode = Opcode::kProbe, .dqp = 0x22}, Probe{0, 7, 0x11, 0x22, kStamp}}},
       "66a00102 00281140",
       "c00312b7 00280000 de00ffff 00000022 00000000 00000000 00070000 00110022 12340001 adc7a1b8"},
      {{envelope_from(1, 48),
        {{.opcode = Opcode::kEndpointRequest, .dqp = kEndpointQp, .psn = Psn(9)},
         EndpointRequest{EndpointOp::kPortStatus, 0, 0xfb, kStamp}}},
       "6c000102 00281140",
       "c00312b7 00280000 d800ffff 00000002 00000009 00000000 000000fb 00000000 12340001 3ccb530c"},
      {{answer,
        {{.opcode = Opcode::kEndpointResponse, .dqp = kEndpointQp, .psn = Psn(10)},
         EndpointResponse{EndpointOp::kEvProbe, 0x1234}}},
       "6c000001 003c1140",
       "c00112b7 003c0000 d900ffff 00000002 0000000a 00040000 00000000 00000000 00000000 00000000 00000000"
       "00000000 12340000 00000000 27292be6"},
  };
}

Octets frame_of(const TestVector& vector) {
  Octets frame = from_hex("000000000000 000000000000 86dd" + vector.ipv6);
  const Ip& ip = vector.sample.envelope.ip;
  for (const IpAddress& address : {ip.source, ip.destination}) {
    std::ranges::copy(address, std::back_inserter(frame));
  }
  std::ranges::copy(from_hex(vector.rest), std::back_inserter(frame));
  return frame;
}

void expect_decodes_to(const Decoded& decoded, const Sample& sample) {
  EXPECT_TRUE(decoded.intact()) << summarise(decoded);
  EXPECT_FALSE(decoded.trimmed);
  EXPECT_TRUE(decoded.envelope == sample.envelope) << summarise(decoded);
  EXPECT_TRUE(decoded.transport == sample.transport) << summarise(decoded);
  EXPECT_TRUE(std::ranges::equal(decoded.payload, sample.payload));
}

Sample a_write(Wrapping wrapping) {
  Random random(7);
  Sample sample = random_sample(random, Opcode::kWriteMiddle, wrapping);
  sample.transport.bth.ts = true;
  std::get<Write>(sample.transport.body).timestamp = kStamp;
  sample.payload.assign(4096, 0x5A);
  return sample;
}

TEST(Codec, EncodesTheSevenVectorsByteForByte) {
  for (const TestVector& vector : test_vectors()) EXPECT_EQ(vector.sample.frame(), frame_of(vector));
}

TEST(Codec, DecodesTheSevenVectors) {
  for (const TestVector& vector : test_vectors()) {
    expect_decodes_to(decode_frame(frame_of(vector)), vector.sample);
  }
}

TEST(Codec, EveryOpcodeSurvivesEveryEncapsulation) {
  Random random(1);
  for (int round = 0; round < 20; ++round) {
    for (const Sample& sample : random_samples(random))
      expect_decodes_to(decode_frame(sample.frame()), sample);
  }
}

TEST(Codec, AFullWriteHasTheSizeThatItsHeadersAddUpTo) {
  EXPECT_EQ(a_write(Wrapping::kIpv4).frame().size(), 14 + 20 + 8 + 12 + 4 + 4 + 16 + 4096 + 4);
  EXPECT_EQ(a_write(Wrapping::kIpv6).frame().size(), 4198);
  EXPECT_EQ(a_write(Wrapping::kSrv6).frame().size(), 4238);
  EXPECT_EQ(a_write(Wrapping::kSrv6WithSrh).frame().size(), 4262);
}

TEST(Codec, ADatagramIsTheTailOfItsFrame) {
  Random random(2);
  for (Sample& sample : random_samples(random)) {
    if (auto* const nack = std::get_if<Nack>(&sample.transport.body)) nack->trimmed_udp_length.reset();
    Octets buffer(1000);
    const ByteView datagram = encode_datagram(sample.envelope, sample.transport, sample.payload, buffer);
    const Octets frame = sample.frame();
    EXPECT_TRUE(std::ranges::equal(datagram, ByteView(frame).last(datagram.size())));
    expect_decodes_to(decode_datagram(sample.envelope, datagram), sample);
    ++sample.envelope.source_port;
    EXPECT_EQ(decode_datagram(sample.envelope, datagram).icrc_ok, false);
  }
}

TEST(Codec, RefusesTooSmallABufferAndABodyThatContradictsTheOpcode) {
  Sample sample = a_write(Wrapping::kIpv6);
  Octets buffer(4197);
  EXPECT_THROW(encode_frame(sample.envelope, sample.transport, sample.payload, buffer), std::logic_error);
  sample.transport.bth.opcode = Opcode::kSack;
  EXPECT_THROW(sample.frame(), std::logic_error);
}

// The offsets, from the IP header, of the bytes that can change without spoiling the packet.
std::set<std::size_t> unprotected_bytes(const Octets& frame) {
  std::set<std::size_t> offsets;
  for (std::size_t at = kEthernet; at < frame.size(); ++at) {
    Octets changed = frame;
    changed[at] ^= 1;
    if (decode_frame(changed).intact()) offsets.insert(at - kEthernet);
  }
  return offsets;
}

TEST(Icrc, CoversAllButWhatTheNetworkMayChange) {
  EXPECT_EQ(unprotected_bytes(a_write(Wrapping::kIpv6).frame()),
            (std::set<std::size_t>{0, 1, 2, 3, 7, 46, 47, 52}));
  EXPECT_EQ(unprotected_bytes(a_write(Wrapping::kIpv4).frame()),
            (std::set<std::size_t>{1, 8, 10, 11, 26, 27, 32}));
}

TEST(Icrc, HoldsWhenASwitchRemovesTheOuterHeader) {
  Octets frame = a_write(Wrapping::kSrv6WithSrh).frame();
  frame.erase(frame.begin() + kEthernet, frame.begin() + kEthernet + 40 + 24);
  const Decoded decoded = decode_frame(frame);
  EXPECT_TRUE(decoded.intact());
  EXPECT_FALSE(decoded.envelope.outer);
}

TEST(Trimming, IsRecognisedByTheLengthsWhateverTheCodePoint) {
  for (const Wrapping wrapping : kWrappings) {
    const Sample sample = a_write(wrapping);
    const Octets frame = sample.trimmed_frame(12);
    const Decoded decoded = decode_frame(frame);
    ASSERT_EQ(decoded.verdict, Verdict::kMrc);
    EXPECT_TRUE(decoded.trimmed);
    EXPECT_FALSE(decoded.icrc_ok.has_value());
    EXPECT_EQ(decoded.udp_length, 4144);
    EXPECT_EQ(decoded.payload_size, 4096);
    EXPECT_EQ(decoded.envelope.outermost().dscp, 12);
    EXPECT_TRUE(decoded.transport.bth == sample.transport.bth);
    EXPECT_TRUE(std::get<Write>(decoded.transport.body).timestamp == kStamp);
    EXPECT_EQ(std::ranges::count(list_fields(decoded), "va", &Field::name), 0);
  }
}

TEST(Trimming, AWholePacketIsTrimmedOnlyIfTheCodePointsAreKnown) {
  const Octets frame = a_write(Wrapping::kSrv6).trimmed_frame(Dscps().trimmed, 5000);
  EXPECT_TRUE(decode_frame(frame).intact());
  EXPECT_TRUE(decode_frame(frame, {.dscps = Dscps()}).trimmed);
}

TEST(Trimming, KnownCodePointsExposeADamagedLength) {
  const Octets frame = a_write(Wrapping::kIpv6).trimmed_frame(12);
  EXPECT_EQ(decode_frame(frame, {.dscps = Dscps()}).verdict, Verdict::kBadUdpLength);
  EXPECT_TRUE(decode_frame(frame, {.dscps = parse_dscps("trimmed=12")}).trimmed);
}

TEST(Trimming, AStaleIpLengthNeedsTheCodePoint) {
  Sample sample = a_write(Wrapping::kIpv6);
  const auto cut = [&](std::uint8_t dscp) {
    sample.envelope.ip.dscp = dscp;
    Octets frame = sample.frame();
    frame.resize(128);
    return frame;
  };
  EXPECT_TRUE(decode_frame(cut(Dscps().trimmed_last_hop)).trimmed);
  EXPECT_EQ(decode_frame(cut(12)).verdict, Verdict::kShorterThanIpLength);
  EXPECT_TRUE(decode_frame(cut(12), {.dscps = parse_dscps("trimmed=12")}).trimmed);
}

TEST(Trimming, OnlyATrimNackMayBearAnotherUdpLength) {
  Sample sample = test_vectors()[2].sample;
  std::get<Nack>(sample.transport.body).nack_reason = NackReason::kNoBitmap;
  EXPECT_EQ(decode_frame(sample.frame()).verdict, Verdict::kBadUdpLength);
}

TEST(Dscps, AreReadFromAList) {
  const Dscps dscps = parse_dscps("trimmed-last-hop=16,trimmed=12,control=46");
  EXPECT_EQ(dscps.of(CodePoint::kTrimmedLastHop), 16);
  EXPECT_EQ(dscps.of(CodePoint::kTrimmed), 12);
  EXPECT_EQ(dscps.of(CodePoint::kControl), 46);
  EXPECT_EQ(dscps.of(CodePoint::kTrimmable), 26);
  EXPECT_EQ(parse_dscps("trimmed=12").trimmed_last_hop, 12);
  for (const char* bad : {"", "trimmed", "trimmed=", "trimmed=64", "trimmed=1x", "trim=1", "trimmed=48"}) {
    EXPECT_THROW(parse_dscps(bad), InputError) << bad;
  }
}

TEST(Damage, IsNamedByItsCause) {
  struct Case {
    std::size_t offset;  // from the IPv6 header of the first vector
    std::uint8_t value;
    Verdict verdict;
  };
  for (const Case& change : std::vector<Case>{{0, 0x56, Verdict::kBadIpHeader},
                                              {5, 0x04, Verdict::kBadIpHeader},
                                              {5, 0x40, Verdict::kShorterThanIpLength},
                                              {6, 6, Verdict::kNotUdp},
                                              {6, 44, Verdict::kFragment},
                                              {43, 0, Verdict::kOtherPort},
                                              {45, 0x38, Verdict::kBadUdpLength},
                                              {48, 0x0A, Verdict::kOtherTransport},
                                              {48, 0xC0, Verdict::kReservedOpcode},
                                              {48, 0xD1, Verdict::kBadSizeForOpcode},
                                              {49, 0x31, Verdict::kBadVersion}}) {
    Octets frame = frame_of(test_vectors()[0]);
    frame[kEthernet + change.offset] = change.value;
    EXPECT_EQ(decode_frame(frame).verdict, change.verdict) << "at " << change.offset;
  }
}

TEST(Damage, EveryTruncationIsReportedAndToldFromASnapLength) {
  Random random(3);
  for (const Sample& sample : random_samples(random)) {
    const Octets frame = sample.frame();
    const std::size_t bth_end =
        frame.size() - datagram_size(sample.transport, sample.payload.size()) + kBthSize;
    for (std::size_t size = 0; size < frame.size(); ++size) {
      const Octets cut(frame.begin(), frame.begin() + static_cast<std::ptrdiff_t>(size));
      ASSERT_EQ(decode_frame(cut).verdict,
                size < bth_end ? Verdict::kEndsInHeaders : Verdict::kShorterThanIpLength);
      const Decoded snapped = decode_frame(cut, {}, LinkLayer::kEthernet, frame.size());
      ASSERT_EQ(snapped.verdict, size < bth_end ? Verdict::kCutByCapture : Verdict::kMrc);
      ASSERT_FALSE(snapped.trimmed || snapped.icrc_ok.has_value());
    }
  }
}

Octets mutated(Random& random, Octets frame) {
  if (random.chance(0.3)) frame.resize(1 + random.below(static_cast<std::uint32_t>(frame.size()) + 20));
  const auto headers_size = static_cast<std::uint32_t>(std::min<std::size_t>(frame.size(), 170));
  for (std::uint32_t changes = 1 + random.below(4); changes > 0; --changes) {
    frame[random.below(headers_size)] = static_cast<std::uint8_t>(random.bits());
  }
  return {frame.begin(),
          frame.end()};  // without spare capacity, so that a sanitizer sees a read past the end
}

TEST(Damage, NoMutationPassesForIntactWithOtherContent) {
  Random random(4);
  std::set<Verdict> seen;
  for (const Sample& sample : random_samples(random)) {
    const Octets original = sample.frame();
    for (int round = 0; round < 500; ++round) {
      const Octets frame = mutated(random, original);
      const auto link = random.chance(0.8) ? LinkLayer::kEthernet : static_cast<LinkLayer>(random.below(5));
      const Decoded decoded = decode_frame(frame, {}, link, random.chance(0.2) ? original.size() : 0);
      seen.insert(decoded.verdict);
      ASSERT_FALSE(summarise(decoded).empty());
      if (!decoded.intact()) continue;
      ASSERT_TRUE(decoded.transport == sample.transport);
      ASSERT_TRUE(std::ranges::equal(decoded.payload, sample.payload));
    }
  }
  EXPECT_EQ(seen.size(), static_cast<std::size_t>(Verdict::kBadPadding) + 1) << "every verdict is reached";
}

}  // namespace
}  // namespace weft::wire
