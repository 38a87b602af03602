// Jobs that spawn or find each other. tests/suites/dynamic.rs runs each role.
//
//   jobs spawn COUNT ROLE [KEY VALUE]...   spawns this program in ROLE, with hints
//   jobs serve NAME ROLE, jobs call NAME ROLE   NAME is a service, or a file if it has a slash
//   jobs loop COUNT                        spawns and disconnects, and checks that nothing grows
//   jobs reopen                            spawns from a session after MPI_Finalize
#define _GNU_SOURCE
#include "../c/check.h"

#include <dirent.h>
#include <glob.h>
#include <malloc.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static char *self, port[MPI_MAX_PORT_NAME];

static bool is(const char *role, const char *name) {
    return strcmp(role, name) == 0;
}

static void await_file(const char *name) {
    while (access(name, F_OK) != 0)
        sleep_ms(5);
}

static void write_file(const char *name, const char *text) {
    char draft[32];
    snprintf(draft, sizeof draft, "draft-%ld", (long)getpid());
    FILE *file = fopen(draft, "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0 && rename(draft, name) == 0);
}

// Every process sends every other a long message.
static void talk(MPI_Comm all) {
    enum { BYTES = 300 * KIB };
    int own, count, sum;
    MPI_Comm_rank(all, &own);
    MPI_Comm_size(all, &count);
    char *sent = filled(BYTES, own), *each = allocate(count, BYTES);
    MPI_Allgather(sent, BYTES, MPI_BYTE, each, BYTES, MPI_BYTE, all);
    for (int other = 0; other < count; other++)
        CHECK_FILLED(each + other * BYTES, BYTES, other);
    MPI_Allreduce(&own, &sum, 1, MPI_INT, MPI_SUM, all);
    CHECK_EQ(sum, count * (count - 1) / 2);
    free(sent);
    free(each);
}

// Each process writes its own rank to one file, and all read them back.
static void share_a_file(MPI_Comm all) {
    int own, count;
    MPI_Comm_rank(all, &own);
    MPI_Comm_size(all, &count);
    int *ranks = allocate(count, sizeof(int)), mode = MPI_MODE_CREATE | MPI_MODE_DELETE_ON_CLOSE;
    char name[PATH_MAX + 32], here[PATH_MAX];
    snprintf(name, sizeof name, "%s/shared-%ld", getcwd(here, sizeof here), (long)getpid());
    MPI_Bcast(name, sizeof name, MPI_CHAR, 0, all);
    MPI_File file;
    CHECK_EQ(MPI_File_open(all, name, mode | MPI_MODE_RDWR, MPI_INFO_NULL, &file), MPI_SUCCESS);
    MPI_File_write_ordered(file, &own, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(all);
    MPI_File_sync(file);
    MPI_File_read_at_all(file, 0, ranks, count, MPI_INT, MPI_STATUS_IGNORE);
    for (int other = 0; other < count; other++)
        CHECK_EQ(ranks[other], other);
    MPI_File_close(&file);
    free(ranks);
}

// Each process counts itself in every window, and gives its rank to the next.
static void share_a_window(MPI_Comm all) {
    int own, count, one = 1, *cells;
    MPI_Comm_rank(all, &own);
    MPI_Comm_size(all, &count);
    MPI_Win win;
    MPI_Win_allocate(2 * sizeof(int), sizeof(int), MPI_INFO_NULL, all, &cells, &win);
    cells[0] = 0;
    MPI_Win_fence(0, win);
    MPI_Put(&own, 1, MPI_INT, (own + 1) % count, 1, 1, MPI_INT, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    for (int target = 0; target < count; target++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win);
        MPI_Accumulate(&one, 1, MPI_INT, target, 0, 1, MPI_INT, MPI_SUM, win);
        MPI_Win_unlock(target, win);
    }
    MPI_Barrier(all);
    MPI_Win_lock(MPI_LOCK_SHARED, own, 0, win);
    CHECK_INTS(cells, count, (own + count - 1) % count);
    MPI_Win_unlock(own, win);
    MPI_Win_free(&win);
}

// Groups alone keep the jobs connected, once their communicators are freed.
static MPI_Comm remake_from_groups(MPI_Comm inter, bool is_guest) {
    MPI_Group ours, theirs, both;
    MPI_Comm all;
    MPI_Comm_group(inter, &ours);
    MPI_Comm_remote_group(inter, &theirs);
    MPI_Group_union(is_guest ? theirs : ours, is_guest ? ours : theirs, &both);
    MPI_Comm_free(&inter);
    sleep_ms(10);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Comm_create_from_group(both, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &all);
    share_a_file(all);
    share_a_window(all);
    MPI_Comm_free(&all);
    MPI_Intercomm_create_from_groups(ours, 0, theirs, 0, "inter", MPI_INFO_NULL,
                                     MPI_ERRORS_ARE_FATAL, &inter);
    MPI_Group_free(&ours);
    MPI_Group_free(&theirs);
    MPI_Group_free(&both);
    return inter;
}

// Each side publishes a name, and the other's last rank finds it.
static void swap_names(MPI_Comm inter) {
    char ours[64], theirs[64], found[MPI_MAX_PORT_NAME];
    snprintf(ours, sizeof ours, "jobs-%ld-%f", (long)getpid(), MPI_Wtime());
    int count;
    MPI_Comm_remote_size(inter, &count);
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) {
        MPI_Publish_name(ours, MPI_INFO_NULL, ours);
        MPI_Isend(ours, sizeof ours, MPI_CHAR, count - 1, 0, inter, &request);
    }
    if (rank == size - 1) {
        MPI_Recv(theirs, sizeof theirs, MPI_CHAR, 0, 0, inter, MPI_STATUS_IGNORE);
        MPI_Lookup_name(theirs, MPI_INFO_NULL, found);
        CHECK_STR(found, theirs);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(inter);
    if (rank == 0)
        MPI_Unpublish_name(ours, MPI_INFO_NULL, ours);
}

static void say_where(void) {
    char host[MPI_MAX_PROCESSOR_NAME];
    int length, *universe, has_universe;
    MPI_Get_processor_name(host, &length);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, &universe, &has_universe);
    printf("child %d of %d on %s in %d\n", rank, size, host, has_universe ? *universe : 0);
}

// What both jobs do once they have met. The guest is the child, or the caller.
static int play(const char *role, MPI_Comm inter, bool is_guest) {
    bool fails = is_guest && rank == size - 1;
    MPI_Comm all;
    MPI_Intercomm_merge(inter, is_guest, &all);
    talk(all);
    MPI_Comm_free(&all);
    if (is(role, "where")) {
        inter = remake_from_groups(inter, is_guest);
        swap_names(inter);
        if (is_guest)
            say_where();
    } else if (is(role, "abort") || is(role, "die")) {
        MPI_Barrier(inter);
        if (fails && is(role, "abort"))
            MPI_Abort(inter, 42);
        if (fails)
            raise(SIGKILL);
        // A parent is ended even while it is outside MPI.
        if (is(role, "abort"))
            pause();
        MPI_Barrier(inter);
    } else if (is(role, "pwd") && is_guest) {
        puts(getcwd(port, sizeof port));
    } else if (is(role, "stay")) {
        if (fails)
            write_file("lingered", "");
        pause();
    } else if (is(role, "linger")) {
        if (is_guest) {
            sleep_ms(100);
            write_file("lingered", "");
        }
        MPI_Finalize();
        return access("lingered", F_OK);
    }
    MPI_Comm_disconnect(&inter);

    if (is(role, "leave_a_name")) {
        if (fails) {
            MPI_Publish_name("left", MPI_INFO_NULL, "old");
            write_file("ended", "");
            MPI_Abort(MPI_COMM_WORLD, 7);
        }
        await_file("ended");
        return_errors();
        while (MPI_Publish_name("left", MPI_INFO_NULL, "new") != MPI_SUCCESS)
            sleep_ms(5);
    }

    // One job waits, outside MPI, for the other to get to its end.
    bool is_first = is(role, "outlive") != is_guest;
    bool takes_turns = is(role, "outlive") || is(role, "precede") || is(role, "fail_later");
    if (takes_turns && !is_first) {
        await_file("ended");
        sleep_ms(300);
        printf("rank %d went on\n", rank);
    }
    MPI_Finalize();
    if (takes_turns && is_first && rank == 0)
        write_file("ended", "");
    return is(role, "fail_later") && fails ? 7 : 0;
}

static MPI_Comm spawn(int count, char *role, char **hints) {
    MPI_Info info;
    MPI_Info_create(&info);
    for (; hints && *hints; hints += 2)
        MPI_Info_set(info, hints[0], hints[1]);
    MPI_Comm inter;
    MPI_Comm_spawn(self, (char *[]){role, NULL}, count, info, size - 1, MPI_COMM_WORLD, &inter,
                   MPI_ERRCODES_IGNORE);
    MPI_Info_free(&info);
    return inter;
}

static MPI_Comm serve(const char *name) {
    MPI_Comm inter;
    if (rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        if (strchr(name, '/'))
            write_file(name, port);
        else
            MPI_Publish_name(name, MPI_INFO_NULL, port);
    }
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter);
    return inter;
}

