/* Contexts, and each thread's stack of them. A destroyed context's handle is the next to be used. */
#include "standin.h"

enum { MAX_CREATED = 16, MAX_DEPTH = 16 };

static struct CUctx_st primaries[MAX_DEVICES], created[MAX_CREATED];
static _Thread_local CUcontext stack[MAX_DEPTH];
static _Thread_local int depth;

CUcontext current(void) {
    return depth ? stack[depth - 1] : NULL;
}

static CUcontext activate(CUcontext context, int device) {
    context->device = device;
    context->is_active = true;
    context->default_stream.context = context;
    context->default_stream.life = context->life;
    return context;
}

static void deactivate(CUcontext context) {
    finish(&context->default_stream);
    free_all_of(context);
    context->is_active = false;
    context->life++;
}

static void push(CUcontext context) {
    REQUIRE(depth < MAX_DEPTH, "contexts are pushed and not popped");
    stack[depth++] = context;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    STARTED;
    REFUSE_UNLESS(is_device(device), CUDA_ERROR_INVALID_DEVICE);
    *context = activate(&primaries[device], device);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
    STARTED;
    REFUSE_UNLESS(is_device(device), CUDA_ERROR_INVALID_DEVICE);
    deactivate(&primaries[device]);
    return CUDA_SUCCESS;
}

CUresult cuCtxCreate(CUcontext *context, unsigned flags, CUdevice device) {
    STARTED;
    REFUSE_UNLESS(is_device(device) && !flags, CUDA_ERROR_INVALID_DEVICE);
    for (int i = 0; i < MAX_CREATED; i++) {
        if (!created[i].is_active) {
            push(*context = activate(&created[i], device));
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuCtxDestroy(CUcontext context) {
    STARTED;
    REQUIRE(context->is_active, "cuCtxDestroy: the context has been destroyed");
    deactivate(context);
    depth -= current() == context;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    STARTED;
    *context = current();
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    STARTED;
    depth -= depth > 0;
    if (context)
        push(context);
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
    STARTED;
    REQUIRE(context && context->is_active, "cuCtxPushCurrent: the context has been destroyed");
    push(context);
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
    STARTED;
    REFUSE_UNLESS(depth, CUDA_ERROR_INVALID_CONTEXT);
    if (context)
        *context = current();
    depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    IN_CONTEXT;
    *device = current()->device;
    return CUDA_SUCCESS;
}
