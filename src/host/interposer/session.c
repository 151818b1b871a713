#include "host/interposer/session.h"

#include "base/demangle.h"
#include "base/file.h"
#include "host/device/sample.h"
#include "host/gpu/watch.h"
#include "host/preload/guard.h"
#include "host/preload/image.h"
#include "host/preload/object.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// A module or a library.
typedef struct Code {
    const char *name;  // of the file that holds it
    const void *image; // until it has been read
    WgDeviceModule *module;
    WgTarget target;
    const char *problem; // why there is no module
    WgMap kernels;       // by name
} Code;

typedef struct Kernel {
    Code *code;
    const char *symbol;
    WgWatchedKernel *watched;
    const char *problem; // why it is not watched
} Kernel;

typedef struct Handle {
    Kernel *kernel;
    bool is_library; // a CUkernel, which has a CUfunction in each context
} Handle;

static struct {
    pthread_once_t once;
    WgDriver driver;
    pthread_mutex_t lock; // for all that follows
    WgWatcher watcher;
    const WgArch *arch;
    pid_t process; // that has launched; a forked child must not wait for its launches
    WgMap codes, handles;
    WgArena arena;
} session = {PTHREAD_ONCE_INIT, .lock = PTHREAD_MUTEX_INITIALIZER,
             .watcher.harvest_lock = PTHREAD_MUTEX_INITIALIZER};

static void require(bool done, const WgError *error) {
    if (!done)
        wg_guard_refuse(error->message, NULL, (WgSourcePlace){0});
}

static void require_memory(bool done) {
    require(done, &(WgError){"out of memory"});
}

static void *keep(const void *item, size_t size) {
    void *kept = wg_arena_copy(&session.arena, item, 1, size);
    require_memory(kept);
    return kept;
}

static const char *keep_string(const char *string) {
    return keep(string, strlen(string) + 1);
}

static void *find(const WgMap *map, const void *handle) {
    return wg_map_get(map, (const void *)&handle, sizeof handle);
}

static void put(WgMap *map, const void *handle, void *value) {
    require_memory(wg_map_put(map, (const void *)&handle, sizeof handle, value));
}

// ---- Starting ----

static void open_driver(void) {
    WgError error;
    if (!wg_driver_open(WG_REAL_DRIVER, &session.driver, &error))
        wg_guard_refuse(error.message, WG_GPU_HELP, (WgSourcePlace){0});
}

const WgDriver *wg_session_driver(void) {
    pthread_once(&session.once, open_driver);
    return &session.driver;
}

static void harvest(void) {
    WgError ignored; // the report then says that blocks are missing from the count
    wg_watch_harvest(&session.watcher, &ignored);
}

static void warn_of_hang(const char *kernel) {
    dprintf(STDERR_FILENO,
            "warpgrind: %s deadlocks in the replay; if it hangs the GPU, Ctrl-C gives the report\n", kernel);
}

static void drain(void) {
    if (getpid() == session.process)
        wg_watch_drain(&session.watcher, &session.driver);
}

// The driver has started by the time that there is any code to look at.
static void start(void) {
    WgWatcher *watcher = &session.watcher;
    if (watcher->device)
        return;
    WgError error;
    require(wg_settings_import(&watcher->settings, &error), &error);
    session.arch = wg_driver_arch(wg_session_driver(), &error);
    require(session.arch && wg_card_suits(session.arch, watcher->settings.arch, &error), &error);
    watcher->settings.arch = session.arch->name;
    watcher->warn_of_hang = warn_of_hang;
    watcher->always_instrumented = getenv("WARPGRIND_ALWAYS_COUNT_ON_GPU");
    watcher->device = wg_device_open(&watcher->settings, &(WgHost){0}, &error);
    require(watcher->device, &error);
    require(wg_guard_start(watcher->device, watcher->settings.folder, harvest, &error), &error);
}

// ---- Code ----