static MPI_Comm call(const char *name) {
    MPI_Comm inter;
    if (strchr(name, '/')) {
        await_file(name);
        FILE *file = fopen(name, "r");
        CHECK(file && fgets(port, sizeof port, file) && fclose(file) == 0);
    } else {
        MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
        while (MPI_Lookup_name(name, MPI_INFO_NULL, port) != MPI_SUCCESS)
            sleep_ms(5);
    }
    MPI_Comm_connect(port, MPI_INFO_NULL, size - 1, MPI_COMM_WORLD, &inter);
    return inter;
}

static int entries(const char *directory) {
    DIR *listing = opendir(directory);
    int count = 0;
    while (readdir(listing))
        count++;
    closedir(listing);
    return count;
}

// A process that stands in for mpiexec has a child for each job until that ends, and collects it.
static void await_launchers(void) {
    siginfo_t child;
    while (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0)
        sleep_ms(1);
    glob_t names;
    for (bool is_busy = true; is_busy; globfree(&names)) {
        is_busy = false;
        glob("/proc/self/task/*/comm", 0, NULL, &names);
        for (size_t i = 0; i < names.gl_pathc; i++) {
            char name[32] = "";
            FILE *file = fopen(names.gl_pathv[i], "r");
            is_busy |= !file || !fgets(name, sizeof name, file) || is(name, "verbatim-spawn\n");
            if (file)
                fclose(file);
        }
    }
}

