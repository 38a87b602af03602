/* The stand-in's objects, and what its files ask of each other. README.md gives the picture.
 *
 * Each object begins with the structure that verbs.h shows, so a pointer to one is a pointer to
 * the other. One lock guards everything. */
#pragma once

#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <unistd.h>

/* verbs.h hides these functions behind macros. */
#undef ibv_query_port
#undef ibv_reg_mr
#undef ibv_reg_mr_iova

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum {
    MAX_DEVICES = 8,
    MAX_PORTS = 4,
    MAX_PKEYS = 8,
    MAX_GIDS = 8,
    MAX_REGIONS = 1 << 14,
    MAX_WR = 1 << 15,
    MAX_CQE = (1 << 22) - 1,
    MAX_SGE = 4,
    MAX_INLINE = 512,
    MAX_RD_ATOMIC = 16,
    MAX_MESSAGE = 1 << 30,
    /* A queue's number is its process's station, then this many bits of its own. */
    LOCAL_BITS = 12,
};

struct port {
    struct device *device;
    uint8_t number, link_layer, subnet;
    enum ibv_port_state state;
};

/* How far `struct verbs_context` is there. */
enum extension { EXTENDED, WITHOUT_XRC_OPS, TOO_SHORT, NOT_EXTENDED };

struct device {
    struct ibv_device ibv;
    int index, port_count, numa_node;
    struct port ports[MAX_PORTS];
    enum extension extension;
    bool xrc, in_order;
    uint32_t max_inline;
    LIST_HEAD(, context) contexts;
};

/* Events that have not been fetched. The descriptor is readable while there are any. */
struct events {
    int fd;
    TAILQ_HEAD(, event) waiting;
};

struct context {
    struct verbs_context verbs;
    struct device *device;
    struct events events;
    int users;
    LIST_ENTRY(context) link;
};

struct pd {
    struct ibv_pd ibv;
    int users;
};

struct region {
    struct ibv_mr ibv;
    bool is_own_mapping;
    uint64_t iova;
    unsigned access;
    bool pinned;
};

/* A work request keeps its slot until its completion, or a later send's, has been polled. */
struct slots {
    uint32_t size, taken;
};

struct completion {
    struct ibv_wc wc;
    struct slots *slots;
    uint32_t frees;
};

struct cq {
    struct ibv_cq ibv;
    struct completion *ring;
    int first, count, users, unacknowledged;
    enum { DISARMED, ARMED_FOR_SOLICITED, ARMED } armed;
};

struct scatter {
    int count;
    struct ibv_sge parts[MAX_SGE];
    uint64_t length;
};

struct receive {
    uint64_t wr_id;
    struct scatter memory;
};

struct receives {
    struct slots slots;
    struct receive *ring;
    uint32_t first, count, max_sge;
};

struct xrcd {
    struct ibv_xrcd ibv;
    uint64_t identity;
    int inode_fd, claim_fd, users;
};

struct srq {
    struct ibv_srq ibv;
    struct receives receives;
    uint32_t number, limit;
    int users, unacknowledged;
    struct xrcd *xrcd; /* This and `cq` are for XRC alone. */
    struct cq *cq;
    LIST_ENTRY(srq) link;
};

struct qp {
    struct ibv_qp ibv;
    struct ibv_qp_attr attr;
    struct port *port;
    struct xrcd *xrcd;
    struct receives receives;
    struct requester *requester; /* NULL for XRC_RECV. */
    size_t locked;
    int unacknowledged;
    bool signal_all;
    LIST_ENTRY(qp) link;
};

static inline struct context *context_of(struct ibv_context *ibv) {
    return (struct context *)((char *)ibv - offsetof(struct context, verbs.context));
}

/* support.c */
int lock(void);
void unlock(int *unused);
/* Holds the lock to the end of the block. */
#define LOCKED __attribute__((cleanup(unlock))) int held = lock()
__attribute__((noreturn, format(printf, 1, 2))) void stop(const char *format, ...);
#define REQUIRE(rule, ...) ((rule) ? (void)0 : stop(__VA_ARGS__))
/* For what the stand-in itself needs of the system. */
#define MUST(works) REQUIRE(works, "%s failed: %m", #works)
__attribute__((format(printf, 1, 2))) void record(const char *format, ...);
void *allocate(size_t count, size_t size);
void *refuse(int error);
uint64_t hash(uint64_t seed, const void *bytes, size_t length);

