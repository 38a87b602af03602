// Objects of the C++ bindings, as the Itanium C++ ABI lays them out, passes and returns them.
//
// The files here follow the declarations that api/cxx generates, in one unit with its methods.
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

// A Status has its MPI_Status where the others have their handle.
typedef struct {
    const void *methods;
    union {
        MPI_Comm Comm;
        MPI_Datatype Datatype;
        MPI_Errhandler Errhandler;
        MPI_File File;
        MPI_Group Group;
        MPI_Info Info;
        MPI_Op Op;
        MPI_Request Request;
        MPI_Win Win;
        int Status;
    };
} Object;

// An object points past its table's offset and type information.
#define OBJECT(class, type, handle) {.methods = &methods_of_##class[2], .type = (handle)}

// These are the program's. They are weak, since a C program may be linked with this library too.
#define FROM_CXX(symbol) __asm__(symbol) __attribute__((weak))
extern void *operator_new(size_t size) FROM_CXX("_Znwm");
extern void operator_delete(void *memory) FROM_CXX("_ZdlPv");
extern const void *const root_class[] FROM_CXX("_ZTVN10__cxxabiv117__class_type_infoE");
extern const void *const derived_class[] FROM_CXX("_ZTVN10__cxxabiv120__si_class_type_infoE");

#define METHOD static __attribute__((used))
#define EXPORT(symbol, method)                                                                     \
    __asm__(".globl " #symbol "\n.type " #symbol ", %function\n.set " #symbol ", " #method)

// The caller gives the place of an object that is returned, however small it is. C cannot name the
// register that holds it on AArch64, so a stub moves it to one that no method uses.
#ifdef __aarch64__
typedef double Place;
#define RETURNS_OBJECT(name, ...)                                                                  \
    __asm__(".pushsection .text\n.p2align 2\n" #name ": hint #34\nfmov d0, x8\nb " #name           \
            "_body\n.popsection");                                                                 \
    __attribute__((visibility("hidden"))) void name(void);                                         \
    METHOD Object *name##_body(Place place, ##__VA_ARGS__)
#else
typedef Object *Place;
#define RETURNS_OBJECT(name, ...) METHOD Object *name(Place place, ##__VA_ARGS__)
#endif

static Object *put(Place place, Object result) {
    union {
        Place place;
        Object *object;
    } where = {place};
    *where.object = result;
    return where.object;
}

// Whose error handler gets a failure. The first three are as `verbatim_create_errhandler` has them.
typedef enum { OF_COMM, OF_WIN, OF_FILE, OF_WORLD } Owner;

// Each family has its own.
static void failed(Owner owner, const Object *object, int code);

static void check(Owner owner, const Object *object, int code) {
    if (code != MPI_SUCCESS)
        failed(owner, object, code);
}

METHOD void destroy(Object *self) {
    (void)self;
}

METHOD void destroy_and_delete(Object *self) {
    operator_delete(self);
}

METHOD Object *clone(const Object *self) {
    MPI_Comm comm = MPI_COMM_NULL;
    if (self->Comm != MPI_COMM_NULL)
        check(OF_COMM, self, MPI_Comm_dup(self->Comm, &comm));
    Object *copy = operator_new(sizeof *copy);
    *copy = (Object){.methods = self->methods, .Comm = comm};
    return copy;
}
