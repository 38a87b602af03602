/* Turns a queue pair's sends into packets, and tries again when they are refused. */
#include <sys/socket.h>

#include "wire.h"

/* The replies to this many packets always fit in a socket's buffer. */
enum { WINDOW_PACKETS = 32, WINDOW_BYTES = 2 * PACKET_BYTES, RNR_FOR_EVER = 7 };

/* In nanoseconds. A peer that is still connecting gets longer than hardware would give it, so that
 * a busy machine fails no test. */
#define RETRY_INTERVAL 1000000ul
#define TIME_TO_CONNECT 20000000000ul

static void fail(struct qp *qp, enum ibv_wc_status status) {
    finish_send(qp, status);
    qp_fail(qp);
}

static void go_back(struct requester *requester) {
    requester->sent = requester->accepted;
    requester->admitted = 0;
    requester->resume_at = now() + RETRY_INTERVAL;
}

static void go_unanswered(struct qp *qp, uint64_t least_patience) {
    struct requester *requester = qp->requester;
    uint64_t patience = (4096ul << qp->attr.timeout) * (qp->attr.retry_cnt + 1);
    if (!requester->unanswered_since)
        requester->unanswered_since = now();
    if (qp->attr.timeout && now() - requester->unanswered_since > MAX(patience, least_patience))
        fail(qp, IBV_WC_RETRY_EXC_ERR);
    else
        go_back(requester);
}

static void find_no_receive(struct qp *qp) {
    struct requester *requester = qp->requester;
    bool may_retry =
        qp->attr.rnr_retry == RNR_FOR_EVER || requester->rnr_retries++ < qp->attr.rnr_retry;
    REQUIRE(may_retry && !config()->forbid_rnr,
            "receiver not ready: QP %#x sent to QP %#x, which has no receive posted",
            qp->ibv.qp_num, qp->attr.dest_qp_num);
    requester->rnr_total++;
    requester->unanswered_since = 0;
    go_back(requester);
}

void take_reply(struct qp *qp, const struct reply *reply, char *payload) {
    struct requester *requester = qp->requester;
    requester->packets_in_flight--;
    requester->bytes_in_flight -= reply->length;
    if (qp->attr.qp_state != IBV_QPS_RTS)
        return;
    const struct send *oldest = send_at(requester, requester->accepted.send);
    switch (reply->verdict) {
    case ACCEPTED:
        if (fault_strikes(FAULT_REPLY)) {
            fail(qp, IBV_WC_RETRY_EXC_ERR);
            break;
        }
        if (oldest->wr.opcode == IBV_WR_RDMA_READ)
            scatter_copy(&oldest->memory, qp->ibv.pd, TO_MEMORY, requester->accepted.offset,
                         payload, reply->length);
        requester->unanswered_since = requester->rnr_retries = 0;
        requester->accepted.offset += reply->length;
        if (requester->accepted.offset == oldest->memory.length)
            finish_send(qp, IBV_WC_SUCCESS);
        break;
    case ADMITTED:
        requester->admission = reply->admission;
        requester->admitted = requester->posted;
        break;
    case DISCARDED:
        break;
    case NO_RECEIVE:
        find_no_receive(qp);
        break;
    case NOT_CONNECTED_YET:
        requester->early_total++;
        go_unanswered(qp, TIME_TO_CONNECT);
        break;
    case UNREACHABLE:
        go_unanswered(qp, 0);
    }
}

/* The process at the other end has gone. */
void lose_wire(struct wire *wire) {
    struct qp *qp = wire->qp;
    struct requester *requester = qp->requester;
    if (requester->busy == wire && requester->packets_in_flight) {
        requester->packets_in_flight = requester->bytes_in_flight = 0;
        if (qp->attr.qp_state == IBV_QPS_RTS)
            go_unanswered(qp, 0);
    }
}

static struct wire *wire_to(struct qp *qp, uint32_t station) {
    struct wire *wire = LIST_FIRST(&qp->requester->wires);
    while (wire && wire->station != station)
        wire = LIST_NEXT(wire, link);
    return wire ? wire : wire_open(qp, station);
}

