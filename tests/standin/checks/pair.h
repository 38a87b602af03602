/* Two queue pairs in one process, for the programs that check the stand-in itself. */
#pragma once

#include <fcntl.h>
#include <infiniband/verbs.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define CHECK(holds)                                                                               \
    ((holds) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #holds), exit(1)))

enum { DEPTH = 4, INLINE = 32, BYTES = 1 << 20, PSN = 77 };
enum { WRITABLE = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE };
enum {
    TO_INIT = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
    TO_RTR = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
        IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
    TO_RTS = IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
        IBV_QP_MAX_QP_RD_ATOMIC,
};

static struct ibv_context *context;
static struct ibv_comp_channel *channel;
static struct ibv_pd *pd;

/* `attr` is what the end will be connected with. */
static struct end {
    struct ibv_cq *cq;
    struct ibv_qp *qp;
    struct ibv_mr *mr;
    char *memory;
    struct ibv_qp_attr attr;
} a, b;

static inline char *map(void *at) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0);
    char *memory = mmap(at, BYTES, PROT_READ | PROT_WRITE, flags, -1, 0);
    CHECK(memory != MAP_FAILED);
    return memory;
}

static inline void open_end(struct end *end) {
    CHECK(end->cq = ibv_create_cq(context, DEPTH, NULL, channel, 0));
    struct ibv_qp_init_attr init = {.send_cq = end->cq,
                                    .recv_cq = end->cq,
                                    .cap = {DEPTH, DEPTH, 1, 1, INLINE},
                                    .qp_type = IBV_QPT_RC};
    CHECK(end->qp = ibv_create_qp(pd, &init));
    CHECK(end->mr = ibv_reg_mr(pd, end->memory = map(NULL), BYTES, WRITABLE));
    struct ibv_port_attr port;
    CHECK(!ibv_query_port(context, 1, &port));
    end->attr = (struct ibv_qp_attr){.port_num = 1,
                                     .qp_access_flags = WRITABLE | IBV_ACCESS_REMOTE_READ,
                                     .max_rd_atomic = 1,
                                     .max_dest_rd_atomic = 1,
                                     .ah_attr = {.dlid = port.lid, .port_num = 1},
                                     .path_mtu = IBV_MTU_1024,
                                     .rq_psn = PSN,
                                     .sq_psn = PSN,
                                     .timeout = 8,
                                     .retry_cnt = 7,
                                     .rnr_retry = 7};
}

static inline void open_pair(void) {
    CHECK(context = ibv_open_device(ibv_get_device_list(NULL)[0]));
    CHECK(channel = ibv_create_comp_channel(context));
    CHECK(pd = ibv_alloc_pd(context));
    open_end(&a);
    open_end(&b);
}

static inline void move(struct end *end, enum ibv_qp_state state, int mask) {
    end->attr.qp_state = state;
    CHECK(!ibv_modify_qp(end->qp, &end->attr, mask));
}

static inline void connect_end(struct end *end, const struct end *peer) {
    end->attr.dest_qp_num = peer->qp->qp_num;
    move(end, IBV_QPS_INIT, TO_INIT);
    move(end, IBV_QPS_RTR, TO_RTR);
    move(end, IBV_QPS_RTS, TO_RTS);
}

static inline void connect_pair(void) {
    connect_end(&a, &b);
    connect_end(&b, &a);
}

static inline struct ibv_xrcd *open_domain(int fd) {
    struct ibv_xrcd_init_attr init = {IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, fd,
                                      O_CREAT};
    struct ibv_xrcd *domain = ibv_open_xrcd(context, &init);
    CHECK(domain);
    return domain;
}

static struct ibv_srq *srq;
static uint32_t srq_number;

/* Gives `a` and `b` XRC QPs, and `b` an SRQ. */
static inline void use_xrc(struct ibv_xrcd *of_qp, struct ibv_xrcd *of_srq) {
    struct ibv_qp_init_attr_ex init = {.send_cq = a.cq,
                                       .cap = {DEPTH, 0, 1, 0, INLINE},
                                       .qp_type = IBV_QPT_XRC_SEND,
                                       .comp_mask = IBV_QP_INIT_ATTR_PD,
                                       .pd = pd};
    CHECK(a.qp = ibv_create_qp_ex(context, &init));
    init = (struct ibv_qp_init_attr_ex){
        .qp_type = IBV_QPT_XRC_RECV, .comp_mask = IBV_QP_INIT_ATTR_XRCD, .xrcd = of_qp};
    CHECK(b.qp = ibv_create_qp_ex(context, &init));
    struct ibv_srq_init_attr_ex shared = {.attr = {DEPTH, 1, 0},
                                          .comp_mask = IBV_SRQ_INIT_ATTR_TM - 1,
                                          .srq_type = IBV_SRQT_XRC,
                                          .pd = pd,
                                          .xrcd = of_srq,
                                          .cq = b.cq};
    CHECK((srq = ibv_create_srq_ex(context, &shared)) && !ibv_get_srq_num(srq, &srq_number));
}

/* From the start of `a`'s memory to the start of `b`'s. */
static inline void post(enum ibv_wr_opcode opcode, uint32_t length, unsigned flags) {
    struct ibv_sge part = {(uintptr_t)a.memory, length, a.mr->lkey};
    struct ibv_send_wr *bad, wr = {.sg_list = &part,
                                   .num_sge = 1,
                                   .opcode = opcode,
                                   .send_flags = flags,
                                   .wr.rdma = {(uintptr_t)b.memory, b.mr->rkey},
                                   .qp_type.xrc.remote_srqn = srq_number};
    CHECK(!ibv_post_send(a.qp, &wr, &bad));
}

static inline void post_receive(uint32_t length) {
    struct ibv_sge part = {(uintptr_t)b.memory, length, b.mr->lkey};
    struct ibv_recv_wr *bad, wr = {.sg_list = &part, .num_sge = 1};
    CHECK(!(srq ? ibv_post_srq_recv(srq, &wr, &bad) : ibv_post_recv(b.qp, &wr, &bad)));
}

static inline struct ibv_wc completion(const struct end *end) {
    struct ibv_wc wc;
    while (!ibv_poll_cq(end->cq, 1, &wc)) {
    }
    return wc;
}

static inline enum ibv_wc_status transfer(enum ibv_wr_opcode opcode, uint32_t length) {
    post(opcode, length, IBV_SEND_SIGNALED);
    return completion(&a).status;
}

#define CASE(name) if (!strcmp(chosen, name) && ++cases_run)
static int cases_run;
