/* Checks that the stand-in does what its argument names, as an adapter would. */
#include <sys/wait.h>

#include "pair.h"

static int readable(int fd, int milliseconds) {
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, milliseconds);
}

static void write_needs_no_polling(void) {
    post(IBV_WR_RDMA_WRITE, BYTES, 0);
    while (((volatile char *)b.memory)[BYTES - 1] != a.memory[BYTES - 1])
        usleep(1000);
    CHECK(!memcmp(a.memory, b.memory, BYTES));
}

static void sends_wait_for_receives_in_order(void) {
    for (int i = 0; i < DEPTH; i++)
        post(IBV_WR_SEND, BYTES >> 4 * i, i == DEPTH - 1 ? IBV_SEND_SIGNALED : 0);
    for (int i = 0; i < DEPTH; i++) {
        usleep(5000);
        post_receive(BYTES);
        CHECK(completion(&b).byte_len == (uint32_t)BYTES >> 4 * i);
    }
    CHECK(completion(&a).status == IBV_WC_SUCCESS && !memcmp(a.memory, b.memory, BYTES));
    /* That one completion freed every slot. */
    for (int i = 0; i < DEPTH; i++)
        post(IBV_WR_RDMA_WRITE, 1, 0);
}

static void channel_wakes_once_and_not_for_writes(void) {
    post_receive(8);
    post_receive(8);
    ibv_req_notify_cq(b.cq, 0);
    CHECK(transfer(IBV_WR_RDMA_WRITE, 8) == IBV_WC_SUCCESS && !readable(channel->fd, 0));
    post(IBV_WR_SEND, 8, IBV_SEND_INLINE);
    struct ibv_cq *cq;
    void *unused;
    CHECK(!ibv_get_cq_event(channel, &cq, &unused) && cq == b.cq);
    CHECK(transfer(IBV_WR_SEND, 8) == IBV_WC_SUCCESS && !readable(channel->fd, 0));
}

static void pages_stay_with_a_parent_that_forks(void) {
    int hold[2];
    CHECK(!pipe(hold));
    if (!fork())
        _exit(close(hold[1]) || read(hold[0], hold, 1));
    b.memory[100] = 1;
    CHECK(transfer(IBV_WR_RDMA_WRITE, 8) == IBV_WC_SUCCESS && !memcmp(a.memory, b.memory, 8));
    close(hold[1]);
    wait(NULL);
}

/* The limit is 4 MiB, of which the pair has a little over two. */
static void locked_memory_is_counted(void) {
    struct ibv_mr *again = ibv_reg_mr(pd, a.memory, BYTES, 0);
    CHECK(again && !ibv_reg_mr(pd, a.memory, BYTES, 0) && errno == ENOMEM);
    CHECK(!ibv_create_cq(context, BYTES / 64, NULL, NULL, 0) && errno == ENOMEM);
    CHECK(!ibv_dereg_mr(again) && ibv_reg_mr(pd, a.memory, BYTES, 0));
}

static void read_only_memory_is_only_a_source(void) {
    CHECK(!mprotect(a.memory, BYTES, PROT_READ));
    CHECK(!ibv_reg_mr(pd, a.memory, 8, WRITABLE) && errno == EFAULT);
    CHECK((a.mr = ibv_reg_mr(pd, a.memory, 8, 0)) && !transfer(IBV_WR_RDMA_WRITE, 8));
    CHECK(!memcmp(a.memory, b.memory, 8));
}

static void second_request_fails(void) {
    CHECK(transfer(IBV_WR_RDMA_WRITE, 8) == IBV_WC_SUCCESS);
    post(IBV_WR_RDMA_WRITE, 8, 0);
    post(IBV_WR_RDMA_WRITE, 8, 0);
    CHECK(completion(&a).status == IBV_WC_RETRY_EXC_ERR);
    CHECK(completion(&a).status == IBV_WC_WR_FLUSH_ERR);
}

int main(int count, char **arguments) {
    CHECK(count == 3);
    const char *chosen = arguments[1];
    open_pair();
    if (!strcmp(arguments[2], "xrc")) {
        int file = fileno(tmpfile());
        use_xrc(open_domain(file), open_domain(file));
    }
    connect_pair();
    for (int i = 0; i < BYTES; i++)
        a.memory[i] = 1 + i % 101;

    CASE("write")
        write_needs_no_polling();
    CASE("read") {
        CHECK(b.mr = ibv_reg_mr(pd, b.memory, BYTES, IBV_ACCESS_REMOTE_READ));
        memcpy(b.memory, a.memory, BYTES);
        memset(a.memory, 0, BYTES);
        CHECK(!transfer(IBV_WR_RDMA_READ, BYTES) && !memcmp(a.memory, b.memory, BYTES));
    }
    CASE("order")
        sends_wait_for_receives_in_order();
    CASE("channel")
        channel_wakes_once_and_not_for_writes();
    CASE("fork")
        pages_stay_with_a_parent_that_forks();
    CASE("memlock")
        locked_memory_is_counted();
    CASE("read_only")
        read_only_memory_is_only_a_source();
    CASE("failed_registration")
        CHECK(!ibv_reg_mr(pd, a.memory, 8, 0) && errno == ENOMEM);
    CASE("failed_completion")
        second_request_fails();
    CASE("lost_peer") {
        ibv_destroy_qp(b.qp);
        CHECK(transfer(IBV_WR_RDMA_WRITE, 8) == IBV_WC_RETRY_EXC_ERR);
    }
    CASE("port_down") {
        struct ibv_async_event event;
        second_request_fails();
        CHECK(!ibv_get_async_event(context, &event) && event.event_type == IBV_EVENT_PORT_ERR);
    }
    CHECK(cases_run == 1);
}
