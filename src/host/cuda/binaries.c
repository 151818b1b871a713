#include "host/cuda/binaries.h"

#include "base/demangle.h"
#include "base/file.h"
#include "host/cuda/queue/queue.h"
#include "host/cuda/refusal.h"
#include "host/preload/guard.h"
#include "host/preload/object.h"
#include "results/python/python.h"

#include <stdlib.h>

typedef struct Symbol {
    WgBinary *binary;
    const char *name;
    void **managed_pointer; // where host code looks for a __managed__ variable
} Symbol;

struct WgBinary {
    const char *name;
    const void *code; // as registered; NULL once that is out of reach
    WgDeviceModule *module;
    WG_VEC(Symbol *) managed;
    WgMap entries; // by symbol
};

struct WgEntry {
    WgBinary *binary;
    const char *name;
    WgKernel *kernel; // NULL until it is used
};

static struct {
    WgMap entries, symbols; // by their address in host code
    WgMap name_uses;
    WgArena arena;
} known;

static void *keep(const void *item, size_t size) {
    void *copy = wg_arena_copy(&known.arena, item, 1, size);
    wg_need_memory(copy);
    return copy;
}

static const char *keep_string(const char *string) {
    return keep(string, strlen(string) + 1);
}

static void *look_up(const WgMap *map, const void *address) {
    return wg_map_get(map, (const void *)&address, sizeof address);
}

static void enter(WgMap *map, const void *address, void *value) {
    wg_need_memory(wg_map_put(map, (const void *)&address, sizeof address, value));
}

static const char *unique_name(const char *holder) {
    uintptr_t uses = (uintptr_t)wg_map_get(&known.name_uses, holder, strlen(holder)) + 1;
    const char *name =
        uses == 1 ? keep_string(holder) : wg_arena_printf(&known.arena, "%s-%zu", holder, (size_t)uses);
    wg_need_memory(name && wg_map_put(&known.name_uses, holder, strlen(holder), (void *)uses));
    return name;
}

static _Noreturn void refuse(const WgError *error) {
    wg_guard_refuse(error->message, NULL, (WgSourcePlace){0});
}

// ---- Loading ----

static void note_newer_ptx(const WgFunction *function) {
    unsigned sm = function->source->sm;
    if (sm <= wg_the_model()->sm)
        return;
    WgError message, help;
    wg_error_set(&message, "%s is for sm_%u, which an sm_%u GPU could not run", function->source->name, sm,
                 wg_the_model()->sm);
    wg_error_set(&help, "add --arch sm_%u", sm);
    WgRemark remark = {.kind = WG_REMARK_NOTE, .message = message.message, .help = help.message};
    wg_remark(&remark);
}

static void parse(WgBinary *binary, const WgImage *image) {
    WgError error;
    binary->module = wg_device_load(wg_the_device(), image->sources.items, image->sources.count,
                                    image->ptxas_flags, &error);
    if (!binary->module)
        refuse(&error);
    const WgModule *ptx = wg_device_module_ptx(binary->module);
    if (ptx->function_count && !image->is_frameworks)
        note_newer_ptx(ptx->functions[0]);
}

static cudaError_t find_variable(const WgBinary *binary, const char *name, WgRegion *region) {
    const WgVariable *variable = wg_module_variable(wg_device_module_ptx(binary->module), name);
    WgError error;
    if (!variable || (variable->space != WG_GLOBAL && variable->space != WG_CONST))
        return cudaErrorSymbolNotFound;
    if (!wg_device_variable(binary->module, variable, region, &error))
        refuse(&error);
    return cudaSuccess;
}

static _Noreturn void refuse_code(const char *kernel, const WgError *error) {
    if (!kernel)
        wg_refuse(NULL, "%s", error->message);
    wg_refuse(NULL, "cannot run `%.200s`: %s", wg_demangle(kernel, &known.arena) ?: kernel, error->message);
}

// `kernel` is the symbol for which it is needed, or NULL.
static cudaError_t load_registered(WgBinary *binary, const char *kernel) {
    if (binary->module)
        return cudaSuccess;
    if (!binary->code)
        return cudaErrorCudartUnloading;
    WgImage image = {.name = binary->name, .holder = wg_object_name(binary->code), .sm = wg_the_model()->sm};
    const struct link_map *holder = wg_object_at(binary->code);
    image.is_frameworks = holder && wg_is_framework_file(holder->l_name);
    if (image.is_frameworks) // the path tells the report whose kernels these are
        image.name = holder->l_name;
    WgError error;
    if (!wg_image_add(&image, binary->code, &error))
        refuse_code(kernel, &error);
    parse(binary, &image);
    wg_image_free(&image);
    for (size_t i = 0; i < binary->managed.count; i++) {
        Symbol *symbol = binary->managed.items[i];
        WgRegion region;
        if (!find_variable(binary, symbol->name, &region)) {
            *symbol->managed_pointer = (void *)region.start;
            enter(&known.symbols, (void *)region.start, symbol);
        }
    }
    return cudaSuccess;
}

