/* The application API of OCP's Multipath Reliable Connection, version 1.0.1, as lib_mrc.so implements it.
 * Names, values and layouts are OCP's. docs/sockets.md has an example and the limits.
 *
 * Devices, protection domains and memory regions come from libibverbs' calls. Unless a comment says
 * otherwise, a call that returns a pointer gives NULL and sets errno on failure, and one that returns an int
 * gives 0 or an error number, as in verbs. Any call may be made from any thread. */
#ifndef WEFT_MRC_H
#define WEFT_MRC_H

#include <infiniband/verbs.h>
#include <mrc_api_ver.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MRC_MAX_VENDOR_CFG_SIZE 128

struct mrc_context;
struct mrc_comp_channel;
struct mrc_cq;
struct mrc_qp;
struct mrc_qp_hint;

/* ---- The device */

enum mrc_protocol_version {
  MRC_PROTOCOL_VERSION_0 = 0, /* the device chooses */
  MRC_PROTOCOL_VERSION_1 = 0x1,
};

enum mrc_device_cap {
  MRC_DEVICE_CAP_TRIM_NACK = 0x1,
  MRC_DEVICE_CAP_DYNAMIC_MPR = 0x2,
  MRC_DEVICE_CAP_SVC_TIME = 0x4,
};

/* Here and below, "dest" is a QP's role as responder. A "wimm" is a Write with Immediate in flight, and the
 * MPR is the responder's window in units of 128 packets. */
struct mrc_device_attr {
  uint32_t mrc_protocol_version; /* bits of the enum */
  struct {
    uint16_t max_wimm;
    uint16_t max_wimm_dest;
  } wimm_attr;
  struct {
    uint8_t max_mpr;
    uint8_t mpr_resolution;
  } mpr_attr;
  struct {
    uint32_t max_qp_hint;
  } qp_attr;
  uint32_t cap; /* bits of mrc_device_cap */
};

/* Each is a value of MRC_API_VER(), or 0 for the current version. */
struct mrc_context_attr {
  uint32_t mrc_api_version_used;
  uint32_t mrc_vendor_api_version_used;
};

void mrc_query_version(uint32_t* current, uint32_t* oldest, uint32_t* vendor_current,
                       uint32_t* vendor_oldest);

/* *supported says whether the device speaks MRC. They return -1 and set errno on failure. */
int mrc_query_device(struct ibv_context* verbs, struct mrc_device_attr* attr, int* supported);
#if MRC_API_VER_USED >= MRC_API_VER(1, 0, 1)
int mrc_query_device_ex(struct ibv_context* verbs, struct mrc_context* context, struct mrc_device_attr* attr,
                        int* supported);
#endif

/* attr may be NULL. */
struct mrc_context* mrc_create_context(struct ibv_context* verbs, struct mrc_context_attr* attr);
/* -1 with EBUSY while anything made from it remains. */
int mrc_destroy_context(struct mrc_context* context);

struct mrc_async_event {
  union {
    struct mrc_cq* cq;
    struct mrc_qp* qp;
    int port_num;
  } element;
  enum ibv_event_type event_type;
};

/* Waits for an event, unless the verbs context's async_fd is non-blocking: then it is -1 with EAGAIN. */
int mrc_get_async_event(struct mrc_context* context, struct mrc_async_event* event);
/* Destroying a QP or a CQ waits until each of its events that was fetched has been acknowledged. */
void mrc_ack_async_event(struct mrc_async_event* event);

/* ---- Completions */

int mrc_create_comp_channel(struct mrc_context* context, struct mrc_comp_channel** channel);
/* The descriptor is readable while an event waits. -1 and errno on failure. */
int mrc_get_comp_channel_fd(struct mrc_comp_channel* channel, int* fd);
int mrc_destroy_comp_channel(struct mrc_comp_channel* channel);

/* channel may be NULL. More than cqe unpolled completions are an error. */
struct mrc_cq* mrc_create_cq(struct mrc_context* context, int cqe, void* cq_context,
                             struct mrc_comp_channel* channel, int comp_vector);
int mrc_destroy_cq(struct mrc_cq* cq);
/* Returns how many it stored, or -1 once the CQ has overflowed and is empty. */
int mrc_poll_cq(struct mrc_cq* cq, int num_entries, struct ibv_wc* wc);

/* Asks for one event on the CQ's channel, at the next completion; or at the next solicited or failed one. */
int mrc_req_notify_cq(struct mrc_cq* cq, int solicited_only);
/* Waits for an event, unless the channel's descriptor is non-blocking. -1 and errno on failure. */
int mrc_get_cq_event(struct mrc_comp_channel* channel, struct mrc_cq** cq, void** cq_context);
void mrc_ack_cq_events(struct mrc_cq* cq, unsigned int nevents);

/* ---- Hints about traffic to come. The calls that return an int give -1 and set errno on failure. */

struct mrc_qp_hint_attr {
  int num_qps_per_peer;
  int num_send_peers;
  int num_remote_recv_peers; /* senders that the destination has at once */
  uint8_t vendor_cfg[MRC_MAX_VENDOR_CFG_SIZE];
};

