// Passes every function a null, a stale and a wrong-kind handle in each place that takes one, with
// valid arguments elsewhere. `suites/every_function.rs` generates calls.h. It runs on one rank.
#define _GNU_SOURCE
#include "../c/check.h"

#include <ctype.h>
#include <dlfcn.h>

// A handle of any kind, in either ABI.
typedef intptr_t handle;

enum kind {
    Comm, Datatype, Group, Op, Info, Errhandler, Request, Message, Win, File, Session,
    Comm_keyval, Type_keyval, Win_keyval, T_cvar_handle, T_pvar_session, T_pvar_handle,
    T_event_registration, T_event_instance, T_enum, KINDS
};

// One place where a function takes a handle.
struct place {
    const char *function, *parameter;
    int (*call)(void *function);
    int position;
    enum kind kind;
    bool may_be_null, returns_a_code, is_explained;
};

static handle good[KINDS], stale[KINDS], null[KINDS], bad;
static int bad_position, failures;

// For calls.h: memory for each parameter, and a handle that is valid unless it is its turn.
static _Alignas(max_align_t) char zeros[24][4096];
#define HANDLE(type, kind, position) ((type)((position) == bad_position ? bad : good[kind]))

#include "calls.h"

static const int classes[KINDS] = {
    [Comm] = MPI_ERR_COMM,
    [Datatype] = MPI_ERR_TYPE,
    [Group] = MPI_ERR_GROUP,
    [Op] = MPI_ERR_OP,
    [Info] = MPI_ERR_INFO,
    [Errhandler] = MPI_ERR_ERRHANDLER,
    [Request] = MPI_ERR_REQUEST,
    [Message] = MPI_ERR_REQUEST, // The standard has no class for a message.
    [Win] = MPI_ERR_WIN,
    [File] = MPI_ERR_FILE,
    [Session] = MPI_ERR_SESSION,
    [Comm_keyval] = MPI_ERR_KEYVAL,
    [Type_keyval] = MPI_ERR_KEYVAL,
    [Win_keyval] = MPI_ERR_KEYVAL,
    [T_cvar_handle] = MPI_T_ERR_INVALID_HANDLE,
    [T_pvar_session] = MPI_T_ERR_INVALID_SESSION,
    [T_pvar_handle] = MPI_T_ERR_INVALID_HANDLE,
    [T_event_registration] = MPI_T_ERR_INVALID_HANDLE,
    [T_event_instance] = MPI_T_ERR_INVALID_HANDLE,
    [T_enum] = MPI_T_ERR_INVALID_HANDLE,
};

static void never_reduce(void *left, void *right, int *count, MPI_Datatype *type) {
    (void)left, (void)right, (void)count, (void)type;
    FAIL("an operation ran through a stale handle");
}

static void never_handle(MPI_Comm *comm, int *code, ...) {
    (void)comm, (void)code;
    FAIL("an error handler ran through a stale handle");
}

// Declares `it`, makes it with the call, and records it in `made`.
#define MAKE(kind, type, call)                                                                     \
    do {                                                                                           \
        type it;                                                                                   \
        CHECK_EQ(call, MPI_SUCCESS);                                                               \
        made[kind] = (handle)it;                                                                   \
    } while (0)

#define FREE(kind, type, call)                                                                     \
    do {                                                                                           \
        type it = (type)made[kind];                                                                \
        CHECK_EQ(call, MPI_SUCCESS);                                                               \
        null[kind] = (handle)it;                                                                   \
    } while (0)

static int number;

static void make_objects(handle made[KINDS]) {
    const int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    MPI_Comm self = MPI_COMM_SELF;
    MPI_Info none = MPI_INFO_NULL;
    void *base;
    MAKE(Comm, MPI_Comm, MPI_Cart_create(self, 1, (int[]){1}, (int[]){true}, false, &it));
    MAKE(Datatype, MPI_Datatype, MPI_Type_dup(MPI_INT, &it));
    MAKE(Group, MPI_Group, MPI_Comm_group(self, &it));
    MAKE(Op, MPI_Op, MPI_Op_create(never_reduce, true, &it));
    MAKE(Info, MPI_Info, MPI_Info_create(&it));
    MAKE(Errhandler, MPI_Errhandler, MPI_Comm_create_errhandler(never_handle, &it));
    MAKE(Request, MPI_Request, MPI_Issend(&rank, 1, MPI_INT, 0, 0, self, &it));
    MAKE(Message, MPI_Message, MPI_Mprobe(0, 0, self, &it, MPI_STATUS_IGNORE));
    MAKE(Win, MPI_Win, MPI_Win_allocate(64, 1, none, self, &base, &it));
    MAKE(File, MPI_File, MPI_File_open(self, FILE_NAME, mode, none, &it));
    MAKE(Session, MPI_Session, MPI_Session_init(none, MPI_ERRORS_RETURN, &it));
    MAKE(Comm_keyval, int, MPI_Comm_create_keyval(NULL, NULL, &it, NULL));
    MAKE(Type_keyval, int, MPI_Type_create_keyval(NULL, NULL, &it, NULL));
    MAKE(Win_keyval, int, MPI_Win_create_keyval(NULL, NULL, &it, NULL));
    MAKE(T_cvar_handle, MPI_T_cvar_handle, MPI_T_cvar_handle_alloc(0, NULL, &it, &number));
    MAKE(T_pvar_session, MPI_T_pvar_session, MPI_T_pvar_session_create(&it));
    MPI_T_pvar_session session = (MPI_T_pvar_session)made[T_pvar_session];
    MAKE(T_pvar_handle, MPI_T_pvar_handle, MPI_T_pvar_handle_alloc(session, 0, NULL, &it, &number));
    MAKE(T_event_registration, MPI_T_event_registration,
         MPI_T_event_handle_alloc(0, NULL, none, &it));
    // A tool cannot make or free these two, so other handles stand in.
    made[T_event_instance] = made[T_enum] = made[T_event_registration];
    MPI_Win_set_errhandler((MPI_Win)made[Win], MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, (MPI_Win)made[Win]);
}