WgImage wg_binary_image(const char *holder) {
    return (WgImage){.name = unique_name(holder), .holder = keep_string(holder), .sm = wg_the_model()->sm};
}

WgBinary *wg_binary_from_image(const WgImage *image) {
    WgBinary *binary = wg_handle_create(WG_HANDLE_BINARY, sizeof *binary);
    binary->name = image->name;
    parse(binary, image);
    // nvcc has verified the PTX that a program registers, but this may come from anywhere.
    WgError error;
    if (!wg_assembler_verify(wg_device_module_ptx(binary->module), &error))
        refuse(&error);
    return binary;
}

cudaError_t wg_binary_load(WgBinary **binary, const void *code, const char *holder) {
    if (!binary || !code)
        return cudaErrorInvalidValue;
    WgImage image = wg_binary_image(holder);
    WgError error;
    if (!wg_image_add(&image, code, &error))
        wg_refuse(NULL, "%s", error.message);
    *binary = wg_binary_from_image(&image);
    wg_image_free(&image);
    return cudaSuccess;
}

cudaError_t wg_binary_load_file(WgBinary **binary, const char *path) {
    if (!binary || !path)
        return cudaErrorInvalidValue;
    WgText content = {0};
    WgError error;
    if (!wg_file_read(path, WG_IMAGE_LIMIT, &content, &error)) {
        wg_text_free(&content);
        return wg_because(cudaErrorFileNotFound, "%s", error.message);
    }
    WgImage image = wg_binary_image(basename(path));
    if (!wg_image_add_bytes(&image, wg_text_string(&content), content.count, &error))
        wg_refuse(NULL, "%s", error.message);
    wg_text_free(&content);
    *binary = wg_binary_from_image(&image);
    wg_image_free(&image);
    return cudaSuccess;
}

cudaError_t wg_binary_unload(WgBinary *binary) {
    if (!wg_handle_is(WG_HANDLE_BINARY, binary))
        return cudaErrorInvalidResourceHandle;
    WgError error;
    wg_queue_drain();
    wg_device_flush_output(wg_the_device());
    if (!wg_device_unload(binary->module, &error))
        refuse(&error);
    for (size_t i = 0; i < binary->entries.capacity; i++)
        if (binary->entries.entries[i].key)
            wg_handle_destroy(WG_HANDLE_FUNCTION, binary->entries.entries[i].value);
    wg_map_free(&binary->entries);
    wg_handle_destroy(WG_HANDLE_BINARY, binary);
    return cudaSuccess;
}

// ---- Kernels and variables ----

static WgEntry *entry_for(WgBinary *binary, const char *name) {
    WgEntry *entry = wg_map_get(&binary->entries, name, strlen(name));
    if (entry)
        return entry;
    entry = wg_handle_create(WG_HANDLE_FUNCTION, sizeof *entry);
    *entry = (WgEntry){.binary = binary, .name = keep_string(name)};
    wg_need_memory(wg_map_put(&binary->entries, name, strlen(name), entry));
    return entry;
}

static const WgFunction *kernel_called(const WgBinary *binary, const char *name) {
    const WgFunction *function = wg_module_function(wg_device_module_ptx(binary->module), name);
    return function && function->is_kernel && function->has_body ? function : NULL;
}

cudaError_t wg_binary_entry(WgBinary *binary, const char *symbol, WgEntry **entry) {
    if (!wg_handle_is(WG_HANDLE_BINARY, binary))
        return cudaErrorInvalidResourceHandle;
    if (!symbol)
        return cudaErrorInvalidValue;
    return kernel_called(binary, symbol) ? WG_GIVE(entry, entry_for(binary, symbol))
                                         : cudaErrorSymbolNotFound;
}

cudaError_t wg_binary_variable(WgBinary *binary, const char *symbol, void **address, size_t *size) {
    if (!wg_handle_is(WG_HANDLE_BINARY, binary))
        return cudaErrorInvalidResourceHandle;
    WgRegion region;
    cudaError_t code = symbol ? find_variable(binary, symbol, &region) : cudaErrorInvalidValue;
    if (!code && address)
        *address = (void *)region.start;
    if (!code && size)
        *size = region.size;
    return code;
}

static WgEntry *find_entry(const void *function) {
    return wg_handle_is(WG_HANDLE_FUNCTION, function) ? (WgEntry *)function
                                                      : look_up(&known.entries, function);
}

