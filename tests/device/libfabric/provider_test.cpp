// The provider as libfabric loads it, with one endpoint that sends to itself.
#include <gtest/gtest.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_tagged.h>

#include <array>
#include <cstring>

#include "support/paths.h"

namespace weft::test {
namespace {

constexpr std::uint32_t kApiVersion = FI_VERSION(1, 5);

class Provider : public testing::Test {
 protected:
  void SetUp() override {
    setenv("FI_PROVIDER_PATH", library_folder().c_str(), 1);
    setenv("FI_PROVIDER", "mrc", 1);
    setenv("WEFT_PEER_TIMEOUT", "1s", 1);
    ASSERT_EQ(fi_getinfo(kApiVersion, nullptr, nullptr, 0, nullptr, &info), 0);
    fi_cq_attr queue_attr{.format = FI_CQ_FORMAT_TAGGED, .wait_obj = FI_WAIT_UNSPEC};
    fi_cntr_attr counter_attr{};
    fi_av_attr vector_attr{};
    ASSERT_EQ(fi_fabric(info->fabric_attr, &fabric, nullptr), 0);
    ASSERT_EQ(fi_domain(fabric, info, &domain, nullptr), 0);
    for (const int result : {fi_cq_open(domain, &queue_attr, &queue, nullptr),
                             fi_cntr_open(domain, &counter_attr, &counter, nullptr),
                             fi_av_open(domain, &vector_attr, &vector, nullptr),
                             fi_endpoint(domain, info, &endpoint, nullptr)}) {
      ASSERT_EQ(result, 0);
    }
    std::array<char, FI_NAME_MAX> name{};
    std::size_t size = name.size();
    for (const int result :
         {fi_ep_bind(endpoint, &queue->fid, FI_RECV), fi_ep_bind(endpoint, &counter->fid, FI_SEND),
          fi_ep_bind(endpoint, &vector->fid, 0), fi_enable(endpoint),
          fi_getname(&endpoint->fid, name.data(), &size)}) {
      ASSERT_EQ(result, 0);
    }
    ASSERT_EQ(fi_av_insert(vector, name.data(), 1, &self, 0, nullptr), 1);
  }

  void TearDown() override {
    if (endpoint == nullptr) return;
    EXPECT_EQ(fi_close(&queue->fid), -FI_EBUSY);
    for (fid* const each :
         {&endpoint->fid, &vector->fid, &counter->fid, &queue->fid, &domain->fid, &fabric->fid})
      EXPECT_EQ(fi_close(each), 0);
    fi_freeinfo(info);
  }

  fi_info* info = nullptr;
  fid_fabric* fabric = nullptr;
  fid_domain* domain = nullptr;
  fid_cq* queue = nullptr;
  fid_cntr* counter = nullptr;
  fid_av* vector = nullptr;
  fid_ep* endpoint = nullptr;
  fi_addr_t self = FI_ADDR_NOTAVAIL;
};

TEST_F(Provider, OffersNoRemoteMemoryAccess) {
  fi_info* const hints = fi_allocinfo();
  hints->caps = FI_TAGGED | FI_RMA;
  fi_info* found = nullptr;
  EXPECT_EQ(fi_getinfo(kApiVersion, nullptr, nullptr, 0, hints, &found), -FI_ENODATA);
  fi_freeinfo(hints);
}

TEST_F(Provider, ACompletionHasTheTagTheDataAndTheSource) {
  std::array<char, 8> got{};
  ASSERT_EQ(fi_trecv(endpoint, got.data(), got.size(), nullptr, self, 0x100, 0xFF, &got), 0);
  ASSERT_EQ(fi_tinjectdata(endpoint, "other", 6, 41, self, 0x212), 0);
  ASSERT_EQ(fi_tinjectdata(endpoint, "hello", 6, 42, self, 0x112), 0);
  fi_cq_tagged_entry entry{};
  fi_addr_t source = FI_ADDR_NOTAVAIL;
  while (fi_cq_readfrom(queue, &entry, 1, &source) == -FI_EAGAIN) {
  }
  EXPECT_STREQ(got.data(), "hello");
  EXPECT_EQ(entry.flags, FI_RECV | FI_TAGGED | FI_REMOTE_CQ_DATA);
  EXPECT_TRUE(entry.op_context == &got && entry.len == 6 && entry.data == 42 && entry.tag == 0x112 &&
              source == self);
  EXPECT_EQ(fi_cntr_wait(counter, 2, -1), 0);
}

TEST_F(Provider, ALostInjectIsReportedOnlyIfNothingElseFails) {
  ASSERT_EQ(fi_ep_bind(endpoint, &queue->fid, FI_SEND), 0);
  std::array<char, FI_NAME_MAX> name{};
  std::size_t size = name.size();
  fi_getname(&endpoint->fid, name.data(), &size);
  name[8] ^= 1;  // in the token
  fi_addr_t nobody = FI_ADDR_NOTAVAIL;
  ASSERT_EQ(fi_av_insert(vector, name.data(), 1, &nobody, 0, nullptr), 1);
  ASSERT_EQ(fi_recv(endpoint, name.data(), 1, nullptr, nobody, &name), 0);
  for (void* const context : std::array<void*, 2>{&name, nullptr}) {
    ASSERT_EQ(fi_inject(endpoint, "x", 1, nobody), 0);
    while (fi_cntr_readerr(counter) != (context == nullptr ? 2 : 1)) {
    }
    // This waits for the device to end its step.
    fi_cancel(&endpoint->fid, nullptr);
    fi_cq_err_entry error{};
    EXPECT_EQ(fi_cq_read(queue, &error, 1), -FI_EAVAIL);
    ASSERT_EQ(fi_cq_readerr(queue, &error, 0), 1);
    EXPECT_TRUE(error.err == FI_EHOSTUNREACH && error.op_context == context);
    EXPECT_EQ(fi_cq_read(queue, &error, 1), -FI_EAGAIN);
  }
}

TEST_F(Provider, ATruncationIsAnErrorEntry) {
  std::array<char, 5> got{};
  std::array<char, 4> first{'a', 'b', 'c', 'd'};
  const std::array<iovec, 2> parts{{{first.data(), 4}, {first.data(), 3}}};
  ASSERT_EQ(fi_recv(endpoint, got.data(), got.size(), nullptr, FI_ADDR_UNSPEC, &got), 0);
  ASSERT_EQ(fi_sendv(endpoint, parts.data(), nullptr, 2, self, nullptr), 0);
  fi_cq_err_entry error{};
  EXPECT_EQ(fi_cq_sread(queue, &error, 1, nullptr, -1), -FI_EAVAIL);
  ASSERT_EQ(fi_cq_readerr(queue, &error, 0), 1);
  EXPECT_TRUE(error.err == FI_ETRUNC && error.len == 5 && error.olen == 2);
  EXPECT_EQ(std::memcmp(got.data(), "abcda", 5), 0);
}

}  // namespace
}  // namespace weft::test
