/* Streams, whose work is done as late as can be: when that very stream is waited for. */
#include "standin.h"

struct work {
    struct work *next;
    /* Without a function, it is a copy. */
    struct launch launch;
    CUdeviceptr to, from;
    size_t size;
    /* The source of a cuMemcpy that has returned. */
    char taken[];
};

static CUstream checked(CUstream stream) {
    if (!stream)
        return &current()->default_stream;
    REQUIRE(stream->life == stream->context->life, "a stream has outlived its context");
    REQUIRE(stream->context == current(), "a stream is used in another context");
    return stream;
}

static struct work *append(CUstream stream, size_t extra) {
    struct work *work = zeroed(sizeof *work + extra);
    *(stream->first ? &stream->last->next : &stream->first) = work;
    return stream->last = work;
}

static void copy(CUdeviceptr to, CUdeviceptr from, size_t size) {
    char *target = resolve(to, size), *source = resolve(from, size);
    REQUIRE(target && source, "memory was freed while a copy of it was queued");
    REQUIRE(target + size <= source || source + size <= target, "a copy's two sides overlap");
    memcpy(target, source, size);
}

void finish(CUstream stream) {
    for (struct work *work; (work = stream->first); free(work)) {
        stream->first = work->next;
        if (work->launch.function)
            run_kernel(&work->launch);
        else
            copy(work->to, work->from, work->size);
    }
}

CUresult queue_launch(CUstream stream, const struct launch *launch) {
    append(checked(stream), 0)->launch = *launch;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    IN_CONTEXT;
    REQUIRE(flags == CU_STREAM_NON_BLOCKING, "a stream would wait for the program's default one");
    *stream = zeroed(sizeof **stream);
    (*stream)->context = current();
    (*stream)->life = current()->life;
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
    IN_CONTEXT;
    finish(checked(stream));
    return CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    IN_CONTEXT;
    REFUSE_UNLESS(resolve(to, size) && resolve(from, size), CUDA_ERROR_INVALID_VALUE);
    struct work *work = append(checked(stream), 0);
    work->to = to, work->from = from, work->size = size;
    return CUDA_SUCCESS;
}

/* From pageable memory it may return early, unless its target has been made synchronous. */
CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size) {
    IN_CONTEXT;
    REFUSE_UNLESS(resolve(to, size) && resolve(from, size), CUDA_ERROR_INVALID_VALUE);
    finish(checked(NULL));
    const struct allocation *target = allocation_at(to);
    if (target && target->kind == CLASSIC && !target->is_synchronous && !allocation_at(from)) {
        struct work *work = append(checked(NULL), size);
        memcpy(work->taken, resolve(from, size), size);
        work->to = to, work->from = (uintptr_t)work->taken, work->size = size;
    } else {
        copy(to, from, size);
    }
    return CUDA_SUCCESS;
}
