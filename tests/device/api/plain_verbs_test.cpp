// Programs that know only libibverbs.
#include <fcntl.h>

#include "device/api/fixture.h"

namespace weft::api::test {
namespace {

using PlainVerbs = Api;

TEST_F(PlainVerbs, AnRcQpWritesAndCannotSend) {
  ibv_comp_channel* const events = ibv_create_comp_channel(verbs);
  ibv_cq* const cq = ibv_create_cq(verbs, 4, this, events, 0);
  ibv_qp_init_attr init{.send_cq = cq, .recv_cq = cq, .cap = {2, 2, 1, 1}, .qp_type = IBV_QPT_UD};
  EXPECT_EQ(ibv_create_qp(pd, &init), nullptr);
  init.qp_type = IBV_QPT_RC;
  ibv_qp* const qp = ibv_create_qp(pd, &init);
  ASSERT_NE(qp, nullptr);
  ibv_qp_attr attr{
      .path_mtu = IBV_MTU_1024, .dest_qp_num = qp->qp_num, .qp_access_flags = IBV_ACCESS_REMOTE_WRITE};
  attr.ah_attr = {.grh = {gid}, .is_global = 1};
  for (const auto& [state, mask] :
       {std::pair<ibv_qp_state, int>{IBV_QPS_INIT, IBV_QP_ACCESS_FLAGS},
        {IBV_QPS_RTR, IBV_QP_AV | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_PATH_MTU},
        {IBV_QPS_RTS, IBV_QP_SQ_PSN | IBV_QP_RNR_RETRY}}) {
    attr.qp_state = state;
    ASSERT_EQ(ibv_modify_qp(qp, &attr, IBV_QP_STATE | mask), 0);
  }
  ibv_sge part{reinterpret_cast<std::uintptr_t>(memory.data()), kHalf, mr->lkey};
  ibv_send_wr request{
      .wr_id = 9, .sg_list = &part, .num_sge = 1, .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SIGNALED};
  request.wr.rdma = {part.addr + kHalf, mr->rkey};
  ibv_send_wr* bad = nullptr;
  EXPECT_EQ(ibv_post_send(qp, &request, &bad), EINVAL);
  request.opcode = IBV_WR_RDMA_WRITE;
  ASSERT_EQ(ibv_req_notify_cq(cq, 0) + ibv_post_send(qp, &request, &bad), 0);

  ibv_cq* woken = nullptr;
  void* own = nullptr;
  ASSERT_EQ(ibv_get_cq_event(events, &woken, &own), 0);
  EXPECT_TRUE(woken == cq && own == this);
  ibv_ack_cq_events(cq, 1);
  ibv_wc done{};
  ASSERT_EQ(ibv_poll_cq(cq, 1, &done), 1);
  EXPECT_TRUE(done.wr_id == 9 && done.status == IBV_WC_SUCCESS && done.qp_num == qp->qp_num && copied(kHalf));
  EXPECT_EQ(ibv_destroy_cq(cq), EBUSY);
  for (const int result : {ibv_destroy_qp(qp), ibv_destroy_cq(cq), ibv_destroy_comp_channel(events)})
    EXPECT_EQ(result, 0);
}

TEST_F(PlainVerbs, TheDeviceHasWhatNcclReadsInSysfs) {
  char* const path = realpath("/sys/class/infiniband/weft0/device", nullptr);
  ASSERT_NE(path, nullptr);
  EXPECT_TRUE(std::string_view(path).starts_with("/sys/devices/pci"));
  std::free(path);
  const int file = open("/sys/class/infiniband/weft0/ports/1/gid_attrs/types/0", O_RDONLY);
  std::array<char, 16> type{};
  EXPECT_GT(read(file, type.data(), type.size() - 1), 0);
  EXPECT_STREQ(type.data(), "RoCE v2\n");
  close(file);
  EXPECT_EQ(open("/sys/class/infiniband/other/ports/1/gid_attrs/types/0", O_RDONLY), -1);
}

}  // namespace
}  // namespace weft::api::test
