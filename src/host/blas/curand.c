// cuRAND's host API. NVIDIA's library has generators for the host that give the device's sequences, so each
// generator here is one of those, and an operation in its stream takes the numbers to the device.
#include "base/tools.h"
#include "host/blas/api.h"
#include "host/cuda/refusal.h"
#include "host/cuda/runtime.h"
#include "host/cuda/served.h"
#include "host/cuda/streams.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// ---- NVIDIA's library ----

#define LIBRARY "libcurand.so.10"

// In a linker namespace of its own, where its names are not the stand-in's.
static void *open_library(void) {
    void *programs = dlopen(LIBRARY, RTLD_LAZY | RTLD_NOLOAD), *library = NULL;
    struct link_map *map;
    if (programs && !dlinfo(programs, RTLD_DI_LINKMAP, (void *)&map))
        library = dlmopen(LM_ID_NEWLM, map->l_name, RTLD_LAZY);
    WgPath path;
    if (!library || !dlsym(library, "curandGetVersion"))
        library = dlmopen(LM_ID_NEWLM, wg_toolkit_library(LIBRARY, &path) ? path.text : LIBRARY, RTLD_LAZY);
    return library && dlsym(library, "curandGetVersion") ? library : NULL;
}

static void *their_function(const char *name) {
    static void *library;
    wg_lock();
    library = library ? library : open_library();
    wg_unlock();
    void *function = library ? dlsym(library, name) : NULL;
    if (!function)
        wg_refuse("install NVIDIA's cuRAND, or run the script that `warpgrind doctor` names",
                  "`%s` needs %s, whose generators for the host give a GPU's numbers, and that was not found",
                  name, LIBRARY);
    return function;
}

#define THEIRS(name) ((__typeof__(&(name)))their_function(#name))

// ---- Generators ----

struct curandGenerator_st {
    curandGenerator_t theirs;
    bool is_for_host;
    cudaStream_t stream;
    atomic_uint holders; // the program, and graphs
    pthread_mutex_t lock;
};

static curandStatus_t create(curandGenerator_t *generator, curandRngType_t type, bool is_for_host) {
    curandGenerator_t theirs;
    curandStatus_t status = THEIRS(curandCreateGeneratorHost)(&theirs, type);
    if (status)
        return status;
    *generator = malloc(sizeof **generator);
    wg_need_memory(*generator);
    **generator = (struct curandGenerator_st){theirs, is_for_host, NULL, 1, PTHREAD_MUTEX_INITIALIZER};
    return CURAND_STATUS_SUCCESS;
}

curandStatus_t curandCreateGenerator(curandGenerator_t *generator, curandRngType_t type) {
    // Their versions for the host give other numbers.
    if (type == CURAND_RNG_PSEUDO_MTGP32 || type == CURAND_RNG_PSEUDO_MT19937)
        wg_refuse(WG_USE_A_GPU,
                  "`curandCreateGenerator` is not supported on the CPU with a Mersenne Twister");
    return create(generator, type, false);
}

curandStatus_t curandCreateGeneratorHost(curandGenerator_t *generator, curandRngType_t type) {
    return create(generator, type, true);
}

curandStatus_t curandDestroyGenerator(curandGenerator_t generator) {
    if (!generator)
        return CURAND_STATUS_NOT_INITIALIZED;
    if (!--generator->holders) {
        THEIRS(curandDestroyGenerator)(generator->theirs);
        free(generator);
    }
    return CURAND_STATUS_SUCCESS;
}

curandStatus_t curandSetStream(curandGenerator_t generator, cudaStream_t stream) {
    if (!generator)
        return CURAND_STATUS_NOT_INITIALIZED;
    generator->stream = stream;
    return CURAND_STATUS_SUCCESS;
}

static curandStatus_t unlock(curandGenerator_t generator, curandStatus_t status) {
    pthread_mutex_unlock(&generator->lock);
    return status;
}

