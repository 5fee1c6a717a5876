// Stream n goes to port n. The reorderer waits for 50 us, and has room for three frames.
#include "network/fabric/scheduled/reorderer.h"

#include "network/fabric/fixture.h"

namespace weft::fabric::scheduled {
namespace {

class ReordererTest : public ChipTest {
 protected:
  ReordererTest() {
    build_chip(leaf(0));
    reorderer.emplace(*chip);
    reorderer->add_stream(0);
    reorderer->add_stream(1);
  }

  // A piece of the frame that is number `frame` of its stream.
  static Packet piece_of(std::uint32_t frame) {
    Packet piece = data_packet(frame);
    set_offset(piece, std::int64_t{frame} * kFrame);
    set_label(piece, {.frame_bytes = kFrame});
    piece.wire_bytes = 300;
    return piece;
  }
  void receive(const Packet& piece, Time now, std::uint32_t pieces = 1, std::uint32_t stream = 0) {
    run_until(now);
    reorderer->add(stream, piece, pieces, now, context);
  }
  void run_until(Time end) {
    for (Time now = reorderer->deadline(); now <= end; now = reorderer->deadline()) {
      run_chip(now);
      reorderer->step(now, context);
    }
    run_chip(end);
  }
  Packets delivered() {
    run_until(Time::ms(1));
    return take_sent();
  }

  std::optional<Reorderer> reorderer;
};

TEST_F(ReordererTest, AFrameInOrderLeavesAtOnceAsTheHostSentIt) {
  receive(piece_of(0), us(3));
  receive(piece_of(1), us(5));
  const Packets sent = delivered();
  ASSERT_THAT(starts_of(sent), ElementsAre(us(3), us(5)));
  EXPECT_EQ(sent[1].wire_bytes, kFrame);
  EXPECT_FALSE(is_labelled(sent[1]));
  EXPECT_EQ(offset_of(sent[1]), 0U);
  EXPECT_EQ(chip->stats().peak_reorder_bytes, 0);
}

TEST_F(ReordererTest, EveryOrderOfArrivalIsRestored) {
  std::array<std::uint32_t, 4> order{0, 1, 2, 3};
  std::uint32_t first = 0;
  do {
    for (const std::uint32_t frame : order) receive(piece_of(first + frame), us(first));
    run_until(us(first + 3));
    EXPECT_THAT(ids_of(take_sent()), ElementsAre(first, first + 1, first + 2, first + 3));
    first += 4;
  } while (std::ranges::next_permutation(order).found);
  EXPECT_EQ(chip->stats().peak_reorder_bytes, 3 * kFrame);
  EXPECT_EQ(chip->stats().gaps_given_up, 0);
}

TEST_F(ReordererTest, AGapInOneStreamDoesNotHoldAnother) {
  receive(piece_of(1), us(1));
  receive(piece_of(0), us(2), 1, 1);
  EXPECT_EQ(reorderer->bytes_of(0), kFrame);
  EXPECT_THAT(starts_of(on_port(delivered(), 1)), ElementsAre(us(2)));
}

TEST_F(ReordererTest, AFrameLeavesWithItsLastCellAndIsCorruptIfAnyCellWas) {
  Packet damaged = piece_of(0);
  damaged.corrupt = true;
  receive(piece_of(0), us(1), 3);
  receive(damaged, us(2), 3);
  receive(piece_of(0), us(7), 3);
  const Packets sent = delivered();
  ASSERT_THAT(starts_of(sent), ElementsAre(us(7)));
  EXPECT_TRUE(sent[0].corrupt);
}

TEST_F(ReordererTest, AGapIsGivenUpAfterTheTimeoutAndALateFrameIsStillDelivered) {
  receive(piece_of(1), us(10));
  receive(piece_of(2), us(20));
  receive(piece_of(0), us(70));
  const Packets sent = delivered();
  EXPECT_THAT(ids_of(sent), ElementsAre(1, 2, 0));
  EXPECT_THAT(starts_of(sent), ElementsAre(us(60), us(61), us(70)));
  EXPECT_EQ(chip->stats().gaps_given_up, 1);
}

TEST_F(ReordererTest, AFrameThatLacksACellIsDroppedAfterTheTimeoutAndSoIsTheLateCell) {
  receive(piece_of(0), us(10), 2);
  receive(piece_of(1), us(20), 2);
  receive(piece_of(1), us(21), 2);
  receive(piece_of(0), us(70), 2);
  const Packets sent = delivered();
  EXPECT_THAT(ids_of(sent), ElementsAre(1));
  EXPECT_THAT(starts_of(sent), ElementsAre(us(60)));
  EXPECT_EQ(counters.reassembly_drops, 2U);
}

TEST_F(ReordererTest, AFullBufferGivesUpTheGapAtOnce) {
  for (std::uint32_t frame = 1; frame <= 4; ++frame) receive(piece_of(frame), us(frame));
  EXPECT_EQ(reorderer->packets_queued(), 0U);
  EXPECT_THAT(starts_of(delivered()), ElementsAre(us(4), us(5), us(6), us(7)));
}

}  // namespace
}  // namespace weft::fabric::scheduled
