// MPI_T's events: what they carry, which callback gets them, and when they stop.
#include "../check.h"

#define OK(call) CHECK_EQ(call, MPI_SUCCESS)

enum { COMM, RANK, SIZE, REMOTE_SIZE, ELEMENTS };

struct log {
    int events, elements[ELEMENTS], dropped, freed;
    MPI_Count timestamp;
    MPI_T_event_instance instance;
};

static void record(MPI_T_event_instance instance, MPI_T_event_registration registration,
                   MPI_T_cb_safety safety, void *data) {
    (void)registration, (void)safety;
    struct log *log = data;
    int source, members;
    OK(MPI_T_event_copy(instance, log->elements));
    OK(MPI_T_event_read(instance, SIZE, &members));
    CHECK_EQ(members, log->elements[SIZE]);
    CHECK_EQ(MPI_T_event_read(instance, ELEMENTS, &members), MPI_T_ERR_INVALID_INDEX);
    OK(MPI_T_event_get_timestamp(instance, &log->timestamp));
    OK(MPI_T_event_get_source(instance, &source));
    CHECK_EQ(source, 0);
    log->instance = instance;
    log->events++;
}

static void note_dropped(MPI_Count count, MPI_T_event_registration registration, int source,
                         MPI_T_cb_safety safety, void *data) {
    (void)registration;
    CHECK(source == 0 && safety == MPI_T_CB_REQUIRE_THREAD_SAFE);
    ((struct log *)data)->dropped += (int)count;
}

static void note_freed(MPI_T_event_registration registration, MPI_T_cb_safety safety, void *data) {
    (void)registration, (void)safety;
    ((struct log *)data)->freed++;
}

static void record_once(MPI_T_event_instance instance, MPI_T_event_registration registration,
                        MPI_T_cb_safety safety, void *data) {
    OK(MPI_T_event_handle_free(registration, data, note_freed));
    CHECK_EQ(((struct log *)data)->freed, 0);
    record(instance, registration, safety, data);
}

static MPI_T_event_registration listen_to(const char *name, MPI_T_event_cb_function *callback,
                                          struct log *log) {
    MPI_T_event_registration made;
    int index;
    OK(MPI_T_event_get_index(name, &index));
    OK(MPI_T_event_handle_alloc(index, NULL, MPI_INFO_NULL, &made));
    OK(MPI_T_event_register_callback(made, MPI_T_CB_REQUIRE_NONE, MPI_INFO_NULL, log, callback));
    return made;
}

static void make_and_free(void) {
    MPI_Comm copy;
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
    MPI_Comm_free(&copy);
}

static void check_empty(MPI_Info info) {
    int keys;
    MPI_Info_get_nkeys(info, &keys);
    CHECK_EQ(keys, 0);
    MPI_Info_free(&info);
}

static void events_and_their_source_are_described(void) {
    MPI_Datatype types[ELEMENTS] = {MPI_BYTE, MPI_BYTE, MPI_BYTE, MPI_BYTE};
    MPI_Aint places[ELEMENTS];
    MPI_T_enum names;
    MPI_Info info;
    MPI_Count rate, before, after;
    char name[40];
    int count = 2;
    OK(MPI_T_event_get_info(0, 0, 0, 0, types, places, &count, &names, &info, 0, 0, 0));
    CHECK(count == ELEMENTS && types[1] == MPI_INT && types[2] == MPI_BYTE && places[1] == 4);
    check_empty(info);
    OK(MPI_T_enum_get_item(names, SIZE, NULL, name, &(int){sizeof name}));
    CHECK_STR(name, "size");
    OK(MPI_T_source_get_num(&count));
    CHECK_EQ(MPI_T_source_get_timestamp(count, &before), MPI_T_ERR_INVALID_INDEX);
    OK(MPI_T_source_get_info(0, NULL, NULL, NULL, NULL, NULL, &rate, NULL, NULL));
    OK(MPI_T_source_get_timestamp(0, &before));
    sleep_ms(2);
    OK(MPI_T_source_get_timestamp(0, &after));
    CHECK(after - before >= rate / 500 && after - before < 20 * rate);
}

static void a_communicators_life_is_told(void) {
    struct log created = {0}, freed = {0};
    MPI_T_event_registration registrations[] = {listen_to("comm_created", record, &created),
                                                listen_to("comm_freed", record, &freed)};
    MPI_Comm copy;
    MPI_Request request;
    MPI_Comm_idup(MPI_COMM_WORLD, &copy, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_INTS(created.elements + RANK, rank, size, 0);
    CHECK(MPI_Comm_f2c(created.elements[COMM]) == copy && created.events == 1 && !freed.events);
    MPI_Comm_free(&copy);
    CHECK(freed.elements[COMM] == created.elements[COMM] && freed.timestamp >= created.timestamp);
    CHECK_EQ(MPI_T_event_copy(freed.instance, freed.elements), MPI_T_ERR_INVALID_HANDLE);

    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "unknown", "hint");
    OK(MPI_T_event_handle_set_info(registrations[0], info));
    OK(MPI_T_event_callback_set_info(registrations[0], MPI_T_CB_REQUIRE_NONE, info));
    MPI_Info_free(&info);
    OK(MPI_T_event_handle_get_info(registrations[0], &info));
    check_empty(info);
    OK(MPI_T_event_callback_get_info(registrations[0], MPI_T_CB_REQUIRE_NONE, &info));
    check_empty(info);

    OK(MPI_T_event_handle_free(registrations[0], &created, note_freed));
    OK(MPI_T_event_register_callback(registrations[1], MPI_T_CB_REQUIRE_NONE, MPI_INFO_NULL, 0, 0));
    make_and_free();
    CHECK(created.events == 1 && created.freed == 1 && freed.events == 1);
    CHECK_EQ(MPI_T_event_handle_free(registrations[0], NULL, NULL), MPI_T_ERR_INVALID_HANDLE);
    OK(MPI_T_event_handle_free(registrations[1], NULL, NULL));
}

static void a_callback_may_free_its_registration(void) {
    struct log log = {0};
    listen_to("comm_created", record_once, &log);
    make_and_free();
    make_and_free();
    CHECK(log.events == 1 && log.freed == 1);
}

static void threads_need_a_callback_that_is_safe_for_them(void) {
    MPI_Session session;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", "MPI_THREAD_MULTIPLE");
    MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Info_free(&info);

    struct log log = {0};
    MPI_T_event_registration registration = listen_to("comm_created", record, &log);
    OK(MPI_T_event_set_dropped_handler(registration, note_dropped));
    make_and_free();
    make_and_free();
    CHECK_EQ(log.events, 0);
    OK(MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE,
                                     MPI_INFO_NULL, &log, record));
    make_and_free();
    CHECK(log.events == 1 && log.dropped == 2);
    OK(MPI_T_event_handle_free(registration, NULL, NULL));
    MPI_Session_finalize(&session);
}

int main(void) {
    int provided;
    OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided));
    RUN_LAST(events_and_their_source_are_described);
    start();
    RUN(a_communicators_life_is_told);
    RUN(a_callback_may_free_its_registration);
    RUN(threads_need_a_callback_that_is_safe_for_them);
    MPI_Finalize();
    OK(MPI_T_finalize());
    return 0;
}