enum mrc_qp_hint_attr_mask {
  MRC_QP_HINT_NUM_QPS_PER_PEER = 0x1,
  MRC_QP_HINT_NUM_SEND_PEERS = 0x2,
  MRC_QP_HINT_NUM_REMOTE_RECV_PEERS = 0x4,
  MRC_QP_HINT_VENDOR_CFG = INT32_MIN, /* bit 31 */
};

struct mrc_qp_hint_init_attr {
  struct mrc_qp_hint_attr attr;
};

struct mrc_qp_hint* mrc_create_qp_hint(struct mrc_context* context, struct mrc_qp_hint_init_attr* init_attr);
int mrc_query_qp_hint(struct mrc_qp_hint* hint, struct mrc_qp_hint_attr* attr, int mask);
int mrc_modify_qp_hint(struct mrc_qp_hint* hint, struct mrc_qp_hint_attr* attr, int mask);
/* EBUSY while a QP has it. */
int mrc_destroy_qp_hint(struct mrc_qp_hint* hint);

/* ---- Queue pairs */

struct mrc_qp_init_attr {
  void* qp_context;
  struct mrc_cq* send_cq;
  struct mrc_cq* recv_cq;
  struct ibv_qp_cap cap;
  int sq_sig_all;
  struct ibv_pd* pd;
  uint64_t send_ops_flags; /* 0, or IBV_QP_EX_WITH_RDMA_WRITE and IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM */
  enum mrc_protocol_version protocol_version;
};

enum mrc_qp_attr_mask {
  MRC_QP_MAX_WIMM = 0x1,
  MRC_QP_MAX_WIMM_DEST = 0x2,
  MRC_QP_MPR = 0x4,
  MRC_QP_MPR_DEST = 0x8,
  MRC_QP_TIMEOUT = 0x10,
  MRC_QP_EV_PROFILE_ID = 0x20,
  MRC_QP_CC_PROFILE_ID = 0x40,
  MRC_QP_HINT = 0x80,
  MRC_QP_RETRY_CNT = 0x100,
  MRC_QP_CAP = 0x200,
  MRC_QP_VENDOR_CFG = INT32_MIN, /* bit 31 */
};

/* The two UNSUPPORTED bits describe the peer. */
enum mrc_qp_cap {
  MRC_QP_CAP_TRIM_NACK_DEST_UNSUPPORTED = 0x1,
  MRC_QP_CAP_DYNAMIC_MPR = 0x2,
  MRC_QP_CAP_SVC_TIME_DEST_UNSUPPORTED = 0x4,
};

/* mpr and max_wimm must not exceed the peer's mpr_dest and max_wimm_dest. The defaults suit each other. */
struct mrc_qp_attr {
  struct {
    uint8_t mpr;
    uint8_t mpr_dest;
  } mpr;
  struct {
    uint16_t max_wimm;
    uint16_t max_wimm_dest;
  } wimm;
  uint8_t timeout; /* 1.024 us times 2 to this power, up to 24 */
  struct {
    uint64_t ev_profile_id; /* see mrc_ctl.h; a 0 that names no profile is the device's own choice */
    uint64_t cc_profile_id;
  } profile;
  struct {
    uint8_t linear_cnt; /* up to 7 */
    uint8_t exp_cnt;    /* up to 25, which is for ever */
  } retry;
  struct mrc_qp_hint* qp_hint;
  uint32_t cap; /* bits of mrc_qp_cap */
  uint8_t vendor_cfg[MRC_MAX_VENDOR_CFG_SIZE];
};

struct mrc_qp* mrc_create_qp(struct mrc_context* context, struct mrc_qp_init_attr* init_attr);
int mrc_destroy_qp(struct mrc_qp* qp);
/* -1 and errno on failure. */
int mrc_get_qpn(struct mrc_qp* qp, uint32_t* qpn);

/* A QP goes from RESET through INIT and RTR to RTS, and from any state to ERR or RESET. RTR needs IBV_QP_AV,
 * IBV_QP_DEST_QPN, IBV_QP_RQ_PSN and IBV_QP_PATH_MTU, and RTS needs IBV_QP_SQ_PSN. A call that fails changes
 * nothing. */
int mrc_modify_qp(struct mrc_qp* qp, struct ibv_qp_attr* verbs_attr, int verbs_mask, struct mrc_qp_attr* attr,
                  int mask);
/* Fills in all of each struct that is not NULL. */
int mrc_query_qp(struct mrc_qp* qp, struct ibv_qp_attr* verbs_attr, int verbs_mask, struct mrc_qp_attr* attr,
                 int mask, struct mrc_qp_init_attr* init_attr);

/* The opcodes are IBV_WR_RDMA_WRITE and IBV_WR_RDMA_WRITE_WITH_IMM. */
int mrc_post_send(struct mrc_qp* qp, struct ibv_send_wr* wr, struct ibv_send_wr** bad_wr);
/* A receive takes one immediate, and its buffers are never written. An immediate that finds none fails the
 * QP. */
int mrc_post_recv(struct mrc_qp* qp, struct ibv_recv_wr* wr, struct ibv_recv_wr** bad_wr);

#ifdef __cplusplus
}
#endif

#endif