static struct packet next_packet(struct qp *qp, const struct send *send) {
    struct requester *requester = qp->requester;
    struct packet packet = {.path = path_of(qp), .starts_burst = !requester->packets_in_flight};
    packet.knock =
        qp->ibv.qp_type == IBV_QPT_XRC_SEND && requester->sent.send >= requester->admitted;
    if (packet.knock)
        return packet;
    packet.opcode = send->wr.opcode;
    packet.solicited = send->wr.send_flags & IBV_SEND_SOLICITED;
    packet.immediate = send->wr.imm_data;
    packet.total = send->memory.length;
    packet.offset = requester->sent.offset;
    packet.length = MIN(packet.total - packet.offset, PACKET_BYTES);
    packet.remote_addr = send->wr.wr.rdma.remote_addr;
    packet.rkey = send->wr.wr.rdma.rkey;
    packet.srq_num = send->wr.qp_type.xrc.remote_srqn;
    packet.reads = qp->attr.max_rd_atomic;
    packet.admission = requester->admission;
    return packet;
}

/* To keep their order, packets are in flight to one process at a time. */
static bool must_wait(const struct requester *requester, const struct send *send,
                      const struct packet *packet, uint32_t station) {
    return requester->packets_in_flight &&
           (send->doomed || packet->knock || station != requester->busy->station ||
            requester->packets_in_flight == WINDOW_PACKETS ||
            requester->bytes_in_flight + packet->length > WINDOW_BYTES);
}

/* The same ones in every run. */
static void flip_a_bit(char *bytes, uint32_t length) {
    static uint64_t flips;
    flips++;
    uint64_t bit = hash(0, &flips, sizeof flips) % 1000003 % (8ul * length);
    bytes[bit / 8] ^= 1 << bit % 8;
    record("flip bit=%lu of=%u", bit, length);
}

/* Says whether another may follow. */
static bool send_packet(struct qp *qp) {
    static char payload[PACKET_BYTES];
    struct requester *requester = qp->requester;
    struct send *send = send_at(requester, requester->sent.send);
    struct packet packet = next_packet(qp, send);
    bool to_srq = qp->ibv.qp_type == IBV_QPT_XRC_SEND && !packet.knock;
    uint32_t station = (to_srq ? packet.srq_num : qp->attr.dest_qp_num) >> LOCAL_BITS;
    if (must_wait(requester, send, &packet, station))
        return false;
    if (send->doomed) {
        fail(qp, IBV_WC_RETRY_EXC_ERR);
        return false;
    }
    struct wire *wire = qp->port->state == IBV_PORT_ACTIVE ? wire_to(qp, station) : NULL;
    if (!wire) {
        if (!requester->packets_in_flight)
            go_unanswered(qp, 0);
        return false;
    }
    bool has_data = !packet.knock && packet.opcode != IBV_WR_RDMA_READ;
    if (has_data)
        read_send(qp, send, packet.offset, payload, packet.length);
    if (has_data && packet.length && fault_strikes(FAULT_FLIP))
        flip_a_bit(payload, packet.length);
    if (has_data && packet.length > 128 && fault_strikes(FAULT_PAYLOAD))
        payload[0] ^= 1;
    struct iovec parts[] = {{&packet, sizeof packet}, {payload, has_data ? packet.length : 0}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = COUNT(parts)};
    ssize_t sent = sendmsg(wire->fd, &message, MSG_NOSIGNAL);
    /* The next reply brings another try. If the peer has gone, reading the wire will say so. */
    if (sent < 0 && errno == EAGAIN && requester->packets_in_flight)
        return false;
    MUST(sent > 0 || errno == EPIPE || errno == ECONNRESET);
    requester->busy = wire;
    requester->packets_in_flight++;
    requester->bytes_in_flight += packet.length;
    if (!packet.knock && (requester->sent.offset += packet.length) == packet.total)
        requester->sent = (struct cursor){requester->sent.send + 1, 0};
    return !packet.knock;
}

void transmit(struct qp *qp) {
    struct requester *requester = qp->requester;
    if (requester->resume_at && !requester->packets_in_flight && now() >= requester->resume_at)
        requester->resume_at = 0;
    while (qp->attr.qp_state == IBV_QPS_RTS && !requester->resume_at &&
           requester->sent.send < requester->posted && send_packet(qp)) {
    }
    if (requester->resume_at && !requester->packets_in_flight)
        adapter_wake_by(requester->resume_at);
}
