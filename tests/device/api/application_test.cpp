#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "device/api/fixture.h"
#include "support/paths.h"
#include "support/scratch_folder.h"

namespace weft::api::test {
namespace {

// Those of OCP's headers, on a 64-bit machine.
static_assert(sizeof(void*) != 8 ||
              (sizeof(mrc_device_attr) == 20 && sizeof(mrc_qp_hint_attr) == 140 &&
               sizeof(mrc_qp_init_attr) == 72 && sizeof(mrc_qp_attr) == 176 &&
               sizeof(mrc_async_event) == 16 && sizeof(mrc_ctl_device_attr) == 72 &&
               sizeof(mrc_ctl_ev_fmt_profile_attr) == 168 && sizeof(mrc_ctl_ev_op_entry) == 76 &&
               sizeof(mrc_ctl_ev_profile_attr) == 216 && sizeof(mrc_ctl_cc_profile_attr) == 152 &&
               sizeof(mrc_ctl_cc_nscc_cfg) == 52 && sizeof(mrc_ctl_ev_event) == 56 &&
               sizeof(mrc_ctl_ep_req) == 88 && sizeof(mrc_ctl_ep_rsp) == 12));

void with_immediate(ibv_send_wr& request) {
  request.opcode = IBV_WR_RDMA_WRITE_WITH_IMM;
  request.imm_data = htonl(0xC0FFEE);
}

TEST_F(Api, DescribesTheDevice) {
  EXPECT_STREQ(ibv_get_device_name(verbs->device), "weft0");
  mrc_device_attr attr{};
  int supported = 0;
  ASSERT_EQ(mrc_query_device(verbs, &attr, &supported), 0);
  EXPECT_EQ(supported, 1);
  EXPECT_EQ(attr.wimm_attr.max_wimm, 128);
  ibv_port_attr port{};
  ASSERT_EQ(ibv_query_port(verbs, 2, &port), 0);
  EXPECT_EQ(port.state, IBV_PORT_ACTIVE);
  EXPECT_EQ(port.active_mtu, IBV_MTU_4096);
  EXPECT_EQ(ibv_query_port(verbs, 3, &port), EINVAL);
  EXPECT_EQ(gid.raw[12], 127);
  EXPECT_EQ(ibv_create_srq(pd, nullptr), nullptr);
  EXPECT_EQ(errno, ENOTSUP);
}

TEST_F(Api, WritesWithAnImmediate) {
  connect_both();
  ASSERT_EQ(post_receive(77), 0);
  ASSERT_EQ(write(kHalf, [](ibv_send_wr& request) { request.send_flags = 0; }), 0);
  ASSERT_EQ(write(5000, with_immediate), 0);
  const ibv_wc arrival = next_in(received);
  EXPECT_EQ(
      std::tuple(arrival.wr_id, arrival.status, arrival.opcode, arrival.byte_len, ntohl(arrival.imm_data)),
      std::tuple(77U, IBV_WC_SUCCESS, IBV_WC_RECV_RDMA_WITH_IMM, 5000U, 0xC0FFEEU));
  EXPECT_TRUE(copied(kHalf));
  const ibv_wc done = next_in(sent);
  EXPECT_EQ(std::tuple(done.wr_id, done.status, done.opcode),
            std::tuple(2U, IBV_WC_SUCCESS, IBV_WC_RDMA_WRITE));
}

TEST_F(Api, InlineDataIsCopiedWhenPosted) {
  connect(a, b);
  const auto inline_only = [](ibv_send_wr& request) {
    request.send_flags |= IBV_SEND_INLINE;
    request.sg_list->lkey = 0;
  };
  EXPECT_EQ(write(17, inline_only), EINVAL);
  ASSERT_EQ(write(16, inline_only), 0);
  memory[15] = 0;
  connect(b, a);
  ASSERT_EQ(next_in(sent).status, IBV_WC_SUCCESS);
  EXPECT_EQ(memory[kHalf + 15], 16);
}

TEST_F(Api, AChannelSignalsOnlySolicitedCompletionsIfAsked) {
  connect_both();
  int fd = -1;
  ASSERT_EQ(mrc_get_comp_channel_fd(channel, &fd), 0);
  fcntl(fd, F_SETFL, O_NONBLOCK);
  ASSERT_EQ(post_receive(1) + post_receive(2) + mrc_req_notify_cq(received, 1), 0);
  ASSERT_EQ(write(1, with_immediate), 0);
  next_in(received);
  mrc_cq* cq = nullptr;
  void* user = nullptr;
  EXPECT_EQ(error_of(mrc_get_cq_event(channel, &cq, &user)), EAGAIN);

  fcntl(fd, F_SETFL, 0);
  write(1, [](ibv_send_wr& request) {
    with_immediate(request);
    request.send_flags |= IBV_SEND_SOLICITED;
  });
  ASSERT_EQ(mrc_get_cq_event(channel, &cq, &user), 0);
  EXPECT_TRUE(cq == received && user == this);
  mrc_ack_cq_events(cq, 1);
}

TEST_F(Api, AWrongKeyFailsBothQpsAndAResetRevivesThem) {
  connect_both();
  ASSERT_EQ(write(100, [](ibv_send_wr& request) { request.wr.rdma.rkey ^= 1; }), 0);
  EXPECT_EQ(next_in(sent).status, IBV_WC_REM_ACCESS_ERR);
  mrc_async_event event{};
  ASSERT_EQ(mrc_get_async_event(context, &event), 0);
  EXPECT_TRUE(event.event_type == IBV_EVENT_QP_ACCESS_ERR && event.element.qp == b);
  mrc_ack_async_event(&event);
  EXPECT_EQ(memory[kHalf], 0);
  for (mrc_qp* const qp : {a, b}) {
    EXPECT_EQ(state_of(qp), IBV_QPS_ERR);
    ASSERT_EQ(move(qp, {.qp_state = IBV_QPS_RESET}), 0);
  }
  connect_both();
  ASSERT_EQ(write(100), 0);
  EXPECT_EQ(next_in(sent).status, IBV_WC_SUCCESS);
}

TEST_F(Api, AQpMustAllowRemoteWrites) {
  connect_both();
  ASSERT_EQ(move(b, {.qp_state = IBV_QPS_RTS}, IBV_QP_ACCESS_FLAGS), 0);
  ASSERT_EQ(write(100), 0);
  EXPECT_EQ(next_in(sent).status, IBV_WC_REM_ACCESS_ERR);
  EXPECT_EQ(memory[kHalf], 0);
}

TEST_F(Api, CountedRetriesRunOut) {
  connect(a, b, {.retry = {1, 1}}, MRC_QP_RETRY_CNT);
  ASSERT_EQ(write(1), 0);
  EXPECT_EQ(next_in(sent).status, IBV_WC_RETRY_EXC_ERR);
}

TEST_F(Api, FullQueuesRefuseAndAFullCqSaysSo) {
  EXPECT_EQ(write(1), EINVAL);
  connect(a, b);
  EXPECT_EQ(write(1, [](ibv_send_wr& request) { request.opcode = IBV_WR_SEND; }), EINVAL);
  for (int count = 0; count < 8; ++count) ASSERT_EQ(write(1), 0);
  EXPECT_EQ(write(1), ENOMEM);
  ASSERT_EQ(move(a, {.qp_state = IBV_QPS_ERR}), 0);
  std::array<ibv_wc, 8> completions{};
  EXPECT_EQ(mrc_poll_cq(sent, 8, completions.data()), 4);
  EXPECT_EQ(completions[0].status, IBV_WC_WR_FLUSH_ERR);
  EXPECT_EQ(mrc_poll_cq(sent, 8, completions.data()), -1);
  mrc_async_event event{};
  ASSERT_EQ(mrc_get_async_event(context, &event), 0);
  EXPECT_TRUE(event.event_type == IBV_EVENT_CQ_ERR && event.element.cq == sent);
  mrc_ack_async_event(&event);
}

TEST_F(Api, ARefusedTransitionChangesNothing) {
  EXPECT_EQ(move(a, {.qp_state = IBV_QPS_RTS}, IBV_QP_SQ_PSN), EINVAL);
  EXPECT_EQ(move(a, {.qp_state = IBV_QPS_INIT}, 0, {.timeout = 25}, MRC_QP_TIMEOUT), EINVAL);
  EXPECT_EQ(state_of(a), IBV_QPS_RESET);
  ASSERT_EQ(move(a, {.qp_state = IBV_QPS_INIT}), 0);
  EXPECT_EQ(move(a, {.qp_state = IBV_QPS_RTR}), EINVAL);
  EXPECT_EQ(move(a, {.qp_state = IBV_QPS_RTR, .path_mtu = IBV_MTU_256, .ah_attr = {.is_global = 1}},
                 IBV_QP_AV | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_PATH_MTU),
            ENETUNREACH);
  EXPECT_EQ(state_of(a), IBV_QPS_INIT);
}

TEST_F(Api, AHintIsKeptWhileAQpHasIt) {
  mrc_qp_hint_init_attr init{{1, 2, 3}};
  mrc_qp_hint* const hint = mrc_create_qp_hint(context, &init);
  mrc_qp_hint_attr attr{7, 8, 9};
  ASSERT_EQ(mrc_modify_qp_hint(hint, &attr, MRC_QP_HINT_NUM_SEND_PEERS), 0);
  ASSERT_EQ(mrc_query_qp_hint(hint, &attr, 7), 0);
  EXPECT_EQ(std::tuple(attr.num_qps_per_peer, attr.num_send_peers, attr.num_remote_recv_peers),
            std::tuple(1, 8, 3));
  connect(a, b, {.qp_hint = hint}, MRC_QP_HINT);
  EXPECT_EQ(error_of(mrc_destroy_qp_hint(hint)), EBUSY);
  ASSERT_EQ(move(a, {.qp_state = IBV_QPS_RESET}), 0);
  EXPECT_EQ(mrc_destroy_qp_hint(hint), 0);
}

TEST_F(Api, RegistersOnlyMemoryThatItCouldTouch) {
  void* const page = mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EXPECT_EQ(ibv_reg_mr(pd, memory.data(), 1, IBV_ACCESS_REMOTE_WRITE), nullptr);
  munmap(page, 4096);
  EXPECT_EQ(ibv_reg_mr(pd, page, 4096, IBV_ACCESS_LOCAL_WRITE), nullptr);
  EXPECT_EQ(errno, EFAULT);
}

// It links the real libibverbs, so this also shows that preloading works.
TEST(ManualSlow, ItsExampleBuildsAndRuns) {
  const std::string page = weft::test::read_file(weft::test::source_path("docs/sockets.md"));
  const std::size_t start = page.find("```c\n") + 5;
  const weft::test::ScratchFolder folder;
  folder.write("hello.c", page.substr(start, page.find("```", start) - start));
  const std::string command = "cd '" + folder.path() + "' && lib='" + weft::test::library_folder() + "' && " +
                              "cc -std=c11 -Wall -Wextra -Werror hello.c -I'" +
                              weft::test::source_path("include") +
                              "' -L\"$lib\" -Wl,-rpath,\"$lib\" -l_mrc -libverbs && "
                              "LD_PRELOAD=\"$lib/libweft_verbs.so\" ./a.out >out";
  ASSERT_EQ(std::system(command.c_str()), 0);
  EXPECT_EQ(folder.read("out"), "hello, with immediate 42\n");
}

}  // namespace
}  // namespace weft::api::test
