/* Checks a packet that has arrived, and puts its data in memory. */
#include <sched.h>

#include "wire.h"

/* The bytes at the end of a write that land on their own: last, or first if order is not kept. */
enum { TAIL_BYTES = 8 };

/* Where a packet's data may go. */
struct target {
    struct ibv_pd *pd;
    struct cq *cq;
    struct srq *srq;
    struct receives *receives;
    unsigned access;
    uint8_t reads;
};

static enum verdict reach(const struct qp *qp, const struct path *path) {
    if (!qp || qp->attr.qp_state == IBV_QPS_ERR)
        return UNREACHABLE;
    if (qp->attr.qp_state < IBV_QPS_RTR)
        return NOT_CONNECTED_YET;
    if (qp->port->state != IBV_PORT_ACTIVE || qp->port->subnet != path->subnet)
        return UNREACHABLE;
    require_mirror(qp, path);
    return ACCEPTED;
}

static void land_write(const struct target *target, const struct packet *packet, char *payload) {
    REQUIRE(target->access & IBV_ACCESS_REMOTE_WRITE,
            "an RDMA write reached QP %#x, which lacks IBV_ACCESS_REMOTE_WRITE",
            packet->path.dest_qp_num);
    if (!packet->total)
        return;
    struct region *region = region_for(RKEY, packet->rkey, target->pd, packet->remote_addr,
                                       packet->total, IBV_ACCESS_REMOTE_WRITE);
    bool in_order = context_of(target->pd->context)->device->in_order &&
                    !(region->access & IBV_ACCESS_RELAXED_ORDERING);
    uint64_t start = packet->remote_addr + packet->offset;
    uint32_t tail = MIN(packet->length, TAIL_BYTES), body = packet->length - tail;
    if (in_order)
        region_copy(region, TO_MEMORY, start, payload, body);
    region_copy(region, TO_MEMORY, start + body, payload + body, tail);
    if (!in_order) {
        sched_yield();
        region_copy(region, TO_MEMORY, start, payload, body);
    }
}

static void answer_read(const struct target *target, const struct packet *packet, char *payload) {
    REQUIRE(target->access & IBV_ACCESS_REMOTE_READ,
            "an RDMA read reached QP %#x, which lacks IBV_ACCESS_REMOTE_READ",
            packet->path.dest_qp_num);
    REQUIRE(packet->reads <= target->reads, "max_rd_atomic is %u, and max_dest_rd_atomic only %u",
            packet->reads, target->reads);
    if (!packet->total)
        return;
    struct region *region = region_for(RKEY, packet->rkey, target->pd, packet->remote_addr,
                                       packet->total, IBV_ACCESS_REMOTE_READ);
    region_copy(region, FROM_MEMORY, packet->remote_addr + packet->offset, payload, packet->length);
}

static void land_send(const struct target *target, const struct receive *receive,
                      const struct packet *packet, char *payload) {
    REQUIRE(packet->total <= receive->memory.length, "a send of %u bytes met a receive of %lu",
            packet->total, receive->memory.length);
    scatter_copy(&receive->memory, target->pd, TO_MEMORY, packet->offset, payload, packet->length);
}

static void complete_receive(const struct target *target, const struct receive *receive,
                             const struct packet *packet) {
    bool immediate = packet->opcode != IBV_WR_SEND;
    struct ibv_wc wc = {
        .wr_id = receive->wr_id,
        .opcode =
            packet->opcode == IBV_WR_RDMA_WRITE_WITH_IMM ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV,
        .byte_len = packet->total,
        .imm_data = immediate ? packet->immediate : 0,
        .wc_flags = immediate ? IBV_WC_WITH_IMM : 0,
        .qp_num = packet->path.dest_qp_num,
    };
    complete(target->cq, (struct completion){wc, &target->receives->slots, 1}, packet->solicited);
}

static enum verdict deliver(struct wire *wire, const struct target *target,
                            const struct packet *packet, char *payload) {
    if (packet->opcode == IBV_WR_RDMA_READ) {
        answer_read(target, packet, payload);
        return ACCEPTED;
    }
    bool takes_receive = packet->opcode != IBV_WR_RDMA_WRITE;
    if (takes_receive && !packet->offset &&
        !(target->srq ? srq_take(target->srq, &wire->filling)
                      : receives_take(target->receives, &wire->filling)))
        return NO_RECEIVE;
    if (packet->opcode == IBV_WR_SEND || packet->opcode == IBV_WR_SEND_WITH_IMM)
        land_send(target, &wire->filling, packet, payload);
    else
        land_write(target, packet, payload);
    if (takes_receive && packet->offset + packet->length == packet->total)
        complete_receive(target, &wire->filling, packet);
    return ACCEPTED;
}

/* Over XRC the SRQ supplies the protection domain, for RDMA reads and writes too. */
static enum verdict deliver_to_srq(struct wire *wire, const struct packet *packet, char *payload) {
    struct srq *srq = find_srq(packet->srq_num);
    if (!srq)
        return UNREACHABLE;
    REQUIRE(srq->xrcd && srq->xrcd->identity == packet->admission.domain,
            "SRQ %#x is not in the XRC domain of QP %#x", srq->number, packet->path.dest_qp_num);
    const struct admission *admission = &packet->admission;
    struct target target = {srq->ibv.pd, srq->cq, srq, &srq->receives, admission->access,
                            admission->reads};
    return deliver(wire, &target, packet, payload);
}

/* A receive from an SRQ belongs to the SRQ's protection domain, and an rkey to the QP's. */
static enum verdict deliver_to_qp(struct wire *wire, struct qp *qp, const struct packet *packet,
                                  char *payload) {
    struct srq *srq = (struct srq *)qp->ibv.srq;
    bool is_send = packet->opcode == IBV_WR_SEND || packet->opcode == IBV_WR_SEND_WITH_IMM;
    struct target target = {srq && is_send ? srq->ibv.pd : qp->ibv.pd, (struct cq *)qp->ibv.recv_cq,
                            srq, srq ? &srq->receives : &qp->receives, qp->attr.qp_access_flags,
                            qp->attr.max_dest_rd_atomic};
    return deliver(wire, &target, packet, payload);
}

struct reply respond(struct wire *wire, const struct packet *packet, char *payload) {
    struct reply reply = {.verdict = DISCARDED, .length = packet->length};
    if (wire->discarding && !packet->starts_burst)
        return reply;
    if (packet->path.type == IBV_QPT_XRC_SEND && !packet->knock) {
        reply.verdict = deliver_to_srq(wire, packet, payload);
    } else {
        struct qp *qp = find_qp(packet->path.dest_qp_num);
        reply.verdict = reach(qp, &packet->path);
        if (reply.verdict == ACCEPTED && packet->knock)
            reply = (struct reply){
                ADMITTED,
                0,
                {qp->xrcd->identity, qp->attr.qp_access_flags, qp->attr.max_dest_rd_atomic}};
        else if (reply.verdict == ACCEPTED)
            reply.verdict = deliver_to_qp(wire, qp, packet, payload);
    }
    wire->discarding = reply.verdict != ACCEPTED && reply.verdict != ADMITTED;
    return reply;
}