static void read_image(Code *code) {
    start();
    WgImage image = {.holder = code->name, .name = code->name, .sm = session.arch->sm};
    WgError error;
    if (wg_image_add(&image, code->image, &error))
        code->module = wg_device_load(session.watcher.device, image.sources.items, image.sources.count,
                                      image.ptxas_flags, &error);
    code->target = (WgTarget){session.arch->sm, keep_string(image.ptxas_flags ? image.ptxas_flags : ""),
                              wg_fast_paths() & WG_FAST_CUBIN};
    code->problem = code->module ? NULL : keep_string(error.message);
    code->image = NULL;
    wg_image_free(&image);
}

static Code *add_code(const void *handle, const char *name, const void *image) {
    Code *code = keep(&(Code){.name = keep_string(name), .image = image}, sizeof *code);
    put(&session.codes, handle, code);
    return code;
}

// The program's own image outlives its use, and is read only if a kernel of it is launched.
void wg_session_add_image(const void *handle, const void *image, const void *caller) {
    pthread_mutex_lock(&session.lock);
    bool lasts = wg_object_at(image);
    Code *code = add_code(handle, wg_object_name(lasts ? image : caller), image);
    if (wg_is_closed_library(code->name)) {
        code->image = NULL;
        code->problem =
            wg_arena_printf(&session.arena, "%s is a closed library, with no PTX to check", code->name);
        require_memory(code->problem);
    } else if (!lasts) {
        read_image(code);
    }
    pthread_mutex_unlock(&session.lock);
}

void wg_session_add_file(const void *handle, const char *path) {
    WgText content = {0};
    WgError error;
    pthread_mutex_lock(&session.lock);
    if (wg_file_read(path, WG_IMAGE_LIMIT, &content, &error))
        read_image(add_code(handle, basename(path), wg_text_string(&content)));
    else
        add_code(handle, basename(path), NULL)->problem = keep_string(error.message);
    pthread_mutex_unlock(&session.lock);
    wg_text_free(&content);
}

void wg_session_add_module(CUmodule handle, CUlibrary known) {
    pthread_mutex_lock(&session.lock);
    put(&session.codes, handle, find(&session.codes, known));
    pthread_mutex_unlock(&session.lock);
}

// ---- Kernels ----

static void add_handle(const void *handle, Kernel *kernel, bool is_library) {
    Handle *known = find(&session.handles, handle);
    if (known)
        *known = (Handle){kernel, is_library};
    else
        put(&session.handles, handle, keep(&(Handle){kernel, is_library}, sizeof(Handle)));
}

void wg_session_add_kernel(const void *handle, const void *code_handle, const char *name, bool is_library) {
    pthread_mutex_lock(&session.lock);
    Code *code = find(&session.codes, code_handle);
    if (!code) {
        code = add_code(code_handle, "", NULL);
        code->problem = "its code was loaded by a private call of the driver";
    }
    Kernel *kernel = wg_map_get(&code->kernels, name, strlen(name));
    if (!kernel) {
        kernel = keep(&(Kernel){.code = code, .symbol = keep_string(name)}, sizeof *kernel);
        require_memory(wg_map_put(&code->kernels, name, strlen(name), kernel));
    }
    add_handle(handle, kernel, is_library);
    pthread_mutex_unlock(&session.lock);
}

void wg_session_add_function(CUfunction handle, CUkernel known) {
    pthread_mutex_lock(&session.lock);
    const Handle *kernel = find(&session.handles, known);
    add_handle(handle, kernel ? kernel->kernel : NULL, false);
    pthread_mutex_unlock(&session.lock);
}