// Calls their function on their generator, which a graph may be using on another thread.
#define FORWARD(name, ...)                       \
    __typeof__(&(name)) function = THEIRS(name); \
    if (!generator)                              \
        return CURAND_STATUS_NOT_INITIALIZED;    \
    pthread_mutex_lock(&generator->lock);        \
    return unlock(generator, function(generator->theirs, ##__VA_ARGS__))

curandStatus_t curandSetPseudoRandomGeneratorSeed(curandGenerator_t generator, unsigned long long seed) {
    FORWARD(curandSetPseudoRandomGeneratorSeed, seed);
}

curandStatus_t curandSetGeneratorOffset(curandGenerator_t generator, unsigned long long offset) {
    FORWARD(curandSetGeneratorOffset, offset);
}

curandStatus_t curandSetGeneratorOrdering(curandGenerator_t generator, curandOrdering_t order) {
    // The dynamic order differs from GPU to GPU, and the host has none.
    if (generator && !generator->is_for_host && order == CURAND_ORDERING_PSEUDO_DYNAMIC)
        order = CURAND_ORDERING_PSEUDO_DEFAULT;
    FORWARD(curandSetGeneratorOrdering, order);
}

curandStatus_t curandSetQuasiRandomGeneratorDimensions(curandGenerator_t generator, unsigned dimensions) {
    FORWARD(curandSetQuasiRandomGeneratorDimensions, dimensions);
}

curandStatus_t curandGenerateSeeds(curandGenerator_t generator) {
    FORWARD(curandGenerateSeeds);
}

// ---- Numbers ----

typedef enum Distribution {
    BITS,
    LONG_BITS,
    UNIFORM,
    UNIFORM_DOUBLE,
    NORMAL,
    NORMAL_DOUBLE,
    LOG_NORMAL,
    LOG_NORMAL_DOUBLE,
    POISSON
} Distribution;

typedef struct Draw {
    const char *name;
    Distribution distribution;
    curandGenerator_t generator;
    void *output;
    size_t count, size; // of elements, and of one
    double mean, deviation;
    void *drawn; // NULL in a graph, which draws anew at each launch
} Draw;

static curandStatus_t draw_into(const Draw *draw, void *to) {
    curandGenerator_t generator = draw->generator;
    size_t count = draw->count;
    double mean = draw->mean, deviation = draw->deviation;
    switch (draw->distribution) {
    case BITS: {
        FORWARD(curandGenerate, to, count);
    }
    case LONG_BITS: {
        FORWARD(curandGenerateLongLong, to, count);
    }
    case UNIFORM: {
        FORWARD(curandGenerateUniform, to, count);
    }
    case UNIFORM_DOUBLE: {
        FORWARD(curandGenerateUniformDouble, to, count);
    }
    case NORMAL: {
        FORWARD(curandGenerateNormal, to, count, (float)mean, (float)deviation);
    }
    case NORMAL_DOUBLE: {
        FORWARD(curandGenerateNormalDouble, to, count, mean, deviation);
    }
    case LOG_NORMAL: {
        FORWARD(curandGenerateLogNormal, to, count, (float)mean, (float)deviation);
    }
    case LOG_NORMAL_DOUBLE: {
        FORWARD(curandGenerateLogNormalDouble, to, count, mean, deviation);
    }
    default: {
        FORWARD(curandGeneratePoisson, to, count, mean);
    }
    }
}

static void deliver(void *context) {
    const Draw *draw = context;
    size_t bytes = draw->count * draw->size;
    void *to = warpgrind_access(&(WgStridedRange){"the output", WG_RANGE_WRITTEN,
                                                  .address = (uintptr_t)draw->output, .bytes = bytes});
    if (to && draw->drawn)
        memcpy(to, draw->drawn, bytes);
    else if (to)
        draw_into(draw, to);
}

static void release(void *context) {
    Draw *draw = context;
    curandDestroyGenerator(draw->generator);
    free(draw->drawn);
    free(draw);
}

static bool is_capturing(cudaStream_t stream) {
    enum cudaStreamCaptureStatus status;
    return !cudaStreamIsCapturing(stream, &status) && status != cudaStreamCaptureStatusNone;
}

// Drawing at the call keeps a later change of seed from overtaking it, and gives cuRAND's own status.
static curandStatus_t generate(Draw draw) {
    if (!draw.generator || draw.generator->is_for_host || !draw.count)
        return draw_into(&draw, draw.output);
    if (!is_capturing(draw.generator->stream)) {
        draw.drawn = calloc(draw.count, draw.size);
        curandStatus_t status = draw.drawn ? draw_into(&draw, draw.drawn) : CURAND_STATUS_ALLOCATION_FAILED;
        if (status)
            return free(draw.drawn), status;
    }
    Draw *kept = malloc(sizeof *kept);
    wg_need_memory(kept);
    *kept = draw;
    draw.generator->holders++;
    WgServedCall call = {.name = draw.name, .run = deliver, .release = release, .context = kept};
    return warpgrind_serve(draw.generator->stream, &call) ? CURAND_STATUS_LAUNCH_FAILURE
                                                          : CURAND_STATUS_SUCCESS;
}

#define GENERATE(distribution, mean, deviation) \
    generate((Draw){__func__, distribution, generator, output, count, sizeof *output, mean, deviation, NULL})

curandStatus_t curandGenerate(curandGenerator_t generator, unsigned *output, size_t count) {
    return GENERATE(BITS, 0, 0);
}

curandStatus_t curandGenerateLongLong(curandGenerator_t generator, unsigned long long *output, size_t count) {
    return GENERATE(LONG_BITS, 0, 0);
}

curandStatus_t curandGenerateUniform(curandGenerator_t generator, float *output, size_t count) {
    return GENERATE(UNIFORM, 0, 0);
}

curandStatus_t curandGenerateUniformDouble(curandGenerator_t generator, double *output, size_t count) {
    return GENERATE(UNIFORM_DOUBLE, 0, 0);
}

curandStatus_t curandGenerateNormal(curandGenerator_t generator, float *output, size_t count, float mean,
                                    float deviation) {
    return GENERATE(NORMAL, mean, deviation);
}

curandStatus_t curandGenerateNormalDouble(curandGenerator_t generator, double *output, size_t count,
                                          double mean, double deviation) {
    return GENERATE(NORMAL_DOUBLE, mean, deviation);
}

curandStatus_t curandGenerateLogNormal(curandGenerator_t generator, float *output, size_t count, float mean,
                                       float deviation) {
    return GENERATE(LOG_NORMAL, mean, deviation);
}

curandStatus_t curandGenerateLogNormalDouble(curandGenerator_t generator, double *output, size_t count,
                                             double mean, double deviation) {
    return GENERATE(LOG_NORMAL_DOUBLE, mean, deviation);
}

curandStatus_t curandGeneratePoisson(curandGenerator_t generator, unsigned *output, size_t count,
                                     double lambda) {
    return GENERATE(POISSON, lambda, 0);
}

// ---- What needs no device ----

curandStatus_t curandGetVersion(int *version) {
    return THEIRS(curandGetVersion)(version);
}

curandStatus_t curandGetProperty(libraryPropertyType type, int *value) {
    return THEIRS(curandGetProperty)(type, value);
}

curandStatus_t curandGetDirectionVectors32(curandDirectionVectors32_t *vectors[],
                                           curandDirectionVectorSet_t set) {
    return THEIRS(curandGetDirectionVectors32)(vectors, set);
}

curandStatus_t curandGetDirectionVectors64(curandDirectionVectors64_t *vectors[],
                                           curandDirectionVectorSet_t set) {
    return THEIRS(curandGetDirectionVectors64)(vectors, set);
}

curandStatus_t curandGetScrambleConstants32(unsigned **constants) {
    return THEIRS(curandGetScrambleConstants32)(constants);
}

curandStatus_t curandGetScrambleConstants64(unsigned long long **constants) {
    return THEIRS(curandGetScrambleConstants64)(constants);
}
