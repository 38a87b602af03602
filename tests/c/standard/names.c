// The names of communicators and datatypes.
#include "../check.h"

static char name[MPI_MAX_OBJECT_NAME];

static const char *comm_name(MPI_Comm comm) {
    int length;
    MPI_Comm_get_name(comm, name, &length);
    CHECK_EQ(length, strlen(name));
    return name;
}

static const char *type_name(MPI_Datatype type) {
    int length;
    MPI_Type_get_name(type, name, &length);
    CHECK_EQ(length, strlen(name));
    return name;
}

static void predefined_communicators(void) {
    CHECK_STR(comm_name(MPI_COMM_WORLD), "MPI_COMM_WORLD");
    CHECK_STR(comm_name(MPI_COMM_SELF), "MPI_COMM_SELF");
    CHECK_STR(comm_name(MPI_COMM_NULL), "MPI_COMM_NULL");
    MPI_Comm_set_name(MPI_COMM_WORLD, "everyone");
    CHECK_STR(comm_name(MPI_COMM_WORLD), "everyone");
}

static void a_name_is_copied_in_and_not_inherited(void) {
    char given[] = " the solver";
    MPI_Comm comm, copy;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_name(comm, given);
    given[1] = 'X';
    CHECK_STR(comm_name(comm), " the solver");
    MPI_Comm_dup(comm, &copy);
    CHECK_STR(comm_name(copy), "");
    MPI_Comm_free(&comm);
    MPI_Comm_free(&copy);
}

static void a_long_name_is_cut(void) {
    char given[2 * MPI_MAX_OBJECT_NAME] = {0};
    memset(given, 'n', sizeof given - 1);
    MPI_Comm_set_name(MPI_COMM_SELF, given);
    given[MPI_MAX_OBJECT_NAME - 1] = 0;
    CHECK_STR(comm_name(MPI_COMM_SELF), given);
}

static void datatypes(void) {
    MPI_Datatype type;
    MPI_Type_contiguous(3, MPI_DOUBLE, &type);
    CHECK_STR(type_name(type), "");
    MPI_Type_set_name(type, "point");
    CHECK_STR(type_name(type), "point");
    MPI_Type_free(&type);
    CHECK_STR(type_name(MPI_DATATYPE_NULL), "MPI_DATATYPE_NULL");
    // A synonym has the name of the type that it stands for.
    CHECK_STR(type_name(MPI_LONG_LONG), "MPI_LONG_LONG_INT");
    MPI_Type_set_name(MPI_FLOAT, "single");
    CHECK_STR(type_name(MPI_FLOAT), "single");
}

int main(void) {
    start();
    RUN(predefined_communicators);
    RUN(a_name_is_copied_in_and_not_inherited);
    RUN(a_long_name_is_cut);
    RUN(datatypes);
    return MPI_Finalize();
}
