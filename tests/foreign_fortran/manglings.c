/* Calls a Fortran library by each of the names that compilers give a procedure, as their code does.
 * The arguments are that ABI's MPI_COMM_WORLD, MPI_INTEGER and MPI_SUM in Fortran, the library's
 * path, and any of its names for the operator == on communicators. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

typedef void Bare(int *ierror);
typedef void Size(int *comm, int *size, int *ierror);
typedef void Allreduce(void *, void *, int *count, int *type, int *op, int *comm, int *ierror);
typedef int Equal(int *, int *);

/* gfortran's, flang's, Intel's and NVIDIA's; g77's; IBM's; Cray's, and Intel's `-names uppercase`. */
static const char *const SIZES[] = {"mpi_comm_size_", "mpi_comm_size__", "mpi_comm_size",
                                    "MPI_COMM_SIZE", "mpi_comm_size_f08_"};
static const char *const SUMS[] = {"pmpi_allreduce_", "pmpi_allreduce__", "pmpi_allreduce",
                                   "PMPI_ALLREDUCE", "mpi_allreduce_f08_"};

static void check(int holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

static void *find(void *library, const char *name) {
    void *address = dlsym(library, name);
    check(address != NULL, name);
    return address;
}

int main(int argc, char **argv) {
    check(argc >= 5, "the arguments");
    int world = atoi(argv[1]), integer = atoi(argv[2]), sum = atoi(argv[3]), ierror = -1;
    void *library = dlopen(argv[4], RTLD_NOW);
    check(library != NULL, dlerror());

    ((Bare *)find(library, "mpi_init_"))(&ierror);
    for (size_t i = 0; i < sizeof SIZES / sizeof *SIZES; i++) {
        int one = 1, size = 0, total = 0;
        ((Size *)find(library, SIZES[i]))(&world, &size, &ierror);
        check(ierror == 0 && size == 2, SIZES[i]);
        ((Allreduce *)find(library, SUMS[i]))(&one, &total, &one, &integer, &sum, &world, &ierror);
        check(ierror == 0 && total == 2, SUMS[i]);
    }
    for (int i = 5; i < argc; i++) {
        Equal *equal = (Equal *)find(library, argv[i]);
        check(equal(&world, &world) && !equal(&world, &integer), argv[i]);
    }
    ((Bare *)find(library, "MPI_FINALIZE"))(&ierror);
    return ierror;
}
