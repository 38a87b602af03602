// Linked into a test program, this moves the buffers of its MPI calls to a GPU.
//
// Each call gets a mirror of its buffer, gaps and all. When the operation is complete, every byte
// that has changed in the mirror is written back, so the program also sees a write to a gap.
// MIRROR=mixed takes every kind of memory in turn, the host's included, in place of cuMemAlloc's.
#ifndef MIRROR_H
#define MIRROR_H

#include "../gpu.h"

// The mirrors of one call, request or window.
typedef struct mirror *Mirrors;

struct span {
    MPI_Aint start, end;
};

// Widens a span by `count` elements at `offset` bytes.
void cover(struct span *span, MPI_Aint offset, MPI_Count count, MPI_Datatype type);
// The address to use in place of `buffer`.
void *mirror_span(Mirrors *mirrors, const void *buffer, struct span span);
void *mirror(Mirrors *mirrors, const void *buffer, MPI_Count count, MPI_Datatype type);

// Each copies only the bytes that have changed on its side.
void upload(Mirrors mirrors);
void download(Mirrors mirrors);
// Downloads them, and frees them.
void retire(Mirrors mirrors);
void join(Mirrors *to, Mirrors more);

// requests.c
void entrust(Mirrors mirrors, MPI_Request request, bool is_persistent);
// windows.c
void reconcile_windows(void (*action)(Mirrors));

#define UNWRAP(...) __VA_ARGS__
#define M(buffer, count, type) mirror(&mirrors, buffer, count, type)

// Defines MPI_name. The arguments may use M, and `end` disposes of the mirrors.
#define WRAP(name, parameters, arguments, end)                                                     \
    int MPI_##name parameters {                                                                    \
        Mirrors mirrors = NULL;                                                                    \
        int code = PMPI_##name arguments;                                                          \
        end;                                                                                       \
        return code;                                                                               \
    }

#define BLOCKING(name, parameters, arguments) WRAP(name, parameters, arguments, retire(mirrors))
#define WITH_STATUS(name, parameters, arguments)                                                   \
    BLOCKING(name, (UNWRAP parameters, MPI_Status *status), (UNWRAP arguments, status))
#define WITH_REQUEST(name, parameters, arguments, is_persistent)                                   \
    WRAP(name, (UNWRAP parameters, MPI_Request *request), (UNWRAP arguments, request),             \
         code ? retire(mirrors) : entrust(mirrors, *request, is_persistent))
#define NONBLOCKING(name, parameters, arguments) WITH_REQUEST(name, parameters, arguments, false)
#define PERSISTENT(name, parameters, arguments) WITH_REQUEST(name, parameters, arguments, true)

#endif