// Leaves stale handles in `made`, and learns each kind's null handle.
static void free_objects(const handle made[KINDS]) {
    MPI_Win_unlock_all((MPI_Win)made[Win]);
    MPI_T_pvar_session session = (MPI_T_pvar_session)made[T_pvar_session];
    MPI_T_event_handle_free((MPI_T_event_registration)made[T_event_registration], NULL, NULL);
    FREE(T_pvar_handle, MPI_T_pvar_handle, MPI_T_pvar_handle_free(session, &it));
    FREE(T_pvar_session, MPI_T_pvar_session, MPI_T_pvar_session_free(&it));
    FREE(T_cvar_handle, MPI_T_cvar_handle, MPI_T_cvar_handle_free(&it));
    FREE(Win_keyval, int, MPI_Win_free_keyval(&it));
    FREE(Type_keyval, int, MPI_Type_free_keyval(&it));
    FREE(Comm_keyval, int, MPI_Comm_free_keyval(&it));
    FREE(Session, MPI_Session, MPI_Session_finalize(&it));
    FREE(File, MPI_File, MPI_File_close(&it));
    FREE(Win, MPI_Win, MPI_Win_free(&it));
    FREE(Message, MPI_Message, MPI_Mrecv(&number, 1, MPI_INT, &it, MPI_STATUS_IGNORE));
    FREE(Request, MPI_Request, MPI_Wait(&it, MPI_STATUS_IGNORE));
    FREE(Errhandler, MPI_Errhandler, MPI_Errhandler_free(&it));
    FREE(Info, MPI_Info, MPI_Info_free(&it));
    FREE(Op, MPI_Op, MPI_Op_free(&it));
    FREE(Group, MPI_Group, MPI_Group_free(&it));
    FREE(Datatype, MPI_Datatype, MPI_Type_free(&it));
    FREE(Comm, MPI_Comm, MPI_Comm_free(&it));
}

static bool is_in_a_name(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

// Whether the name is a word of its own, and not the noun in "is not a datatype".
static bool names(const char *text, const char *name) {
    for (const char *at = text + 3; (at = strstr(at, name)); at++) {
        bool is_noun = strncmp(at - 3, " a ", 3) == 0 || strncmp(at - 3, "an ", 3) == 0;
        if (!is_in_a_name(at[-1]) && !is_in_a_name(at[strlen(name)]) && !is_noun)
            return true;
    }
    return false;
}

static void try(const struct place *place, const char *what, handle value) {
    char text[MPI_MAX_ERROR_STRING] = "   ";
    void *function = dlsym(RTLD_DEFAULT, place->function);
    CHECK(function != NULL);
    memset(zeros, 0, sizeof zeros);
    bad = value, bad_position = place->position;
    int code = place->call(function);
    if (!place->returns_a_code)
        return;
    if (place->is_explained)
        MPI_Error_string(code, text, &number);
    int class = place->is_explained ? class_of(code) : code;
    // The tool interface has codes of its own, and none for an info object.
    bool is_tools_info = place->kind == Info && !place->is_explained;
    int expected = is_tools_info ? MPI_T_ERR_INVALID : classes[place->kind];
    if (class == expected && (!place->is_explained || names(text, place->parameter)))
        return;
    fprintf(stderr, "%s, with %s as %s: class %d (expected %d): %s\n", place->function, what,
            place->parameter, class, expected, text);
    failures++;
}

int main(void) {
    handle live[KINDS];
    start();
    return_errors();
    MPI_T_init_thread(MPI_THREAD_SINGLE, &number);
    make_objects(stale);
    free_objects(stale);
    make_objects(live);
    memcpy(good, live, sizeof good);
    good[Datatype] = (handle)MPI_INT;
    good[Op] = (handle)MPI_SUM;
    good[Errhandler] = (handle)MPI_ERRORS_RETURN;

    for (const struct place *place = places; place < places + LENGTH(places); place++) {
        enum kind kind = place->kind;
        if (!place->may_be_null)
            try(place, "a null handle", null[kind]);
        try(place, "a stale handle", stale[kind]);
        try(place, "an object of another kind", live[kind == Group ? Comm : Group]);
        try(place, "a constant of another kind", kind == Op ? (handle)MPI_INT : (handle)MPI_SUM);
    }
    // No refused call harmed the objects that it was given.
    free_objects(live);
    MPI_T_finalize();
    MPI_Finalize();
    printf("%d places\n", LENGTH(places));
    return failures > 0;
}
