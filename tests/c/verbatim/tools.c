// MPI_T: Verbatim's own variables, categories and events, from before MPI_Init to after its end.
#include "../check.h"

typedef unsigned long long number;

#define OK(call) CHECK_EQ(call, MPI_SUCCESS)

static MPI_T_pvar_session experiment;

static MPI_T_cvar_handle control(const char *name) {
    MPI_T_cvar_handle handle;
    int index, count;
    OK(MPI_T_cvar_get_index(name, &index));
    OK(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count));
    return handle;
}

static MPI_T_pvar_handle meter(const char *name, int class) {
    MPI_T_pvar_handle handle;
    int index, count;
    OK(MPI_T_pvar_get_index(name, class, &index));
    OK(MPI_T_pvar_handle_alloc(experiment, index, NULL, &handle, &count));
    CHECK_EQ(count, 1);
    return handle;
}

static number reading(MPI_T_pvar_handle handle) {
    number value;
    OK(MPI_T_pvar_read(experiment, handle, &value));
    return value;
}

static void a_choice_is_an_enumeration(void) {
    char name[40], item[40];
    int index, length = 9, scope, items, value, found = -1;
    MPI_Datatype type;
    MPI_T_enum words;
    OK(MPI_T_cvar_get_index("VERBATIM_INITIAL_ERRHANDLER", &index));
    OK(MPI_T_cvar_get_info(index, name, &length, NULL, &type, &words, NULL, NULL, NULL, &scope));
    CHECK(!strcmp(name, "VERBATIM") && length == 9);
    CHECK(type == MPI_INT && scope == MPI_T_SCOPE_LOCAL);
    OK(MPI_T_enum_get_info(words, &items, NULL, &length));
    CHECK(items == 3 && length == sizeof "VERBATIM_INITIAL_ERRHANDLER");
    for (int i = 0; i < items; i++) {
        OK(MPI_T_enum_get_item(words, i, &value, item, &(int){sizeof item}));
        found = strcmp(item, "mpi_errors_return") ? found : value;
    }
    CHECK_EQ(MPI_T_enum_get_item(words, items, &value, NULL, NULL), MPI_T_ERR_INVALID_INDEX);
    CHECK_EQ(MPI_T_enum_get_info(MPI_T_ENUM_NULL, &items, NULL, NULL), MPI_T_ERR_INVALID_HANDLE);
    MPI_T_cvar_handle handle = control("VERBATIM_INITIAL_ERRHANDLER");
    CHECK_EQ(MPI_T_cvar_write(handle, &items), MPI_T_ERR_INVALID);
    OK(MPI_T_cvar_write(handle, &found));
    OK(MPI_T_cvar_read(handle, &value));
    CHECK_EQ(value, found);
}

static void settings_are_written_before_the_start(void) {
    char text[4096];
    MPI_T_cvar_handle handle = control("VERBATIM_VERBS_PORTS"), stale = handle;
    OK(MPI_T_cvar_read(handle, text));
    OK(MPI_T_cvar_write(handle, text));
    CHECK_EQ(MPI_T_cvar_write(control("VERBATIM_VERBS_PKEY"), "none"), MPI_T_ERR_INVALID);
    OK(MPI_T_cvar_handle_free(&handle));
    CHECK(handle == MPI_T_CVAR_HANDLE_NULL);
    CHECK_EQ(MPI_T_cvar_read(stale, text), MPI_T_ERR_INVALID_HANDLE);
    CHECK_EQ(MPI_T_cvar_write(control("VERBATIM_CC"), "gcc"), MPI_T_ERR_CVAR_SET_NEVER);
    CHECK_EQ(MPI_T_cvar_write(control("VERBATIM_SHM_RINGS"), &(number){65}), MPI_T_ERR_INVALID);
    CHECK_EQ(MPI_T_cvar_read(control("VERBATIM_CC"), NULL), MPI_T_ERR_INVALID);
    OK(MPI_T_cvar_write(control("VERBATIM_EAGER_LIMIT"), &(number){7}));
}

