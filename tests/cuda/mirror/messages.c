// Point-to-point calls, packing and files.
#include "mirror.h"

#define DATA void *buffer, int count, MPI_Datatype type
#define MIRRORED M(buffer, count, type), count, type
#define TO int peer, int tag, MPI_Comm comm

#define SENDS(name, nonblocking)                                                                   \
    BLOCKING(name, (const DATA, TO), (MIRRORED, peer, tag, comm))                                  \
    NONBLOCKING(nonblocking, (const DATA, TO), (MIRRORED, peer, tag, comm))                        \
    PERSISTENT(name##_init, (const DATA, TO), (MIRRORED, peer, tag, comm))

SENDS(Send, Isend)
SENDS(Ssend, Issend)
SENDS(Bsend, Ibsend)
SENDS(Rsend, Irsend)
NONBLOCKING(Irecv, (DATA, TO), (MIRRORED, peer, tag, comm))
PERSISTENT(Recv_init, (DATA, TO), (MIRRORED, peer, tag, comm))

#define BOTH(name, nonblocking, parameters, arguments)                                             \
    WITH_STATUS(name, parameters, arguments) NONBLOCKING(nonblocking, parameters, arguments)

BOTH(Mrecv, Imrecv, (DATA, MPI_Message *message), (MIRRORED, message))
BOTH(Sendrecv, Isendrecv,
     (const void *out, int n, MPI_Datatype out_type, int to, int out_tag, DATA, TO),
     (M(out, n, out_type), n, out_type, to, out_tag, MIRRORED, peer, tag, comm))
BOTH(Sendrecv_replace, Isendrecv_replace, (DATA, int to, int out_tag, TO),
     (MIRRORED, to, out_tag, peer, tag, comm))

#define PARTITIONED(name, qualifier)                                                               \
    PERSISTENT(name,                                                                               \
               (qualifier void *buffer, int parts, MPI_Count count, MPI_Datatype type, TO,         \
                MPI_Info info),                                                                    \
               (M(buffer, parts * count, type), parts, count, type, peer, tag, comm, info))
PARTITIONED(Psend_init, const)
PARTITIONED(Precv_init, )

#define PACKED M(packed, room, MPI_BYTE), room, at
BLOCKING(Pack, (const DATA, void *packed, int room, int *at, MPI_Comm comm), (MIRRORED, PACKED, comm))
BLOCKING(Unpack, (const void *packed, int room, int *at, DATA, MPI_Comm comm),
         (PACKED, MIRRORED, comm))
BLOCKING(Pack_external, (const char *form, const DATA, void *packed, MPI_Aint room, MPI_Aint *at),
         (form, MIRRORED, PACKED))
BLOCKING(Unpack_external, (const char *form, const void *packed, MPI_Aint room, MPI_Aint *at, DATA),
         (form, PACKED, MIRRORED))

#define FILES(verb, qualifier)                                                                     \
    BOTH(File_##verb, File_i##verb, (MPI_File file, qualifier DATA), (file, MIRRORED))             \
    BOTH(File_##verb##_all, File_i##verb##_all, (MPI_File file, qualifier DATA), (file, MIRRORED)) \
    BOTH(File_##verb##_shared, File_i##verb##_shared, (MPI_File file, qualifier DATA),             \
         (file, MIRRORED))                                                                         \
    WITH_STATUS(File_##verb##_ordered, (MPI_File file, qualifier DATA), (file, MIRRORED))          \
    BOTH(File_##verb##_at, File_i##verb##_at, (MPI_File file, MPI_Offset at, qualifier DATA),      \
         (file, at, MIRRORED))                                                                     \
    BOTH(File_##verb##_at_all, File_i##verb##_at_all,                                              \
         (MPI_File file, MPI_Offset at, qualifier DATA), (file, at, MIRRORED))
FILES(read, )
FILES(write, const)