/* config.c */
struct config {
    struct device devices[MAX_DEVICES];
    int device_count, host;
    uint16_t pkeys[MAX_PKEYS];
    bool kernel_has_rdma, forbid_rnr;
    char fabric[128];
};
struct config *config(void);
enum fault {
    FAULT_OPEN_DEVICE,
    FAULT_REG_MR,
    FAULT_CREATE_CQ,
    FAULT_CREATE_QP,
    FAULT_OPEN_XRCD,
    FAULT_COMPLETION,
    FAULT_PORT,
    FAULT_REPLY,
    FAULT_FLIP,
    FAULT_PAYLOAD,
    FAULT_KINDS
};
/* Counts one occasion for the fault, and says whether its time has come. */
bool fault_strikes(enum fault fault);

/* port.c, sysfs.c */
struct port *port_of(struct device *device, unsigned number);
uint16_t port_lid(const struct port *port);
uint16_t port_pkey(const struct port *port, unsigned index);
bool port_gid(const struct port *port, unsigned index, struct ibv_gid_entry *entry);
enum ibv_mtu port_mtu(const struct port *port);
void port_go_down(struct port *port);
__be64 guid(const struct device *device, int port_number);
int query_port(struct ibv_context *context, uint8_t number, struct ibv_port_attr *attr,
               size_t size);
void write_sysfs(struct device *device);

/* events.c */
void events_open(struct events *events);
void events_close(struct events *events);
void raise_async(struct ibv_context *context, enum ibv_event_type type, void *object, int port);
void raise_completion(struct cq *cq);
void forget_events(struct events *events, const void *object);
void leave_channel(struct cq *cq);

/* cq.c */
void complete(struct cq *cq, struct completion completion, bool solicited);
struct ibv_wc failed_wc(uint64_t wr_id, uint32_t qp_num, enum ibv_wc_status status);
void purge_completions(struct ibv_cq *cq, uint32_t qp_num, const struct slots *slots);
int poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *wc);
int req_notify_cq(struct ibv_cq *cq, int solicited_only);

/* memory.c */
bool lock_memory(size_t bytes);
void unlock_memory(size_t bytes);
size_t queue_bytes(size_t entries, size_t entry_size);
enum key_kind { LKEY, RKEY };
struct region *region_for(enum key_kind kind, uint32_t key, struct ibv_pd *pd, uint64_t iova,
                          uint64_t length, unsigned access);
struct scatter scatter_of(const struct ibv_sge *parts, int count, uint32_t max_sge);
void scatter_check(const struct scatter *memory, struct ibv_pd *pd, unsigned access);
enum direction { FROM_MEMORY, TO_MEMORY };
void scatter_copy(const struct scatter *memory, struct ibv_pd *pd, enum direction direction,
                  uint64_t offset, char *bytes, size_t length);

/* pins.c */
void pin(struct region *region);
void unpin(struct region *region);
void region_copy(const struct region *region, enum direction direction, uint64_t iova, char *bytes,
                 size_t length);

/* receive.c */
void receives_open(struct receives *receives, uint32_t max_wr, uint32_t max_sge);
bool receives_take(struct receives *receives, struct receive *receive);
bool srq_take(struct srq *srq, struct receive *receive);
void flush_receives(struct qp *qp);
struct srq *find_srq(uint32_t number);
int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
struct ibv_srq *create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *init);
int get_srq_num(struct ibv_srq *srq, uint32_t *number);

/* xrcd.c */
struct ibv_xrcd *open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *init);
int close_xrcd(struct ibv_xrcd *xrcd);

/* qp.c, qp_state.c */
extern LIST_HEAD(qp_list, qp) qps;
struct qp *find_qp(uint32_t number);
struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *init);
const char *qp_type_name(enum ibv_qp_type type);
const char *qp_state_name(enum ibv_qp_state state);
void qp_fail(struct qp *qp);
void qp_reset(struct qp *qp);

/* send_queue.c */
void requester_open(struct qp *qp);
void requester_reset(struct qp *qp);
void requester_close(struct qp *qp);
void flush_sends(struct qp *qp);
int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);

/* adapter.c */
uint32_t new_queue_number(void);
void adapter_work(void);
