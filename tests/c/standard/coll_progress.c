// Other requests advance while a rank makes only collective calls that end at once.
#include "../check.h"

enum { BLOCKING, USER_OP, NONBLOCKING, PERSISTENT, FORMS };

static void both(void *in, void *inout, int *count, MPI_Datatype *type) {
    (void)count, (void)type;
    *(int *)inout &= *(int *)in;
}

// Rank 0 always comes last, and so need never wait. The loop ends when its receive has advanced.
static void a_message_advances_in_a_loop_of_collectives(void) {
    enum { MOST_ROUNDS = 2000 };
    static unsigned char data[300000];
    int done, all_done;
    MPI_Op user_op;
    MPI_Request standing;
    MPI_Op_create(both, 1, &user_op);
    MPI_Allreduce_init(&done, &all_done, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD, MPI_INFO_NULL,
                       &standing);
    for (int form = 0; form < FORMS && size > 1; form++) {
        CASE("form %d", form);
        MPI_Request message = MPI_REQUEST_NULL, call = MPI_REQUEST_NULL;
        if (rank == 0)
            MPI_Irecv(data, sizeof data, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &message);
        all_done = 0;
        for (int round = 0; !all_done; round++) {
            CHECK(round < MOST_ROUNDS);
            done = round > 0;
            if (rank == 0)
                sleep_ms(1);
            // The first round sets the call up, which does wait.
            if (rank == 1 && round == 1) {
                fill(data, sizeof data, form);
                MPI_Isend(data, sizeof data, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &message);
            }
            if (rank == 1 && round > 0)
                MPI_Test(&message, &done, MPI_STATUS_IGNORE);
            if (form == PERSISTENT)
                MPI_Start(&standing);
            else if (form == NONBLOCKING)
                MPI_Iallreduce(&done, &all_done, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD, &call);
            else
                MPI_Allreduce(&done, &all_done, 1, MPI_INT, form == USER_OP ? user_op : MPI_LAND,
                              MPI_COMM_WORLD);
            MPI_Wait(form == PERSISTENT ? &standing : &call, MPI_STATUS_IGNORE);
        }
        MPI_Wait(&message, MPI_STATUS_IGNORE);
        if (rank == 0)
            CHECK_FILLED(data, sizeof data, form);
    }
    MPI_Request_free(&standing);
    MPI_Op_free(&user_op);
}

int main(void) {
    start();
    RUN(a_message_advances_in_a_loop_of_collectives);
    return MPI_Finalize();
}
