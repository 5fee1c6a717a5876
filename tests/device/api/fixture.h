// Two QPs of one software device of two planes, used only through the C API.
#pragma once

#include <gtest/gtest.h>
#include <mrc_ctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace weft::api::test {

// The limit only keeps a broken test from hanging.
inline bool soon(const std::function<bool()>& holds) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  for (; std::chrono::steady_clock::now() < limit; usleep(200)) {
    if (holds()) return true;
  }
  return false;
}

inline ibv_wc next_in(mrc_cq* cq) {
  ibv_wc completion{.status = IBV_WC_GENERAL_ERR};
  EXPECT_TRUE(soon([&] { return mrc_poll_cq(cq, 1, &completion) != 0; }));
  return completion;
}

// The error of a call that returns -1 on failure.
inline int error_of(int result) { return result == -1 ? errno : result == 0 ? 0 : -1; }

class Api : public testing::Test {
 protected:
  static constexpr std::uint32_t kHalf = 1 << 18;

  std::optional<mrc_context_attr> versions;

  void SetUp() override {
    const std::string own =
        "127." + std::to_string((getpid() >> 8 & 0x7F) | 0x80) + '.' + std::to_string(getpid() & 0xFF);
    setenv("WEFT_ADDRESSES", (own + ".1," + own + ".2").c_str(), 1);
    ibv_device** const list = ibv_get_device_list(nullptr);
    verbs = ibv_open_device(list[0]);
    ibv_free_device_list(list);
    ASSERT_NE(verbs, nullptr);
    context = mrc_create_context(verbs, versions ? &*versions : nullptr);
    pd = ibv_alloc_pd(verbs);
    for (std::size_t index = 0; index < kHalf; ++index)
      memory[index] = static_cast<std::uint8_t>(index % 251 + 1);
    mr = ibv_reg_mr(pd, memory.data(), memory.size(), IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
    ASSERT_NE(mr, nullptr);
    ASSERT_EQ(ibv_query_gid(verbs, 1, 3, &gid), 0);
    ASSERT_EQ(mrc_create_comp_channel(context, &channel), 0);
    sent = mrc_create_cq(context, 4, nullptr, nullptr, 0);
    received = mrc_create_cq(context, 4, this, channel, 0);
    mrc_qp_init_attr init{nullptr, sent, received, {8, 4, 2, 1, 16}, 0, pd};
    a = mrc_create_qp(context, &init);
    b = mrc_create_qp(context, &init);
    ASSERT_TRUE(a != nullptr && b != nullptr);
  }

  void TearDown() override {
    EXPECT_EQ(error_of(mrc_destroy_context(context)), EBUSY);
    EXPECT_EQ(mrc_destroy_cq(sent), EBUSY);
    EXPECT_EQ(ibv_dealloc_pd(pd), EBUSY);
    for (const int result : {mrc_destroy_qp(a), mrc_destroy_qp(b), mrc_destroy_cq(sent),
                             mrc_destroy_cq(received), mrc_destroy_comp_channel(channel), ibv_dereg_mr(mr),
                             ibv_dealloc_pd(pd), mrc_destroy_context(context), ibv_close_device(verbs)}) {
      EXPECT_EQ(result, 0);
    }
  }

  static int move(mrc_qp* qp, ibv_qp_attr attr, int mask = 0, mrc_qp_attr extra = {}, int extra_mask = 0) {
    return mrc_modify_qp(qp, &attr, mask | IBV_QP_STATE, &extra, extra_mask);
  }

  static ibv_qp_state state_of(mrc_qp* qp) {
    ibv_qp_attr attr{};
    EXPECT_EQ(mrc_query_qp(qp, &attr, IBV_QP_STATE, nullptr, 0, nullptr), 0);
    return attr.qp_state;
  }

  // The first PSN is just below the wrap.
  void connect(mrc_qp* qp, mrc_qp* peer, const mrc_qp_attr& extra = {}, int extra_mask = 0) const {
    ASSERT_EQ(move(qp, {.qp_state = IBV_QPS_INIT, .qp_access_flags = IBV_ACCESS_REMOTE_WRITE},
                   IBV_QP_ACCESS_FLAGS, extra, extra_mask),
              0);
    ibv_qp_attr attr{.qp_state = IBV_QPS_RTR, .path_mtu = IBV_MTU_2048, .rq_psn = 0xFFFFF0};
    attr.ah_attr = {.grh = {gid}, .is_global = 1};
    mrc_get_qpn(peer, &attr.dest_qp_num);
    ASSERT_EQ(move(qp, attr, IBV_QP_AV | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_PATH_MTU), 0);
    ASSERT_EQ(move(qp, {.qp_state = IBV_QPS_RTS, .sq_psn = 0xFFFFF0}, IBV_QP_SQ_PSN), 0);
  }

  void connect_both() const {
    connect(a, b);
    connect(b, a);
  }

  // From the first half of the memory to the second.
  int write(std::uint32_t length, const std::function<void(ibv_send_wr&)>& change = {}) {
    ibv_sge part{reinterpret_cast<std::uintptr_t>(memory.data()), length, mr->lkey};
    ibv_send_wr request{.wr_id = ++posted,
                        .sg_list = &part,
                        .num_sge = 1,
                        .opcode = IBV_WR_RDMA_WRITE,
                        .send_flags = IBV_SEND_SIGNALED};
    request.wr.rdma = {part.addr + kHalf, mr->rkey};
    if (change) change(request);
    ibv_send_wr* bad = nullptr;
    const int error = mrc_post_send(a, &request, &bad);
    EXPECT_EQ(bad, error == 0 ? nullptr : &request);
    return error;
  }

  int post_receive(std::uint64_t id) const {
    ibv_recv_wr request{id};
    return mrc_post_recv(b, &request, nullptr);
  }

  bool copied(std::uint32_t length) const { return std::equal(&memory[0], &memory[length], &memory[kHalf]); }

  std::vector<std::uint8_t> memory = std::vector<std::uint8_t>(std::size_t{2} * kHalf);
  std::uint64_t posted = 0;
  ibv_context* verbs = nullptr;
  ibv_pd* pd = nullptr;
  ibv_mr* mr = nullptr;
  ibv_gid gid{};
  mrc_context* context = nullptr;
  mrc_comp_channel* channel = nullptr;
  mrc_cq* sent = nullptr;
  mrc_cq* received = nullptr;
  mrc_qp* a = nullptr;
  mrc_qp* b = nullptr;
};

}  // namespace weft::api::test