static cudaError_t open_kernel(WgEntry *entry) {
    cudaError_t code = load_registered(entry->binary, entry->name);
    if (code)
        return code;
    const WgFunction *function = kernel_called(entry->binary, entry->name);
    WgError error;
    if (!function)
        wg_refuse("build every file with PTX, for one architecture: -gencode arch=compute_90,code=compute_90",
                  "the PTX of %s has no kernel `%s`", entry->binary->name, entry->name);
    entry->kernel = wg_device_kernel(entry->binary->module, function, &error);
    if (!entry->kernel)
        refuse(&error);
    return cudaSuccess;
}

cudaError_t wg_find_kernel(const void *function, WgKernel **kernel) {
    WgEntry *entry = find_entry(function);
    if (!entry)
        return wg_because(function ? cudaErrorInvalidResourceHandle : cudaErrorInvalidDeviceFunction,
                          "the function is no kernel");
    return (entry->kernel ? cudaSuccess : open_kernel(entry)) ?: WG_GIVE(kernel, entry->kernel);
}

cudaError_t wg_find_symbol(const void *address, WgRegion *region) {
    const Symbol *symbol = look_up(&known.symbols, address);
    if (!symbol)
        return wg_because(cudaErrorInvalidSymbol, "the symbol is no __device__ or __constant__ variable");
    return load_registered(symbol->binary, NULL)
               ?: find_variable(symbol->binary, symbol->name, region) ? cudaErrorInvalidSymbol
                                                                      : cudaSuccess;
}

// ---- What nvcc's constructors call ----

WG_EXPORT WgBinary *__cudaRegisterFatBinary(const void *wrapper) {
    wg_lock();
    WgBinary *binary =
        keep(&(WgBinary){.name = unique_name(wg_object_name(wrapper)), .code = wrapper}, sizeof *binary);
    wg_unlock();
    return binary;
}

WG_EXPORT void __cudaRegisterFatBinaryEnd(WgBinary *binary) {
    (void)binary;
}

// What was parsed stays usable, since destructors that run later may still launch it.
WG_EXPORT void __cudaUnregisterFatBinary(WgBinary *binary) {
    binary->code = NULL;
}

// A template's stub may be registered by several files; the first that is still loaded has it. These
// functions get more arguments than they declare.
WG_EXPORT void __cudaRegisterFunction(WgBinary *binary, const void *stub, const char *unused,
                                      const char *name) {
    (void)unused;
    wg_lock();
    const WgEntry *earlier = look_up(&known.entries, stub);
    if (!earlier || !earlier->binary->code)
        enter(&known.entries, stub, entry_for(binary, name));
    wg_unlock();
}

WG_EXPORT void __cudaRegisterVar(WgBinary *binary, const void *shadow, const char *unused, const char *name) {
    (void)unused;
    wg_lock();
    enter(&known.symbols, shadow, keep(&(Symbol){binary, keep_string(name), NULL}, sizeof(Symbol)));
    wg_unlock();
}

WG_EXPORT void __cudaRegisterManagedVar(WgBinary *binary, void **pointer, const char *unused,
                                        const char *name) {
    (void)unused;
    wg_lock();
    Symbol *symbol = keep(&(Symbol){binary, keep_string(name), pointer}, sizeof *symbol);
    enter(&known.symbols, (const void *)pointer, symbol);
    wg_need_memory(WG_PUSH(&binary->managed, symbol));
    wg_unlock();
}

// Host code calls this before it first touches a __managed__ variable.
WG_EXPORT char __cudaInitModule(WgBinary *binary) {
    return (char)(WG_QUERY(load_registered(binary, NULL)) == cudaSuccess);
}

WG_EXPORT cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *stub) {
    return cudaGetKernel(kernel, stub);
}

// ---- The runtime's API ----

cudaError_t cudaGetKernel(cudaKernel_t *kernel, const void *stub) {
    return WG_QUERY(find_entry(stub) ? WG_GIVE(kernel, (cudaKernel_t)find_entry(stub))
                                     : cudaErrorInvalidDeviceFunction);
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t *function, const void *stub) {
    return WG_CALL(cudaGetKernel((cudaKernel_t *)function, stub));
}

cudaError_t cudaGetSymbolAddress(void **address, const void *symbol) {
    WgRegion region = {0};
    return WG_CALL(wg_find_symbol(symbol, &region) ?: WG_GIVE(address, (void *)region.start));
}

cudaError_t cudaGetSymbolSize(size_t *size, const void *symbol) {
    WgRegion region = {0};
    return WG_CALL(wg_find_symbol(symbol, &region) ?: WG_GIVE(size, region.size));
}
