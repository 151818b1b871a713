#include "rig.h"

#include "base/clock.h"
#include "base/hash.h"
#include "support/observer.h"
#include "support/unit.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

static _Alignas(256) Run result;
static WgPlacement placement;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void add(uint64_t *total, uint64_t amount) {
    pthread_mutex_lock(&lock);
    *total += amount;
    pthread_mutex_unlock(&lock);
}

static void follow(const WgInstruction *instruction, uint64_t detail) {
    pthread_mutex_lock(&lock);
    result.sequence = wg_hash_mix(result.sequence + (instruction ? instruction->id : 0), detail);
    pthread_mutex_unlock(&lock);
}

static void on_access(WgObserver *self, const WgAccess *access) {
    (void)self;
    WG_EACH_BIT (warp, access->mask->warps) {
        uint64_t hash = wg_hash_mix(access->instruction->id << 5 | warp, access->mask->lanes[warp]);
        WG_EACH_BIT (lane, access->mask->lanes[warp]) {
            uint32_t thread = warp * WG_WARP_SIZE + lane, address = access->base + access->offsets[thread];
            uint16_t variable = access->variables ? access->variables[thread] : access->variable;
            hash = wg_hash_mix(hash, (uint64_t)variable << 32 | address);
            assert_in_range(address, access->lowest, access->highest);
            if (variable != WG_NO_VARIABLE && address - placement.variables[variable].offset >=
                                                  placement.variables[variable].variable->size)
                add(&result.outside_variable, 1);
        }
        add(&result.trace, hash);
        follow(access->instruction, hash + access->window + access->bytes);
        add(&result.requests, 1);
    }
}

static void on_undefined(WgObserver *self, const WgUndefinedUse *use) {
    (void)self;
    add(&result.undefined, use->count);
    follow(use->instruction, use->count);
    add(&result.trace, use->count * wg_hash_mix(use->instruction->id, use->load->id));
}

static bool knows_unwritten(WgObserver *self, const WgInstruction *load, WgSpace space, uint32_t address) {
    (void)self, (void)load, (void)space, (void)address;
    return false;
}

static void on_fault(WgObserver *self, const WgFault *fault) {
    (void)self;
    add(&result.faults, fault->count);
    follow(fault->instruction, fault->count);
}

static void on_stall(WgObserver *self, const WgStall *stall) {
    (void)self, (void)stall;
    add(&result.stalls, 1);
}

static void on_start(WgObserver *self, const WgClusterStart *start) {
    (void)self, (void)start;
}

static void on_sync(WgObserver *self, const WgSync *sync) {
    (void)self;
    follow(sync->instruction, sync->kind);
}

static void on_finish(WgObserver *self) {
    (void)self;
}

static WgObserver observer = {.landed = on_finish,
                              .start = on_start,
                              .access = on_access,
                              .loads = hear_each_load,
                              .sync = on_sync,
                              .fault = on_fault,
                              .undefined_use = on_undefined,
                              .knows_unwritten = knows_unwritten,
                              .stall = on_stall,
                              .finish = on_finish};

static WgObserver *open_observer(void *context) {
    (void)context;
    return &observer;
}

static bool find_region(void *context, uint64_t address, WgRegion *region) {
    (void)context, (void)address;
    *region =
        (WgRegion){.start = (uintptr_t)result.out, .size = sizeof result.out, .bytes = (uint8_t *)result.out};
    return true;
}

static void print(void *context, bool to_stderr, const char *text, size_t size) {
    (void)context, (void)to_stderr;
    size_t used = strlen(result.printed);
    snprintf(result.printed + used, sizeof result.printed - used, "%.*s", (int)size, text);
}

static WgModule *parse(const Setup *setup) {
    WgText text = {0};
    wg_text_printf(
        &text,
        ".version 8.0\n.target sm_90\n.address_size 64\n%s\n.visible .entry k(.param .u64 out) {\n"
        ".reg .b32 %%r<64>; .reg .b64 %%d<16>; .reg .pred %%p<16>;\n"
        "mov.u32 %%r0, %%tid.x; mov.u32 %%r2, %%tid.y; mov.u32 %%r3, %%ntid.x; mov.u32 %%r4, %%ntid.y;\n"
        "mad.lo.u32 %%r0, %%r2, %%r3, %%r0; mul.lo.u32 %%r3, %%r3, %%r4; mov.u32 %%r1, %%ctaid.x;\n"
        "mad.lo.u32 %%r2, %%r1, %%r3, %%r0; ld.param.u64 %%d0, [out]; mad.wide.u32 %%d1, %%r2, 4, %%d0;\n"
        "%s\nret;\n}\n",
        setup->functions ? setup->functions : "", setup->body);
    WgError error;
    WgModule *module = wg_module_parse(
        &(WgPtxSource){.name = "test.ptx", .text = text.items, .size = text.count}, 1, &error);
    if (!module)
        fail_msg("%s", error.message);
    wg_text_free(&text);
    return module;
}

const Run *run(Setup setup) {
    memset(&result, 0, sizeof result);
    observer.hears = 1 << WG_SHARED_LANES | (setup.hears_global ? WG_HEAR_GLOBAL : 0);
    WgModule *module = parse(&setup);
    const WgFunction *kernel = wg_module_function(module, "k");
    const WgHost host = {.find_region = find_region, .print = print};
    WgArena arena = {0};
    WgError error;
    assert_true(wg_place_shared(module, kernel, 90, &arena, &placement, &error));
    WgProgram *program =
        wg_program_decode(module, kernel, &placement, &host, WG_FAST_ALL & ~setup.plain, &error);
    if (!program)
        fail_msg("%s", error.message);
    uint32_t *out = result.out;
    WgLaunch launch = {
        .program = program,
        .grid = {WG_MAX(setup.blocks, 1), 1, 1},
        .block = {setup.block.x, WG_MAX(setup.block.y, 1), 1},
        .cluster = setup.cluster ? (WgDim3){setup.cluster, 1, 1} : (WgDim3){0},
        .parameters = &out,
        .multiprocessors = 2,
        .cooperative = setup.cooperative,
        .threads = WG_MAX(setup.threads, 1),
        .deadline = setup.seconds ? wg_seconds() + setup.seconds : 0,
        .open_observer = open_observer,
        .track_undefined = true,
    };
    WgLaunchResult ended;
    if (!wg_launch(&launch, &ended, &error))
        fail_msg("%s", error.message);
    result.outcome = ended.outcome;
    wg_program_free(program);
    wg_arena_free(&arena);
    wg_module_free(module);
    return &result;
}
