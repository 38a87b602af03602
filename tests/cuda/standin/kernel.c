/* Runs a kernel: one thread after another, the last first. Every access is checked. */
#include "ptx.h"

enum { REMEMBERED = 4 };

struct machine {
    CUfunction kernel;
    uint64_t slots[MAX_SLOTS];
    const struct allocation *recent[REMEMBERED];
    unsigned misses;
};

static const struct allocation *reachable(struct machine *machine, uint64_t address) {
    for (int i = 0; i < REMEMBERED; i++)
        if (machine->recent[i] && address - machine->recent[i]->start < machine->recent[i]->size)
            return machine->recent[i];
    const struct allocation *found = allocation_at(address);
    CUcontext context = machine->kernel->context;
    REQUIRE(found && found->bytes, "a kernel touches %#lx, which is not CUDA's memory", address);
    REQUIRE(found->kind == PINNED || found->kind == MANAGED ||
                (found->context ? found->context == context : found->device == context->device),
            "a kernel touches %#lx, which belongs to another context", address);
    return machine->recent[machine->misses++ % REMEMBERED] = found;
}

static void *place(struct machine *machine, uint64_t address, size_t size) {
    const struct allocation *found = reachable(machine, address);
    size_t offset = address - found->start;
    REQUIRE(!(address & (size - 1)), "a kernel's %zu bytes at %#lx are misaligned", size, address);
    REQUIRE(size <= found->size - offset, "a kernel runs off an allocation at %#lx", address);
    return found->bytes + offset;
}

static int64_t signed_value(uint64_t value, int bits) {
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

union real {
    uint64_t bits;
    float single;
    double twice;
};

static uint64_t compute_real(const struct instruction *it, union real a, union real b) {
    union real result = {0};
#define COMPUTE(field)                                                                             \
    if (it->opcode == SET_GT || it->opcode == SET_LT)                                              \
        return it->opcode == SET_GT ? a.field > b.field : a.field < b.field;                       \
    result.field = it->opcode == ADD ? a.field + b.field : a.field * b.field
    if (it->bits == 32) {
        COMPUTE(single);
    } else {
        COMPUTE(twice);
    }
    return result.bits;
}

/* Bits above the type's are ignored in an operand, so a result may have any there. */
static uint64_t compute(const struct instruction *it, uint64_t a, uint64_t b, uint64_t c) {
    uint64_t mask = UINT64_MAX >> (64 - it->bits);
    a &= mask, b &= mask;
    if (it->opcode == SELECT)
        return c & 1 ? a : b;
    if (it->class == 'f')
        return compute_real(it, (union real){a}, (union real){b});
    if (it->class == 's')
        a ^= mask / 2 + 1, b ^= mask / 2 + 1;
    // clang-format off
    switch (it->opcode) {
    case MOV: case WIDEN: return a;
    case ADD: return a + b;
    case SUB: return a - b;
    case MUL: case MUL_WIDE: return a * b;
    case MAD: case MAD_WIDE: return a * b + c;
    case DIV: return a / b;
    case AND: return a & b;
    case OR: return a | b;
    case XOR: return a ^ b;
    case SET_GE: return a >= b;
    case SET_GT: return a > b;
    case SET_LT: return a < b;
    case SET_NE: return a != b;
    default: stop("opcode %d computes nothing", it->opcode);
    }
    // clang-format on
}

static void run_thread(struct machine *machine) {
    const struct instruction *code = machine->kernel->code;
    uint64_t *slots = machine->slots;
    for (int at = 0; at < machine->kernel->length;) {
        const struct instruction *it = &code[at++];
        uint64_t *first = &slots[it->operands[0]], second = slots[it->operands[1]];
        size_t size = it->bits / 8;
        if (!(slots[it->guard] & 1))
            continue;
        if (it->opcode == RETURN) {
            return;
        } else if (it->opcode == BRANCH) {
            at = it->offset;
        } else if (it->opcode == STORE) {
            memcpy(place(machine, *first + it->offset, size), &second, size);
        } else if (it->opcode == LOAD) {
            uint64_t value = 0;
            memcpy(&value, place(machine, second + it->offset, size), size);
            *first = it->class == 's' ? (uint64_t)signed_value(value, it->bits) : value;
        } else {
            *first = compute(it, second, slots[it->operands[2]], slots[it->operands[3]]);
        }
    }
}

void run_kernel(const struct launch *launch) {
    struct machine machine = {.kernel = launch->function};
    uint64_t *slots = memcpy(machine.slots, machine.kernel->initial, sizeof machine.slots);
    memcpy(slots + FIRST_PARAMETER, launch->arguments, machine.kernel->parameters * sizeof *slots);
    slots[ALWAYS] = 1, slots[THREADS] = launch->threads, slots[BLOCKS] = launch->blocks[0];
    for (slots[ROW] = launch->blocks[1]; slots[ROW]--;)
        for (slots[BLOCK] = slots[BLOCKS]; slots[BLOCK]--;)
            for (slots[THREAD] = slots[THREADS]; slots[THREAD]--;)
                run_thread(&machine);
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned rows, unsigned layers,
                        unsigned threads, unsigned thread_rows, unsigned thread_layers,
                        unsigned shared_bytes, CUstream stream, void **arguments, void **extra) {
    IN_CONTEXT;
    REQUIRE(function->context == current() && function->life == current()->life,
            "a kernel is launched outside the context that loaded it");
    REQUIRE(layers == 1 && thread_rows == 1 && thread_layers == 1 && !shared_bytes && !extra,
            "cuLaunchKernel: the stand-in lacks that");
    REFUSE_UNLESS(blocks && rows && rows <= 65535 && threads && threads <= 1024,
                  CUDA_ERROR_INVALID_VALUE);
    struct launch launch = {function, {blocks, rows}, threads, {0}};
    for (int i = 0; i < function->parameters; i++)
        launch.arguments[i] = *(uint64_t *)arguments[i];
    return queue_launch(stream, &launch);
}
