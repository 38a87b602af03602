/* Starting, errors, settings and the devices. */
#include <pthread.h>
#include <stdarg.h>

#include "standin.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool is_started;

void stop(const char *format, ...) {
    char what[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    fprintf(stderr, "CUDA stand-in: %s\n", what);
    abort();
}

void *zeroed(size_t size) {
    void *memory = calloc(1, size);
    MUST(memory);
    return memory;
}

size_t setting(const char *name, size_t otherwise) {
    const char *value = getenv(name);
    return value ? strtoull(value, NULL, 0) : otherwise;
}

bool lock(void) {
    return !pthread_mutex_lock(&mutex);
}

void unlock(bool *held) {
    if (*held)
        pthread_mutex_unlock(&mutex);
}

CUresult admit(const char *function) {
    REFUSE_UNLESS(is_started, CUDA_ERROR_NOT_INITIALIZED);
    const char *failing = getenv("CUDA_STANDIN_FAIL");
    return failing && !strcmp(failing, function) ? CUDA_ERROR_ECC_UNCORRECTABLE : CUDA_SUCCESS;
}

static int device_count(void) {
    return MIN(setting("CUDA_STANDIN_DEVICES", 2), MAX_DEVICES);
}

bool is_device(int device) {
    return 0 <= device && device < device_count();
}

CUresult cuInit(unsigned flags) {
    LOCKED;
    REFUSE_UNLESS(!flags, CUDA_ERROR_INVALID_VALUE);
    REFUSE_UNLESS(device_count(), CUDA_ERROR_NO_DEVICE);
    is_started = true;
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
    *version = setting("CUDA_STANDIN_VERSION", 12040);
    return CUDA_SUCCESS;
}

#define ERROR(code, sentence) {code, {#code, sentence}}
static const struct {
    CUresult code;
    const char *texts[2];
} ERRORS[] = {
    ERROR(CUDA_SUCCESS, "all is well"),
    ERROR(CUDA_ERROR_INVALID_VALUE, "an argument is wrong"),
    ERROR(CUDA_ERROR_OUT_OF_MEMORY, "the memory is used up"),
    ERROR(CUDA_ERROR_NOT_INITIALIZED, "cuInit has not been called"),
    ERROR(CUDA_ERROR_NO_DEVICE, "there is no device"),
    ERROR(CUDA_ERROR_INVALID_DEVICE, "there is no such device"),
    ERROR(CUDA_ERROR_INVALID_CONTEXT, "the context is wrong or missing"),
    ERROR(CUDA_ERROR_ECC_UNCORRECTABLE, "the memory is damaged"),
    ERROR(CUDA_ERROR_INVALID_HANDLE, "a handle is wrong"),
    ERROR(CUDA_ERROR_NOT_FOUND, "there is no such name"),
    ERROR(CUDA_ERROR_NOT_SUPPORTED, "that cannot be done"),
};

static CUresult describe(CUresult code, int which, const char **text) {
    *text = NULL;
    for (size_t i = 0; i < sizeof ERRORS / sizeof *ERRORS; i++)
        if (ERRORS[i].code == code)
            *text = ERRORS[i].texts[which];
    return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult code, const char **text) {
    return describe(code, 0, text);
}

CUresult cuGetErrorString(CUresult code, const char **text) {
    return describe(code, 1, text);
}

CUresult cuDeviceGetCount(int *count) {
    STARTED;
    *count = device_count();
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    STARTED;
    REFUSE_UNLESS(is_device(ordinal), CUDA_ERROR_INVALID_DEVICE);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int room, CUdevice device) {
    STARTED;
    REFUSE_UNLESS(is_device(device), CUDA_ERROR_INVALID_DEVICE);
    snprintf(name, room, "Stand-in GPU");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    STARTED;
    REFUSE_UNLESS(is_device(device), CUDA_ERROR_INVALID_DEVICE);
    REQUIRE(attribute == CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED, "no attribute %d", attribute);
    *value = setting("CUDA_STANDIN_DMA_BUF", 1);
    return CUDA_SUCCESS;
}
