// Stands in for a symbolic link to `verbatim`: runs the one beside it, under its own name.
//
// A shell script would not do, since a shell drops variables whose names it dislikes, such as the
// exported `module` function.
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    static const char name[] = "verbatim";
    char path[PATH_MAX + sizeof name] = "/proc/self/exe", own[PATH_MAX] = "";
    (void)argc;
    if (readlink(path, own, sizeof own - 1) > 0) {
        strcpy(path, own);
        strcpy(strrchr(path, '/') + 1, name);
        execv(path, argv);
    }
    fprintf(stderr, "error: cannot run %s: %s\n  help: install Verbatim again\n", path,
            strerror(errno));
    return 127;
}