// A fat binary can hold machine code for this card beside PTX for another, and the two may well differ.
static const char *start_watching(Kernel *kernel, CUfunction running) {
    Code *code = kernel->code;
    if (code->image)
        read_image(code);
    if (!code->module)
        return code->problem;
    const WgFunction *function = wg_module_function(wg_device_module_ptx(code->module), kernel->symbol);
    if (!function || !function->is_kernel || !function->has_body)
        return "there is no PTX for it";
    int version = 0;
    WgError error;
    session.driver.cuFuncGetAttribute(&version, CU_FUNC_ATTRIBUTE_PTX_VERSION, running);
    if (version && (unsigned)version != function->source->sm)
        wg_error_set(&error,
                     "it runs as code for compute_%d, and there is no PTX of that; add -gencode "
                     "arch=compute_%d,code=compute_%d",
                     version, version, version);
    else
        kernel->watched = wg_watch_kernel(&session.watcher, code->module, function, &code->target, &error);
    return kernel->watched ? NULL : keep_string(error.message);
}

// ---- Launches ----

static void list_unchecked(const char *name, const char *problem) {
    WgError message, error;
    wg_error_set(&message, "%.400s was not checked or counted: %s", name, problem);
    WgRemark remark = {.kind = WG_REMARK_UNCHECKED, .message = message.message};
    require(wg_device_remark(session.watcher.device, &remark, &error), &error);
}

static void list_unchecked_kernel(const Kernel *kernel, const char *problem) {
    WgArena scratch = {0};
    const char *name = wg_demangle(kernel->symbol, &scratch);
    list_unchecked(name ? name : kernel->symbol, problem);
    wg_arena_free(&scratch);
}

static bool launch_locked(WgPendingLaunch *launch) {
    const WgDriver *driver = launch->driver;
    const Handle *handle = find(&session.handles, launch->function);
    start();
    if (!handle || !handle->kernel) {
        list_unchecked("a kernel", "the program got it from the driver otherwise than by name");
        return false;
    }
    Kernel *kernel = handle->kernel;
    if (kernel->code->problem) {
        list_unchecked_kernel(kernel, kernel->code->problem);
        return false;
    }
    if ((handle->is_library && driver->cuKernelGetFunction(&launch->function, (CUkernel)launch->function)) ||
        driver->cuFuncGetModule(&launch->module, launch->function))
        return false; // the launch is going to fail in the same way
    if (!kernel->watched && !kernel->problem)
        kernel->problem = start_watching(kernel, launch->function);
    WgError error;
    bool started = false;
    if (kernel->problem)
        list_unchecked_kernel(kernel, kernel->problem);
    else if (wg_driver_arch(driver, &error) != session.arch)
        list_unchecked_kernel(kernel, "it ran on a GPU of another generation than the first");
    else
        require(wg_watch_launch(&session.watcher, kernel->watched, launch, &started, &error), &error);
    return started;
}

bool wg_session_launch(const CUlaunchConfig *config, CUfunction handle, void **parameters, void **extra) {
    WgPendingLaunch launch = {.driver = wg_session_driver(),
                              .config = *config,
                              .parameters = parameters,
                              .extra = extra,
                              .function = handle};
    pthread_mutex_lock(&session.lock);
    bool started = launch_locked(&launch);
    // Registered this late, it runs before the CUDA runtime's own handler ends the context.
    if (started && !session.process) {
        session.process = getpid();
        require_memory(!atexit(drain));
    }
    pthread_mutex_unlock(&session.lock);
    return started;
}

void wg_session_note_graph(void) {
    pthread_mutex_lock(&session.lock);
    start();
    list_unchecked("a launch of a graph", "only kernels that are launched directly are");
    pthread_mutex_unlock(&session.lock);
}

void wg_session_add_map(const CUtensorMap *map, const WgTiledRequest *request) {
    pthread_mutex_lock(&session.lock);
    require_memory(wg_maps_remember(&session.watcher.maps, map, request));
    pthread_mutex_unlock(&session.lock);
}

void wg_session_move_map(const CUtensorMap *before, const CUtensorMap *after, const void *address) {
    pthread_mutex_lock(&session.lock);
    require_memory(wg_maps_remember_moved(&session.watcher.maps, before, after, (uintptr_t)address));
    pthread_mutex_unlock(&session.lock);
}