// The heap's bytes after so many spawns.
static long lap(int count) {
    for (int round = 0; round < count; round++) {
        MPI_Comm inter = spawn(1, "leave", NULL);
        MPI_Comm_disconnect(&inter);
    }
    await_launchers();
    return (long)mallinfo2().uordblks;
}

// A leak shows in every lap. A queue grows only when timing first makes it longer.
static void loop(int count) {
    enum { WARM = 5, LAPS = 3 };
    long heap = lap(WARM), least = 0;
    int descriptors = entries("/proc/self/fd");
    for (int i = 0; i < LAPS; i++) {
        long growth = lap(count) - heap;
        heap += growth;
        least = i == 0 || growth < least ? growth : least;
    }
    CHECK_EQ(entries("/proc/self/fd"), descriptors);
    printf("%ld\n", least);
}

// The child is never disconnected, so its MPI_Finalize waits for this process's exit.
static int reopen(void) {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm, inter;
    MPI_Finalize();
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://SELF", &group);
    MPI_Comm_create_from_group(group, "self", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_spawn(self, (char *[]){"reopen", NULL}, 1, MPI_INFO_NULL, 0, comm, &inter,
                   MPI_ERRCODES_IGNORE);
    MPI_Barrier(inter);
    return MPI_Session_finalize(&session);
}

int main(int argc, char **argv) {
    start();
    self = argv[0];
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    if (is(argv[1], "reopen"))
        return parent == MPI_COMM_NULL ? reopen() : MPI_Barrier(parent) || MPI_Finalize();
    if (parent != MPI_COMM_NULL && !is(argv[1], "leave"))
        return play(argv[1], parent, true);
    if (parent != MPI_COMM_NULL)
        MPI_Comm_disconnect(&parent);
    else if (argc == 3)
        loop(atoi(argv[2]));
    else if (is(argv[1], "spawn"))
        return play(argv[3], spawn(atoi(argv[2]), argv[3], argv + 4), false);
    else if (is(argv[1], "serve"))
        return play(argv[3], serve(argv[2]), false);
    else
        return play(argv[3], call(argv[2]), true);
    return MPI_Finalize();
}
