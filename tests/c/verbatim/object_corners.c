// Keys, handlers, added codes and info objects, where the standard leaves the outcome open.
#include "../check.h"

static int deletions, verdict;

static void *get(MPI_Comm comm, int key) {
    void *value;
    int found;
    CHECK_EQ(MPI_Comm_get_attr(comm, key, &value, &found), MPI_SUCCESS);
    return found ? value : NULL;
}

static int give_verdict(MPI_Comm comm, int key, void *value, void *state) {
    (void)state;
    CHECK(get(comm, key) == value);
    deletions++;
    return verdict;
}

static void a_freed_key_lasts_until_its_last_attribute(void) {
    int key, saved, again;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, give_verdict, &key, NULL);
    saved = again = key;
    MPI_Comm_set_attr(MPI_COMM_WORLD, key, &key);
    MPI_Comm_free_keyval(&key);
    CHECK_EQ(MPI_Comm_free_keyval(&again), MPI_SUCCESS);
    CHECK_EQ(again, MPI_KEYVAL_INVALID);
    CHECK(get(MPI_COMM_WORLD, saved) == &key && get(MPI_COMM_SELF, saved) == NULL);
    CHECK_EQ(MPI_Comm_delete_attr(MPI_COMM_WORLD, saved), MPI_SUCCESS);
    CHECK_EQ(MPI_Comm_delete_attr(MPI_COMM_WORLD, saved), MPI_ERR_KEYVAL);
}

static void a_failed_deletion_keeps_the_attribute(void) {
    int key;
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, give_verdict, &key, NULL);
    MPI_Comm_set_attr(comm, key, &key);
    verdict = MPI_ERR_IO;
    CHECK_EQ(MPI_Comm_set_attr(comm, key, &comm), MPI_ERR_IO);
    verdict = -7;
    CHECK_EQ(MPI_Comm_free(&comm), MPI_ERR_OTHER);
    CHECK(get(comm, key) == &key);
    verdict = MPI_SUCCESS;
    CHECK_EQ(MPI_Comm_free(&comm), MPI_SUCCESS);
    MPI_Comm_free_keyval(&key);
}

static int delete_again_and_free_key(MPI_Comm comm, int key, void *value, void *state) {
    (void)value, (void)state;
    deletions++;
    CHECK_EQ(MPI_Comm_delete_attr(comm, key), MPI_SUCCESS);
    return MPI_Comm_free_keyval(&key);
}

static void a_callback_may_delete_its_attribute_and_free_its_key(void) {
    int key;
    deletions = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, delete_again_and_free_key, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, &key);
    CHECK_EQ(MPI_Comm_delete_attr(MPI_COMM_SELF, key), MPI_SUCCESS);
    CHECK_EQ(deletions, 1);
    CHECK_EQ(MPI_Comm_set_attr(MPI_COMM_SELF, key, &key), MPI_ERR_KEYVAL);
}

static void keys_that_do_not_fit_the_call(void) {
    int key, tag_ub = MPI_TAG_UB, found;
    void *value;
    MPI_Type_create_keyval(MPI_TYPE_DUP_FN, MPI_TYPE_NULL_DELETE_FN, &key, NULL);
    const int keys[] = {key, MPI_KEYVAL_INVALID, MPI_WIN_BASE, 12345, -1};
    for (int i = 0; i < LENGTH(keys); i++)
        CHECK_EQ(MPI_Comm_get_attr(MPI_COMM_WORLD, keys[i], &value, &found), MPI_ERR_KEYVAL);
    CHECK_EQ(MPI_Comm_free_keyval(&key), MPI_ERR_KEYVAL);
    CHECK_EQ(MPI_Type_free_keyval(&key), MPI_SUCCESS);
    CHECK_EQ(MPI_Comm_set_attr(MPI_COMM_WORLD, MPI_TAG_UB, &key), MPI_ERR_KEYVAL);
    CHECK_EQ(MPI_Comm_delete_attr(MPI_COMM_WORLD, MPI_TAG_UB), MPI_ERR_KEYVAL);
    CHECK_EQ(MPI_Comm_free_keyval(&tag_ub), MPI_ERR_KEYVAL);
    CHECK_EQ(MPI_Type_get_attr(MPI_INT, MPI_TAG_UB, &value, &found), MPI_ERR_KEYVAL);
}

