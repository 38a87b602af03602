// Error handlers, and error classes, codes and strings, the user's own too.
#include "../check.h"

static int calls, seen_code;
static MPI_Comm seen_comm;

static void record(MPI_Comm *comm, int *code, ...) {
    calls++;
    seen_comm = *comm;
    seen_code = *code;
}

static void record_errors_of(MPI_Comm comm) {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(record, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler); // The communicator keeps it alive.
    CHECK(handler == MPI_ERRHANDLER_NULL);
}

static void check_recorded(MPI_Comm comm, int class) {
    CHECK_EQ(calls, 1);
    CHECK(seen_comm == comm);
    CHECK_CLASS(seen_code, class);
    calls = 0;
}

static bool has_handler(MPI_Comm comm, MPI_Errhandler expected) {
    MPI_Errhandler handler;
    MPI_Comm_get_errhandler(comm, &handler);
    bool same = handler == expected;
    MPI_Errhandler_free(&handler);
    return same;
}

static void predefined_handlers(void) {
    CHECK(has_handler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL));
    CHECK(has_handler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL));
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_ABORT);
    CHECK(has_handler(comm, MPI_ERRORS_ABORT));
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    CHECK(has_handler(comm, MPI_ERRORS_RETURN));
    CHECK(has_handler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL));
    MPI_Comm_free(&comm);
}

static void a_handler_is_called_and_inherited(void) {
    MPI_Comm comms[4];
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[0]);
    record_errors_of(comms[0]);
    MPI_Comm_dup(comms[0], &comms[1]);
    MPI_Comm_split(comms[0], 0, 0, &comms[2]);
    MPI_Cart_create(comms[0], 1, &size, (int[]){0}, false, &comms[3]);
    for (int i = 0; i < LENGTH(comms); i++) {
        MPI_Send(&rank, 1, MPI_INT, size, 0, comms[i]);
        check_recorded(comms[i], MPI_ERR_RANK);
        CHECK_EQ(MPI_Comm_call_errhandler(comms[i], MPI_ERR_OTHER), MPI_SUCCESS);
        check_recorded(comms[i], MPI_ERR_OTHER);
        MPI_Comm_free(&comms[i]);
    }
}

static void a_handler_can_be_saved_and_put_back(void) {
    MPI_Comm comm;
    MPI_Errhandler saved;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    record_errors_of(comm);
    MPI_Comm_get_errhandler(comm, &saved);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Send(&rank, 1, MPI_INT, rank, -5, comm), MPI_ERR_TAG);
    CHECK_EQ(calls, 0);
    MPI_Comm_set_errhandler(comm, saved);
    MPI_Errhandler_free(&saved);
    MPI_Send(&rank, 1, MPI_INT, rank, -5, comm);
    check_recorded(comm, MPI_ERR_TAG);
    MPI_Comm_free(&comm);
}

