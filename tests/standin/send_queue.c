/* Posting sends and completing them. Nothing but inline data is copied when a send is posted. */
#include "wire.h"

/* A send leaves at the next poll, or after this many nanoseconds. */
enum { POSTING_DELAY = 100 * 1000 };

void requester_open(struct qp *qp) {
    qp->requester = allocate(1, sizeof *qp->requester);
    qp->requester->slots.size = qp->attr.cap.max_send_wr;
    qp->requester->ring = allocate(qp->attr.cap.max_send_wr, sizeof(struct send));
}

void requester_reset(struct qp *qp) {
    struct requester *requester = qp->requester;
    if (requester->posted)
        record("traffic type=%s port=%s:%d requests=%lu sent_bytes=%lu written_bytes=%lu rnr=%lu "
               "early=%lu",
               qp_type_name(qp->ibv.qp_type), qp->ibv.context->device->name, qp->port->number,
               requester->posted, requester->sent_bytes, requester->written_bytes,
               requester->rnr_total, requester->early_total);
    while (!LIST_EMPTY(&requester->wires))
        wire_close(LIST_FIRST(&requester->wires));
    *requester = (struct requester){.slots.size = requester->slots.size, .ring = requester->ring};
}

void requester_close(struct qp *qp) {
    free(qp->requester->ring);
    free(qp->requester);
}

struct send *send_at(struct requester *requester, uint64_t number) {
    return &requester->ring[number % requester->slots.size];
}

static bool is_write(const struct send *send) {
    return send->wr.opcode == IBV_WR_RDMA_WRITE || send->wr.opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

/* Of the first bytes alone. A change further on shows in the data that arrives. */
static uint64_t fingerprint(const char *bytes, uint64_t length) {
    return hash(0, bytes, MIN(length, MAX_INLINE));
}

static void take_data(struct qp *qp, struct send *send) {
    const struct scatter *memory = &send->memory;
    REQUIRE(memory->length <= MAX_MESSAGE,
            "ibv_post_send: %lu bytes are over the port's max_msg_sz", memory->length);
    if (send->wr.opcode == IBV_WR_RDMA_READ) {
        REQUIRE(qp->attr.max_rd_atomic && !(send->wr.send_flags & IBV_SEND_INLINE),
                "ibv_post_send: an RDMA read is inline, or max_rd_atomic is 0");
        scatter_check(memory, qp->ibv.pd, IBV_ACCESS_LOCAL_WRITE);
    } else if (send->wr.send_flags & IBV_SEND_INLINE) {
        REQUIRE(memory->length <= qp->attr.cap.max_inline_data,
                "ibv_post_send: %lu bytes inline, and the QP allows %u", memory->length,
                qp->attr.cap.max_inline_data);
        char *end = send->inlined;
        for (int i = 0; i < memory->count; i++)
            end = mempcpy(end, (void *)memory->parts[i].addr, memory->parts[i].length);
    } else {
        char start[MAX_INLINE];
        scatter_check(memory, qp->ibv.pd, 0);
        scatter_copy(memory, qp->ibv.pd, FROM_MEMORY, 0, start, MIN(memory->length, sizeof start));
        send->fingerprint = fingerprint(start, memory->length);
    }
}

void read_send(struct qp *qp, struct send *send, uint32_t offset, char *bytes, uint32_t length) {
    if (send->wr.send_flags & IBV_SEND_INLINE) {
        memcpy(bytes, send->inlined + offset, length);
        return;
    }
    scatter_copy(&send->memory, qp->ibv.pd, FROM_MEMORY, offset, bytes, length);
    REQUIRE(offset || fingerprint(bytes, length) == send->fingerprint,
            "the buffer of work request %#lx was changed before its completion", send->wr.wr_id);
}

static void add(struct qp *qp, const struct ibv_send_wr *wr) {
    struct requester *requester = qp->requester;
    REQUIRE(wr->opcode <= IBV_WR_RDMA_READ,
            "only sends, RDMA writes and RDMA reads are provided, not %d", wr->opcode);
    REQUIRE(requester->slots.taken++ < requester->slots.size,
            "a send queue of %u entries has overflowed; a slot is free only when its completion, "
            "or a later one, has been polled",
            requester->slots.size);
    struct send *send = send_at(requester, requester->posted++);
    send->wr = *wr;
    send->memory = scatter_of(wr->sg_list, wr->num_sge, qp->attr.cap.max_send_sge);
    send->doomed = fault_strikes(FAULT_COMPLETION);
    take_data(qp, send);
    if (fault_strikes(FAULT_PORT))
        port_go_down(qp->port);
}

int post_send(struct ibv_qp *ibv, struct ibv_send_wr *wr, struct ibv_send_wr **bad) {
    (void)bad;
    LOCKED;
    struct qp *qp = (struct qp *)ibv;
    enum ibv_qp_state state = qp->attr.qp_state;
    REQUIRE(qp->requester, "ibv_post_send: an XRC_RECV QP cannot send");
    REQUIRE(state == IBV_QPS_RTS || state == IBV_QPS_ERR, "ibv_post_send: QP %#x is in %s, not RTS",
            ibv->qp_num, qp_state_name(state));
    for (; wr; wr = wr->next)
        add(qp, wr);
    if (state == IBV_QPS_ERR)
        flush_sends(qp);
    else
        adapter_wake_by(now() + POSTING_DELAY);
    return 0;
}

/* Ends the oldest unfinished send. One that fails has a completion, signalled or not. */
void finish_send(struct qp *qp, enum ibv_wc_status status) {
    struct requester *requester = qp->requester;
    const struct send *send = send_at(requester, requester->accepted.send);
    requester->accepted = (struct cursor){requester->accepted.send + 1, 0};
    struct ibv_wc wc = failed_wc(send->wr.wr_id, qp->ibv.qp_num, status);
    if (status == IBV_WC_SUCCESS) {
        bool is_read = send->wr.opcode == IBV_WR_RDMA_READ;
        *(is_write(send) ? &requester->written_bytes : &requester->sent_bytes) +=
            is_read ? 0 : send->memory.length;
        if (!qp->signal_all && !(send->wr.send_flags & IBV_SEND_SIGNALED)) {
            requester->unsignalled++;
            return;
        }
        wc.opcode = is_write(send) ? IBV_WC_RDMA_WRITE : is_read ? IBV_WC_RDMA_READ : IBV_WC_SEND;
        wc.vendor_err = wc.wc_flags = 0;
    }
    struct completion completion = {wc, &requester->slots, requester->unsignalled + 1};
    complete((struct cq *)qp->ibv.send_cq, completion, false);
    requester->unsignalled = 0;
}

void flush_sends(struct qp *qp) {
    while (qp->requester->accepted.send < qp->requester->posted)
        finish_send(qp, IBV_WC_WR_FLUSH_ERR);
}
