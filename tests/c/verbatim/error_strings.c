// The string of a returned error code names the value that was wrong.
#include "../check.h"

static void check_names(int code, int class, const char *value) {
    char text[MPI_MAX_ERROR_STRING];
    int length;
    CASE("%s", value);
    CHECK_CLASS(code, class);
    MPI_Error_string(code, text, &length);
    CHECK_EQ(length, strlen(text));
    if (!strstr(text, value))
        FAIL("\"%s\" does not name it", text);
}

static void bad_values_are_named(void) {
    check_names(MPI_Send(&rank, 1, MPI_INT, 987654, 0, MPI_COMM_WORLD), MPI_ERR_RANK, "987654");
    check_names(MPI_Send(&rank, 1, MPI_INT, 0, -4321, MPI_COMM_WORLD), MPI_ERR_TAG, "-4321");
    check_names(MPI_Send(&rank, -555, MPI_INT, 0, 0, MPI_COMM_WORLD), MPI_ERR_COUNT, "-555");
    check_names(MPI_Bcast(&rank, 1, MPI_INT, 876543, MPI_COMM_WORLD), MPI_ERR_ROOT, "876543");
}

static void a_truncation_gives_both_sizes(void) {
    static char out[4321], in[1234];
    int code = MPI_Sendrecv(out, sizeof out, MPI_CHAR, next, 0, in, sizeof in, MPI_CHAR, previous,
                            0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    check_names(code, MPI_ERR_TRUNCATE, "4321");
    check_names(code, MPI_ERR_TRUNCATE, "1234");
}

static void the_string_is_that_of_the_latest_error_of_its_class(void) {
    MPI_Send(&rank, 1, MPI_INT, 111111, 0, MPI_COMM_WORLD);
    int bad_rank = MPI_Send(&rank, 1, MPI_INT, 222222, 0, MPI_COMM_WORLD);
    int bad_tag = MPI_Send(&rank, 1, MPI_INT, 0, -333333, MPI_COMM_WORLD);
    check_names(bad_rank, MPI_ERR_RANK, "222222");
    check_names(bad_tag, MPI_ERR_TAG, "-333333");
}

int main(void) {
    start();
    return_errors();
    RUN(bad_values_are_named);
    RUN(a_truncation_gives_both_sizes);
    RUN(the_string_is_that_of_the_latest_error_of_its_class);
    return MPI_Finalize();
}
