// The functions that MPI 3.0 removed, which old programs still call.
#include "../c/check.h"

// Open MPI's header has these only if it was configured so.
#if defined(OPEN_MPI) && !OMPI_ENABLE_MPI1_COMPAT
extern struct ompi_predefined_datatype_t ompi_mpi_lb, ompi_mpi_ub, ompi_mpi_short_float;
#define MPI_LB ((MPI_Datatype)&ompi_mpi_lb)
#define MPI_UB ((MPI_Datatype)&ompi_mpi_ub)
#define MPIX_C_FLOAT16 ((MPI_Datatype)&ompi_mpi_short_float)
#endif

#ifndef VERBATIM_VERSION
int MPI_Address(void *, MPI_Aint *);
int MPI_Type_hvector(int, int, MPI_Aint, MPI_Datatype, MPI_Datatype *);
int MPI_Type_hindexed(int, int *, MPI_Aint *, MPI_Datatype, MPI_Datatype *);
int MPI_Type_struct(int, int *, MPI_Aint *, MPI_Datatype *, MPI_Datatype *);
int MPI_Type_extent(MPI_Datatype, MPI_Aint *);
int MPI_Type_lb(MPI_Datatype, MPI_Aint *);
int MPI_Type_ub(MPI_Datatype, MPI_Aint *);
int MPI_Errhandler_create(MPI_Comm_errhandler_function *, MPI_Errhandler *);
int MPI_Errhandler_set(MPI_Comm, MPI_Errhandler);
int MPI_Errhandler_get(MPI_Comm, MPI_Errhandler *);
#endif

static void spans(MPI_Datatype type, MPI_Aint lower, MPI_Aint upper) {
    MPI_Aint found;
    MPI_Type_lb(type, &found);
    CHECK_EQ(found, lower);
    MPI_Type_ub(type, &found);
    CHECK_EQ(found, upper);
    MPI_Type_extent(type, &found);
    CHECK_EQ(found, upper - lower);
    MPI_Type_free(&type);
}

static void datatypes(void) {
    int lengths[] = {1, 2};
    MPI_Aint places[] = {8, 32}, address;
    MPI_Datatype type, parts[] = {MPI_INT, MPI_DOUBLE};
    MPI_Address(lengths, &address);
    CHECK_EQ(address, (MPI_Aint)lengths);
    MPI_Type_hvector(3, 2, 16, MPI_INT, &type);
    spans(type, 0, 40);
    MPI_Type_hindexed(2, lengths, places, MPI_INT, &type);
    spans(type, 8, 40);
    MPI_Type_struct(2, lengths, places, parts, &type);
    spans(type, 8, 48);
}

static MPI_Datatype pair(MPI_Datatype first, MPI_Aint at, MPI_Datatype second, MPI_Aint then) {
    MPI_Datatype type;
    MPI_Type_struct(2, (int[]){1, 1}, (MPI_Aint[]){at, then}, (MPI_Datatype[]){first, second},
                    &type);
    return type;
}

static void markers(void) {
    spans(pair(MPI_INT, 4, MPI_UB, 13), 4, 13);
    spans(pair(MPI_LB, -3, MPI_INT, 0), -3, 4);
    spans(pair(MPI_LB, 2, MPI_UB, 9), 2, 9);

    // A marker holds its own bound in every type made from it, and leaves the other free.
    MPI_Datatype spaced = pair(MPI_INT, 0, MPI_UB, 12), both = pair(MPI_LB, -3, spaced, 0), row;
    spans(pair(spaced, 0, MPI_INT, 40), 0, 12);
    spans(pair(MPI_INT, -8, spaced, 0), -8, 12);
    MPI_Type_contiguous(2, both, &row);
    spans(row, -3, 27);

    int from[] = {0, 1, 2, 3, 4, 5, 6}, to[3];
    MPI_Sendrecv(from, 3, committed(spaced), 0, 0, to, 3, MPI_INT, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
    CHECK_INTS(to, 0, 3, 6);
}

static int handled;

static void handle(MPI_Comm *comm, int *code, ...) {
    (void)comm;
    handled = *code;
}

static void error_handlers(void) {
    MPI_Errhandler made, found;
    MPI_Errhandler_create(handle, &made);
    MPI_Errhandler_set(MPI_COMM_SELF, made);
    MPI_Errhandler_get(MPI_COMM_SELF, &found);
    CHECK(found == made);
    MPI_Comm_call_errhandler(MPI_COMM_SELF, MPI_ERR_TAG);
    CHECK_EQ(handled, MPI_ERR_TAG);
}

// The standard has these, but not its ABI.
static void fortran_2008_statuses(void) {
    MPI_Status status = {.MPI_SOURCE = 3, .MPI_TAG = 7}, back;
    MPI_F08_status modern, again;
    MPI_Fint old[MPI_F_STATUS_SIZE];
    MPI_Status_set_elements(&status, MPI_INT, 5);
    MPI_Status_c2f08(&status, &modern);
    CHECK_EQ(modern.MPI_TAG, 7);
    MPI_Status_f082f(&modern, old);
    CHECK_EQ(old[MPI_F_SOURCE], 3);
    MPI_Status_f2f08(old, &again);
    MPI_Status_f082c(&again, &back);
    CHECK_STATUS(back, 3, 7, MPI_INT, 5);
}

#ifndef VERBATIM_VERSION
static void half_precision(void) {
    uint16_t one = 0x3c00, sum = 0x4000; // 1 and 2
    MPI_Reduce_local(&one, &sum, 1, MPIX_C_FLOAT16, MPI_SUM);
    CHECK_EQ(sum, 0x4200);
}
#endif

int main(void) {
    start();
    RUN(datatypes);
    RUN(markers);
#ifndef VERBATIM_VERSION
    RUN(half_precision);
#endif
    RUN(error_handlers);
    RUN(fortran_2008_statuses);
    return MPI_Finalize();
}