static void every_communicator_has_the_predefined_keys(void) {
    CHECK_EQ(*(int *)get(MPI_COMM_SELF, MPI_HOST), MPI_PROC_NULL);
    CHECK_EQ(*(int *)get(MPI_COMM_SELF, MPI_IO), MPI_ANY_SOURCE);
    const int *universe = get(MPI_COMM_SELF, MPI_UNIVERSE_SIZE);
    CHECK(!universe || *universe > size);
    CHECK_EQ(*(int *)get(MPI_COMM_SELF, MPI_LASTUSEDCODE), MPI_ERR_LASTCODE);
}

static void replace_code(MPI_Comm *comm, int *code, ...) {
    (void)comm;
    *code = MPI_ERR_IO;
}

static void a_handler_has_one_handle_and_may_replace_the_code(void) {
    MPI_Errhandler made, got, stale;
    MPI_Comm_create_errhandler(replace_code, &made);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, made);
    CHECK_EQ(MPI_Send(&rank, 1, MPI_INT, size, 0, MPI_COMM_WORLD), MPI_ERR_IO);
    MPI_Comm_get_errhandler(MPI_COMM_WORLD, &got);
    CHECK(got == made);
    stale = made;
    CHECK_EQ(MPI_Errhandler_free(&made), MPI_SUCCESS);
    CHECK_EQ(MPI_Errhandler_free(&got), MPI_SUCCESS);
    CHECK_EQ(MPI_Errhandler_free(&stale), MPI_ERR_ERRHANDLER);
    CHECK_EQ(MPI_Comm_create_errhandler(NULL, &made), MPI_ERR_ARG);
    return_errors();
}

static void added_codes_are_removed_from_the_inside_out(void) {
    int class, code, other;
    MPI_Add_error_class(&class);
    MPI_Add_error_code(class, &code);
    MPI_Add_error_string(code, "bad mesh");
    CHECK_EQ(*(int *)get(MPI_COMM_WORLD, MPI_LASTUSEDCODE), code);
    CHECK_EQ(MPI_Add_error_code(code, &other), MPI_ERR_ARG);
    CHECK_EQ(MPI_Add_error_string(MPI_ERR_RANK, "mine"), MPI_ERR_ARG);
    CHECK_EQ(MPI_Remove_error_class(class), MPI_ERR_ARG);
    CHECK_EQ(MPI_Remove_error_code(code), MPI_ERR_ARG);
    CHECK_EQ(MPI_Remove_error_string(code), MPI_SUCCESS);
    CHECK_EQ(MPI_Remove_error_class(code), MPI_ERR_ARG);
    CHECK_EQ(MPI_Remove_error_code(code), MPI_SUCCESS);
    CHECK_EQ(MPI_Remove_error_class(class), MPI_SUCCESS);
    CHECK_EQ(MPI_Error_class(code, &other), MPI_ERR_ARG);
}

static void a_command_line_becomes_keys(void) {
    char *words[] = {"solver", "-n", "4", NULL}, text[MPI_MAX_INFO_VAL];
    int found, room = -1;
    MPI_Info info;
    MPI_Info_create_env(3, words, &info);
    MPI_Info_get(info, "argv", sizeof text - 1, text, &found);
    CHECK_STR(text, "-n 4");
    MPI_Info_get(MPI_INFO_ENV, "maxprocs", sizeof text - 1, text, &found);
    CHECK_EQ(atoi(text), size);
    CHECK_EQ(MPI_Info_get_string(info, "command", &room, text, &found), MPI_ERR_ARG);
    room = 0;
    CHECK_EQ(MPI_Info_get_string(info, "command", &room, NULL, &found), MPI_SUCCESS);
    CHECK_EQ(room, sizeof "solver");
    CHECK_EQ(MPI_Info_get_nthkey(info, -1, text), MPI_ERR_ARG);
    CHECK_EQ(MPI_Info_set(info, "", "x"), MPI_ERR_INFO_KEY);
    MPI_Info_free(&info);
    info = MPI_INFO_ENV;
    CHECK_EQ(MPI_Info_free(&info), MPI_ERR_INFO);
}

int main(void) {
    start();
    return_errors();
    RUN(a_freed_key_lasts_until_its_last_attribute);
    RUN(a_failed_deletion_keeps_the_attribute);
    RUN(a_callback_may_delete_its_attribute_and_free_its_key);
    RUN(keys_that_do_not_fit_the_call);
    RUN(every_communicator_has_the_predefined_keys);
    RUN(a_handler_has_one_handle_and_may_replace_the_code);
    RUN(added_codes_are_removed_from_the_inside_out);
    RUN(a_command_line_becomes_keys);
    return MPI_Finalize();
}
