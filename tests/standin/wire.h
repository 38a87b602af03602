/* What passes between the processes' adapters, and the state at each end.
 *
 * A requester has a socket to each process that it sends to, and every packet gets one reply,
 * which for a read carries the data.
 * After a refusal the responder discards packets until a new burst starts, and the requester goes
 * back to the first one that was not accepted. An XRC requester first knocks at the receive QP's
 * process, which checks the path and names its domain; the data goes to the SRQ's process. */
#pragma once

#include "standin.h"

enum { PACKET_BYTES = 64 << 10 };

/* One end's view of a connection, which the other end's must mirror. */
struct path {
    enum ibv_qp_type type;
    enum ibv_mtu mtu;
    uint32_t qp_num, dest_qp_num, first_psn, gid_type;
    uint16_t lid, dest_lid, pkey;
    uint8_t link_layer, subnet, global;
    union ibv_gid gid, dest_gid;
};

/* What an XRC receive QP lets its requester reach. */
struct admission {
    uint64_t domain;
    unsigned access;
    uint8_t reads;
};

struct packet {
    struct path path;
    bool knock, starts_burst, solicited;
    enum ibv_wr_opcode opcode;
    uint32_t offset, length, total, rkey, srq_num;
    uint8_t reads; /* The requester's max_rd_atomic. */
    __be32 immediate;
    uint64_t remote_addr;
    struct admission admission;
};

enum verdict {
    ACCEPTED,
    ADMITTED,
    DISCARDED,
    NO_RECEIVE,
    NOT_CONNECTED_YET, /* Hardware says nothing in this case and the next. */
    UNREACHABLE,
};

struct reply {
    enum verdict verdict;
    uint32_t length;
    struct admission admission;
};

struct wire {
    int fd;
    /* At the requester: */
    struct qp *qp;
    uint32_t station;
    LIST_ENTRY(wire) link;
    /* At the responder: */
    bool discarding;
    struct receive filling;
};

struct send {
    struct ibv_send_wr wr;
    struct scatter memory;
    uint64_t fingerprint;
    bool doomed;
    char inlined[MAX_INLINE];
};

/* A place in the stream of sends, which are numbered from 0 as they are posted. */
struct cursor {
    uint64_t send;
    uint32_t offset;
};

struct requester {
    struct slots slots;
    struct send *ring;
    uint64_t posted;
    struct cursor sent, accepted;
    uint32_t unsignalled; /* Finished sends that no completion covers yet. */

    LIST_HEAD(, wire) wires;
    struct wire *busy; /* The one that has packets in flight. */
    uint32_t packets_in_flight, bytes_in_flight;
    uint64_t resume_at, unanswered_since; /* In nanoseconds; 0 for none. */
    unsigned rnr_retries;

    struct admission admission;
    uint64_t admitted; /* The sends before this one need no further knock. */

    uint64_t sent_bytes, written_bytes, rnr_total, early_total;
};

/* adapter.c */
uint64_t now(void);
void adapter_wake_by(uint64_t time);
struct wire *wire_open(struct qp *qp, uint32_t station);
void wire_close(struct wire *wire);

/* path.c */
struct path path_of(const struct qp *qp);
void require_mirror(const struct qp *qp, const struct path *theirs);

/* send_queue.c */
struct send *send_at(struct requester *requester, uint64_t number);
void read_send(struct qp *qp, struct send *send, uint32_t offset, char *bytes, uint32_t length);
void finish_send(struct qp *qp, enum ibv_wc_status status);

/* requester.c */
void transmit(struct qp *qp);
void take_reply(struct qp *qp, const struct reply *reply, char *payload);
void lose_wire(struct wire *wire);

/* responder.c */
struct reply respond(struct wire *wire, const struct packet *packet, char *payload);