// Eight bytes are past the new eager limit, so their send needs its receive.
static void what_was_written_has_effect(void) {
    MPI_Request request;
    number limit, sent = 1;
    int done;
    CHECK_CLASS(MPI_Send(&sent, -1, MPI_BYTE, 0, 0, MPI_COMM_WORLD), MPI_ERR_COUNT);
    MPI_Isend(&sent, sizeof sent, MPI_BYTE, 0, 0, MPI_COMM_SELF, &request);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    CHECK(!done);
    MPI_Recv(&limit, sizeof sent, MPI_BYTE, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQ(MPI_T_cvar_write(control("VERBATIM_EAGER_LIMIT"), &sent), MPI_T_ERR_CVAR_SET_NEVER);
    OK(MPI_T_cvar_read(control("VERBATIM_EAGER_LIMIT"), &limit));
    CHECK_EQ(limit, 7);
}

// Each receive is posted before its message, of `length` bytes, is sent.
static void talk_to_self(int messages, int length) {
    char out[100] = {0}, in[5][100];
    MPI_Request requests[5];
    for (int i = 0; i < messages; i++)
        MPI_Irecv(in[i], length, MPI_BYTE, 0, 0, MPI_COMM_SELF, &requests[i]);
    for (int i = 0; i < messages; i++)
        MPI_Send(out, length, MPI_BYTE, 0, 0, MPI_COMM_SELF);
    MPI_Waitall(messages, requests, MPI_STATUSES_IGNORE);
}

static void counters_count_while_they_run(void) {
    MPI_T_pvar_handle sent = meter("messages_sent", MPI_T_PVAR_CLASS_COUNTER);
    MPI_T_pvar_handle bytes = meter("bytes_received", MPI_T_PVAR_CLASS_AGGREGATE);
    MPI_T_pvar_handle peak = meter("posted_queue_peak", MPI_T_PVAR_CLASS_HIGHWATERMARK);
    talk_to_self(5, 4);
    CHECK(reading(sent) == 0 && reading(peak) == 0);
    OK(MPI_T_pvar_start(experiment, MPI_T_PVAR_ALL_HANDLES));
    talk_to_self(3, 100);
    CHECK(reading(sent) == 3 && reading(bytes) == 300 && reading(peak) == 3);
    OK(MPI_T_pvar_stop(experiment, sent));
    OK(MPI_T_pvar_reset(experiment, peak));
    talk_to_self(2, 4);
    CHECK(reading(sent) == 3 && reading(peak) == 2);
    number value;
    OK(MPI_T_pvar_readreset(experiment, bytes, &value));
    CHECK(value == 308 && reading(bytes) == 0);
    OK(MPI_T_pvar_write(experiment, sent, &(number){40}));
    OK(MPI_T_pvar_start(experiment, sent));
    talk_to_self(2, 4);
    CHECK_EQ(reading(sent), 42);
    CHECK_EQ(MPI_T_pvar_read(experiment, MPI_T_PVAR_ALL_HANDLES, &value), MPI_T_ERR_INVALID_HANDLE);
    CHECK_EQ(MPI_T_pvar_read(MPI_T_PVAR_SESSION_NULL, sent, &value), MPI_T_ERR_INVALID_SESSION);
    OK(MPI_T_pvar_handle_free(experiment, &sent));
    CHECK(sent == MPI_T_PVAR_HANDLE_NULL);
}

// Other ranks' messages may be waiting too.
static void a_level_is_only_read(void) {
    MPI_T_pvar_handle waiting = meter("unexpected_queue_length", MPI_T_PVAR_CLASS_LEVEL);
    MPI_Request request;
    MPI_Isend(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF, &request);
    MPI_Probe(0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    CHECK(reading(waiting) >= 1);
    MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(size > 1 || reading(waiting) == 0);
    CHECK_EQ(MPI_T_pvar_stop(experiment, waiting), MPI_T_ERR_PVAR_NO_STARTSTOP);
    CHECK_EQ(MPI_T_pvar_reset(experiment, waiting), MPI_T_ERR_PVAR_NO_WRITE);
    OK(MPI_T_pvar_reset(experiment, MPI_T_PVAR_ALL_HANDLES));
}

static void a_network_adds_its_counters(int stamp_before_start) {
    int stamp, index, class, readonly;
    OK(MPI_T_category_changed(&stamp));
    if (MPI_T_pvar_get_index("tcp_bytes_sent", MPI_T_PVAR_CLASS_AGGREGATE, &index) != MPI_SUCCESS) {
        const char *network = getenv("VERBATIM_NETWORK");
        CHECK(size == 1 || !network || strcmp(network, "tcp"));
        return;
    }
    CHECK(stamp > stamp_before_start);
    OK(MPI_T_pvar_get_info(index, 0, 0, 0, &class, 0, 0, 0, 0, 0, &readonly, 0, 0));
    CHECK(class == MPI_T_PVAR_CLASS_AGGREGATE && !readonly);
}

static void everything_is_in_one_category(void) {
    int categories, totals[3], seen[4] = {0}, indices[64], parent, child;
    OK(MPI_T_category_get_num(&categories));
    OK(MPI_T_cvar_get_num(&totals[0]));
    OK(MPI_T_pvar_get_num(&totals[1]));
    OK(MPI_T_event_get_num(&totals[2]));
    for (int c = 0; c < categories; c++) {
        int counts[4];
        OK(MPI_T_category_get_info(c, NULL, NULL, NULL, NULL, &counts[0], &counts[1], &counts[3]));
        OK(MPI_T_category_get_num_events(c, &counts[2]));
        int (*list[])(int, int, int[]) = {MPI_T_category_get_cvars, MPI_T_category_get_pvars,
                                          MPI_T_category_get_events};
        for (int kind = 0; kind < 3; kind++) {
            OK(list[kind](c, LENGTH(indices), indices));
            for (int i = 0; i < counts[kind]; i++)
                seen[kind] += 2 * indices[i] + 1;
        }
    }
    CHECK_INTS(seen, totals[0] * totals[0], totals[1] * totals[1], totals[2] * totals[2]);
    OK(MPI_T_category_get_index("network", &parent));
    OK(MPI_T_category_get_index("tcp", &child));
    OK(MPI_T_category_get_categories(parent, 1, memset(indices, BLANK_BYTE, sizeof indices)));
    CHECK_INTS(indices, child, BLANK);
    CHECK_EQ(MPI_T_category_get_cvars(categories, 1, indices), MPI_T_ERR_INVALID_INDEX);
    CHECK_EQ(MPI_T_category_get_index("weather", &child), MPI_T_ERR_INVALID_NAME);
}

int main(void) {
    int provided, count, stamp;
    CHECK_EQ(MPI_T_cvar_get_num(&count), MPI_T_ERR_NOT_INITIALIZED);
    OK(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided));
    CHECK_EQ(provided, MPI_THREAD_MULTIPLE);
    OK(MPI_T_category_changed(&stamp));
    OK(MPI_T_pvar_session_create(&experiment));
    MPI_T_pvar_handle all_received = meter("messages_received", MPI_T_PVAR_CLASS_COUNTER);
    OK(MPI_T_pvar_start(experiment, all_received));
    RUN_LAST(a_choice_is_an_enumeration);
    RUN_LAST(settings_are_written_before_the_start);
    start();
    RUN(what_was_written_has_effect);
    CHECK(reading(all_received) >= 1);
    RUN(counters_count_while_they_run);
    RUN(a_level_is_only_read);
    a_network_adds_its_counters(stamp);
    talk_to_self(1, 1);
    MPI_Finalize();
    RUN_LAST(everything_is_in_one_category);
    CHECK(reading(all_received) >= 1);
    OK(MPI_T_pvar_session_free(&experiment));
    CHECK(experiment == MPI_T_PVAR_SESSION_NULL);
    OK(MPI_T_finalize());
    CHECK_EQ(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
    return 0;
}
