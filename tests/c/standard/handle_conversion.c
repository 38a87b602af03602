// Handles survive the trip to an integer and back, by the Fortran calls and by MPI 5's own.
#include "../check.h"

#define CHECK_ROUND_TRIP(kind, handle)                                                             \
    do {                                                                                           \
        MPI_Fint fortran = MPI_##kind##_c2f(handle);                                               \
        CHECK(MPI_##kind##_f2c(fortran) == (handle));                                              \
        CHECK(MPI_##kind##_fromint(MPI_##kind##_toint(handle)) == (handle));                       \
    } while (0)

static void predefined_handles(void) {
    CHECK_ROUND_TRIP(Comm, MPI_COMM_WORLD);
    CHECK_ROUND_TRIP(Comm, MPI_COMM_NULL);
    CHECK_ROUND_TRIP(Type, MPI_DOUBLE_INT);
    CHECK_ROUND_TRIP(Type, MPI_DATATYPE_NULL);
    CHECK_ROUND_TRIP(Group, MPI_GROUP_EMPTY);
    CHECK_ROUND_TRIP(Op, MPI_SUM);
    CHECK_ROUND_TRIP(Info, MPI_INFO_ENV);
    CHECK_ROUND_TRIP(Errhandler, MPI_ERRORS_RETURN);
    CHECK_ROUND_TRIP(Request, MPI_REQUEST_NULL);
    CHECK_ROUND_TRIP(Message, MPI_MESSAGE_NO_PROC);
    CHECK_ROUND_TRIP(Win, MPI_WIN_NULL);
    CHECK_ROUND_TRIP(File, MPI_FILE_NULL);
    CHECK_ROUND_TRIP(Session, MPI_SESSION_NULL);
}

static void the_users_handles(void) {
    MPI_Comm comm;
    MPI_Group group;
    MPI_Datatype type;
    MPI_Info info;
    MPI_Request request;
    MPI_Message message;
    int in;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_group(comm, &group);
    MPI_Type_dup(MPI_INT, &type);
    MPI_Info_create(&info);
    MPI_Issend(&rank, 1, type, next, 0, comm, &request);
    MPI_Mprobe(previous, 0, comm, &message, MPI_STATUS_IGNORE);
    CHECK_ROUND_TRIP(Comm, comm);
    CHECK_ROUND_TRIP(Group, group);
    CHECK_ROUND_TRIP(Type, type);
    CHECK_ROUND_TRIP(Info, info);
    CHECK_ROUND_TRIP(Request, request);
    CHECK_ROUND_TRIP(Message, message);
    MPI_Mrecv(&in, 1, type, &message, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Info_free(&info);
    MPI_Type_free(&type);
    MPI_Group_free(&group);
    MPI_Comm_free(&comm);
}

static void a_status(void) {
    int data[3] = {0};
    MPI_Status status = {0}, back;
    MPI_Fint fortran[MPI_F_STATUS_SIZE];
    MPI_Sendrecv_replace(data, 3, MPI_INT, next, 6, previous, 6, MPI_COMM_WORLD, &status);
    MPI_Status_c2f(&status, fortran);
    CHECK(fortran[MPI_F_SOURCE] == previous && fortran[MPI_F_TAG] == 6);
    MPI_Status_f2c(fortran, &back);
    CHECK_STATUS(back, previous, 6, MPI_INT, 3);
}

int main(void) {
    start();
    RUN(predefined_handles);
    RUN(the_users_handles);
    RUN(a_status);
    return MPI_Finalize();
}
