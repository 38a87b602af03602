// Splits by hardware follow each rank's affinity, as the kernel describes the machine.
#define _GNU_SOURCE
#include "../check.h"

#include <sched.h>

#define TYPE_KEY "mpi_hw_resource_type"

static cpu_set_t everywhere;
static int my_cpu, *cpus, *neighbours, neighbour_count;

// Ranks take turns at the CPUs that any of them has.
static void bind_in_turn(void) {
    cpu_set_t one;
    CHECK_EQ(sched_getaffinity(0, sizeof everywhere, &everywhere), 0);
    MPI_Allreduce(MPI_IN_PLACE, &everywhere, sizeof everywhere, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
    for (int skip = rank % CPU_COUNT(&everywhere); !CPU_ISSET(my_cpu, &everywhere) || skip-- > 0;)
        my_cpu++;
    CPU_ZERO(&one);
    CPU_SET(my_cpu, &one);
    CHECK_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    MPI_Allgather(&my_cpu, 1, MPI_INT, cpus, 1, MPI_INT, MPI_COMM_WORLD);
}

// The size of this rank's part, or 0 if it has none.
static int size_of_part(MPI_Comm whole, int split_type, const char *key, const char *resource) {
    MPI_Info info;
    MPI_Comm part;
    int count = 0;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, resource);
    MPI_Comm_split_type(whole, split_type, 0, info, &part);
    MPI_Info_free(&info);
    if (part != MPI_COMM_NULL)
        MPI_Comm_size(part, &count), MPI_Comm_free(&part);
    return count;
}

static int part_size(int split_type, const char *resource) {
    return size_of_part(MPI_COMM_WORLD, split_type, TYPE_KEY, resource);
}

static int first_in_list(int cpu, const char *list) {
    char path[128];
    int first = BLANK;
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/topology/%s", cpu, list);
    FILE *file = fopen(path, "r");
    CHECK(file != NULL && fscanf(file, "%d", &first) == 1);
    fclose(file);
    return first;
}

// The ranks of this node that are in the same list as this one; without a list, on the same CPU.
static int sharing(const char *list) {
    int count = 0;
    for (int i = 0; i < neighbour_count; i++) {
        int cpu = cpus[neighbours[i]];
        count += list ? first_in_list(cpu, list) == first_in_list(my_cpu, list) : cpu == my_cpu;
    }
    return count;
}

static void guided(void) {
    CHECK_EQ(part_size(MPI_COMM_TYPE_HW_GUIDED, "hwloc://Machine"), neighbour_count);
    CHECK_EQ(part_size(MPI_COMM_TYPE_HW_GUIDED, "socket"), sharing("core_siblings_list"));
    CHECK_EQ(part_size(MPI_COMM_TYPE_RESOURCE_GUIDED, "core"), sharing("thread_siblings_list"));
    CHECK_EQ(part_size(MPI_COMM_TYPE_HW_GUIDED, "hwloc://PU"), sharing(NULL));
    CHECK(part_size(MPI_COMM_TYPE_HW_GUIDED, "hwloc://NUMANode") >= sharing(NULL));
    CHECK_EQ(part_size(MPI_COMM_TYPE_HW_GUIDED, "hwloc://Abacus"), 0);
}

// Each split gives less, and names its level. They end at the ranks that share a CPU.
static void unguided(void) {
    MPI_Comm whole, part;
    MPI_Comm_dup(MPI_COMM_WORLD, &whole);
    for (int before = size, after;; before = after, whole = part) {
        MPI_Info info;
        char level[64];
        int length = sizeof level, found;
        MPI_Info_create(&info);
        MPI_Comm_split_type(whole, MPI_COMM_TYPE_HW_UNGUIDED, 0, info, &part);
        MPI_Info_get_string(info, TYPE_KEY, &length, level, &found);
        MPI_Info_free(&info);
        MPI_Comm_free(&whole);
        CHECK_EQ(found, part != MPI_COMM_NULL);
        if (!found) {
            CHECK_EQ(before, sharing(NULL));
            return;
        }
        MPI_Comm_size(part, &after);
        CHECK(after < before && strncmp(level, "hwloc://", 8) == 0);
    }
}

static void check_confined(const char *level, bool expected) {
    MPI_Info info;
    char value[8] = "";
    int length = sizeof value, found;
    MPI_Get_hw_resource_info(&info);
    MPI_Info_get_string(info, level, &length, value, &found);
    CHECK_STR(value, expected ? "true" : "false");
    MPI_Info_free(&info);
}

static void unbound(void) {
    check_confined("hwloc://PU", true);
    check_confined("hwloc://Package", true);
    CHECK_EQ(sched_setaffinity(0, sizeof everywhere, &everywhere), 0);
    bool has_one_cpu = CPU_COUNT(&everywhere) == 1;
    check_confined("hwloc://PU", has_one_cpu);
    check_confined("hwloc://Machine", true);
    CHECK_EQ(part_size(MPI_COMM_TYPE_HW_GUIDED, "hwloc://PU"), has_one_cpu ? neighbour_count : 0);
}

static void process_sets(void) {
    const int type = MPI_COMM_TYPE_RESOURCE_GUIDED;
    MPI_Session session;
    MPI_Group group;
    MPI_Comm all;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &all);
    CHECK_EQ(size_of_part(all, type, "mpi_pset_name", "mpi://WORLD"), size);
    CHECK_EQ(size_of_part(all, type, "mpi_pset_name", "mpi://SELF"), 1);
    CHECK_EQ(size_of_part(all, type, "mpi_pset_name", "mpi://NOWHERE"), 0);
    CHECK_EQ(size_of_part(MPI_COMM_WORLD, type, "mpi_pset_name", "mpi://WORLD"), 0);
    MPI_Comm_free(&all);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
}

int main(void) {
    start();
    cpus = allocate(size, sizeof(int)), neighbours = allocate(size, sizeof(int));
    neighbour_count = find_neighbours(neighbours);
    bind_in_turn();
    RUN(guided);
    RUN(unguided);
    RUN(unbound);
    RUN(process_sets);
    return MPI_Finalize();
}