static void a_requests_error_goes_to_its_communicator(void) {
    MPI_Comm comm;
    MPI_Request request;
    int in;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    record_errors_of(comm);
    MPI_Irecv(&in, 1, MPI_INT, previous, 0, comm, &request);
    MPI_Send((int[]){1, 2}, 2, MPI_INT, next, 0, comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_recorded(comm, MPI_ERR_TRUNCATE);
    MPI_Comm_free(&comm);
}

static void an_error_with_no_communicator_goes_to_self(void) {
    MPI_Datatype type;
    record_errors_of(MPI_COMM_SELF);
    MPI_Type_contiguous(-1, MPI_INT, &type);
    check_recorded(MPI_COMM_SELF, MPI_ERR_COUNT);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

// Good until the next call.
static const char *string_of(int code) {
    static char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    CHECK_EQ(length, strlen(text));
    return text;
}

static void each_class_is_its_own_class_and_has_its_own_string(void) {
    static const int classes[] = {
        MPI_SUCCESS,
        MPI_ERR_BUFFER,
        MPI_ERR_COUNT,
        MPI_ERR_TYPE,
        MPI_ERR_TAG,
        MPI_ERR_COMM,
        MPI_ERR_RANK,
        MPI_ERR_REQUEST,
        MPI_ERR_ROOT,
        MPI_ERR_GROUP,
        MPI_ERR_OP,
        MPI_ERR_TOPOLOGY,
        MPI_ERR_DIMS,
        MPI_ERR_ARG,
        MPI_ERR_UNKNOWN,
        MPI_ERR_TRUNCATE,
        MPI_ERR_OTHER,
        MPI_ERR_INTERN,
        MPI_ERR_PENDING,
        MPI_ERR_IN_STATUS,
        MPI_ERR_KEYVAL,
        MPI_ERR_NO_MEM,
        MPI_ERR_INFO,
        MPI_ERR_INFO_KEY,
        MPI_ERR_INFO_NOKEY,
        MPI_ERR_INFO_VALUE,
        MPI_ERR_WIN,
        MPI_ERR_FILE,
        MPI_ERR_UNSUPPORTED_OPERATION,
    };
    char last[MPI_MAX_ERROR_STRING] = "";
    for (int i = 0; i < LENGTH(classes); i++) {
        CHECK_CLASS(classes[i], classes[i]);
        const char *text = string_of(classes[i]);
        CHECK(text[0] != 0 && strcmp(text, last) != 0);
        strcpy(last, text);
    }
}

static void the_users_own_classes_and_codes(void) {
    int class, codes[3], *last_used, found;
    MPI_Add_error_class(&class);
    MPI_Add_error_code(class, &codes[0]);
    MPI_Add_error_code(class, &codes[1]);
    MPI_Add_error_code(MPI_ERR_ARG, &codes[2]);
    CHECK(class > MPI_ERR_LASTCODE && codes[0] != class && codes[0] != codes[1]);
    CHECK_CLASS(class, class);
    CHECK_CLASS(codes[1], class);
    CHECK_CLASS(codes[2], MPI_ERR_ARG);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, &last_used, &found);
    CHECK(found && *last_used >= class);

    CHECK_STR(string_of(codes[0]), "");
    MPI_Add_error_string(class, "solver");
    MPI_Add_error_string(codes[2], "first try");
    MPI_Add_error_string(codes[2], "bad mesh");
    MPI_Add_error_string(codes[0], "did not converge");
    CHECK_STR(string_of(class), "solver");
    CHECK_STR(string_of(codes[2]), "bad mesh");
    CHECK_STR(string_of(codes[0]), "did not converge");

    record_errors_of(MPI_COMM_WORLD);
    MPI_Comm_call_errhandler(MPI_COMM_WORLD, codes[0]);
    CHECK_EQ(seen_code, codes[0]);
    check_recorded(MPI_COMM_WORLD, class);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);

    MPI_Remove_error_string(codes[0]);
    CHECK_STR(string_of(codes[0]), "");
    MPI_Remove_error_string(class);
    for (int i = 0; i < 2; i++)
        MPI_Remove_error_code(codes[i]);
    MPI_Remove_error_class(class);
}

static void record_file(MPI_File *file, int *code, ...) {
    CHECK(*file == MPI_FILE_NULL);
    calls++;
    seen_code = *code;
}

static void the_null_file_has_a_handler(void) {
    MPI_Errhandler handler, found;
    MPI_File_get_errhandler(MPI_FILE_NULL, &found);
    CHECK(found == MPI_ERRORS_RETURN);
    MPI_Errhandler_free(&found);
    MPI_File_create_errhandler(record_file, &handler);
    MPI_File_set_errhandler(MPI_FILE_NULL, handler);
    MPI_File_get_errhandler(MPI_FILE_NULL, &found);
    CHECK(found == handler);
    calls = 0;
    CHECK_EQ(MPI_File_call_errhandler(MPI_FILE_NULL, MPI_ERR_QUOTA), MPI_SUCCESS);
    CHECK(calls == 1 && class_of(seen_code) == MPI_ERR_QUOTA);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
    MPI_Errhandler_free(&found);
    MPI_Errhandler_free(&handler);
}

static MPI_Session seen_session;

static void record_session(MPI_Session *session, int *code, ...) {
    calls++;
    seen_session = *session;
    seen_code = *code;
}

static void a_session_has_a_handler(void) {
    MPI_Session session;
    MPI_Errhandler handler, found;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    MPI_Session_create_errhandler(record_session, &handler);
    MPI_Session_set_errhandler(session, handler);
    MPI_Session_get_errhandler(session, &found);
    CHECK(found == handler);
    calls = 0;
    CHECK_EQ(MPI_Session_call_errhandler(session, MPI_ERR_OTHER), MPI_SUCCESS);
    CHECK(calls == 1 && seen_session == session && class_of(seen_code) == MPI_ERR_OTHER);
    MPI_Errhandler_free(&found);
    MPI_Errhandler_free(&handler);
    MPI_Session_finalize(&session);
}

int main(void) {
    start();
    RUN(predefined_handlers);
    RUN(a_handler_is_called_and_inherited);
    RUN(a_handler_can_be_saved_and_put_back);
    RUN(a_requests_error_goes_to_its_communicator);
    RUN(an_error_with_no_communicator_goes_to_self);
    RUN(each_class_is_its_own_class_and_has_its_own_string);
    RUN(the_users_own_classes_and_codes);
    RUN(the_null_file_has_a_handler);
    RUN(a_session_has_a_handler);
    return MPI_Finalize();
}
