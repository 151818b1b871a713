#include "check/program.h"

#include "base/hash.h"
#include "base/text.h"
#include "sim/mask.h"
#include "support/unit.h"

// What a program may use beyond plain accesses and __syncthreads.
enum {
    WARPS = 1,
    NAMED = 2,
    ATOMICS = 4,
    HAND_OFFS = 8,
    COPIES = 16,
    PHASES = 32,
    PROXY = 64,
    CLUSTER = 128
};

typedef struct Generator {
    Program *program;
    uint64_t random;
    unsigned features;
    uint32_t live[MAX_THREADS], live_count;
    uint32_t bytes; // of most accesses
} Generator;

static uint32_t below(Generator *generator, uint32_t limit) {
    return limit ? (uint32_t)(wg_random(&generator->random) % limit) : 0;
}

static bool one_in(Generator *generator, uint32_t chances) {
    return below(generator, chances) == 0;
}

// ---- Threads and addresses ----

static WgMask one_thread(Generator *generator) {
    WgMask mask = {0};
    wg_mask_add(&mask, generator->live[below(generator, generator->live_count)]);
    return mask;
}

static WgMask some_threads(Generator *generator) {
    WgMask mask = one_thread(generator);
    uint32_t style = below(generator, 6), warp = wg_mask_first(&mask) / WG_WARP_SIZE;
    for (uint32_t i = 0; i < generator->live_count; i++) {
        uint32_t thread = generator->live[i];
        if (style < 3 || (style == 3 && thread / WG_WARP_SIZE == warp) ||
            (style == 4 && one_in(generator, 2)))
            wg_mask_add(&mask, thread);
    }
    return mask;
}

// Mostly each thread's own cell or a neighbour's, so that many intervals are free of races.
static void choose_cells(Generator *generator, Operation *operation) {
    uint32_t style = below(generator, 12), count = generator->live_count, turn = below(generator, count);
    uint32_t pitch = WG_MAX(operation->bytes, generator->bytes), half = DATA_BYTES / 2;
    uint32_t start =
        half * below(generator, 2) + operation->bytes * below(generator, pitch / operation->bytes);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t cell = style < 6     ? i
                        : style < 10  ? (i + turn) % count
                        : style == 10 ? turn
                                      : below(generator, count);
        operation->offsets[generator->live[i]] = start + cell * pitch % half;
    }
    if (start < half && one_in(generator, 3))
        operation->round_step = half;
}

static void choose_flag(Generator *generator, Operation *operation) {
    uint32_t address = FIRST_FLAG + 4 * below(generator, FLAGS);
    for (uint32_t thread = 0; thread < MAX_THREADS; thread++)
        operation->offsets[thread] = address;
    operation->bytes = 4;
    operation->round_step = 0;
}

// ---- Operations ----

// When the program is full, the last operation is replaced.
static Operation *add(Generator *generator, Kind kind) {
    Program *program = generator->program;
    program->count += program->count < MAX_OPERATIONS;
    Operation *operation = &program->operations[program->count - 1];
    *operation = (Operation){
        .kind = kind,
        .threads = some_threads(generator),
        .scope = one_in(generator, 4) ? WG_SCOPE_BLOCK : WG_SCOPE_DEVICE,
        .remote = program->block_count > 1 && one_in(generator, 3),
        .patterned = !one_in(generator, 8),
        .values = 1 + below(generator, 3),
    };
    return operation;
}

static Operation *add_for_all(Generator *generator, Kind kind) {
    Operation *operation = add(generator, kind);
    operation->threads = generator->program->live;
    return operation;
}

static Operation *add_access(Generator *generator, WgAccessKind access, uint32_t least_bytes) {
    Operation *operation = add(generator, ACCESS);
    operation->access = access;
    operation->bytes = one_in(generator, 5) ? 1u << below(generator, 5) : generator->bytes;
    operation->bytes = WG_MAX(operation->bytes, least_bytes);
    if (access == WG_ATOMIC) {
        operation->bytes = WG_MIN(operation->bytes, 8);
        operation->order = WG_RELAXED;
        operation->reduces = one_in(generator, 3);
    }
    choose_cells(generator, operation);
    return operation;
}

// As in a sorting network: a load, and a store to the same cells by the threads that the data choose.
static void add_exchange(Generator *generator) {
    Operation load = *add_access(generator, WG_READ, 1), *store = add(generator, ACCESS);
    *store = load;
    store->access = WG_WRITE;
    store->sometimes = true;
    store->patterned = one_in(generator, 2);
}

static void add_strong_access(Generator *generator) {
    Operation *operation = add_access(generator, below(generator, 3), 4);
    if (operation->access != WG_ATOMIC)
        operation->order = one_in(generator, 3) ? WG_RELAXED : WG_VOLATILE;
}

static void add_fence(Generator *generator, const WgMask *threads) {
    static const WgMemoryOrder orders[] = {WG_ACQ_REL, WG_ACQ_REL, WG_ACQ_REL, WG_ACQUIRE, WG_RELEASE};
    Operation *fence = add(generator, FENCE);
    fence->order = orders[below(generator, WG_COUNT(orders))];
    if (!one_in(generator, 6))
        fence->threads = *threads;
}

// One side of a hand-off through a flag: by its own order, or with a fence, or wrongly.
static void add_flag_access(Generator *generator, WgAccessKind access, bool global) {
    WgMask threads = access == WG_READ ? some_threads(generator) : one_thread(generator);
    bool fenced = one_in(generator, 2);
    if (fenced && access != WG_READ)
        add_fence(generator, &threads);
    Operation *operation = add_access(generator, one_in(generator, 3) ? WG_ATOMIC : access, 4);
    choose_flag(generator, operation);
    operation->kind = global ? GLOBAL_ACCESS : ACCESS;
    operation->threads = threads;
    operation->polls = access == WG_READ;
    if (fenced || one_in(generator, 6))
        operation->order = operation->access != WG_ATOMIC && one_in(generator, 2) ? WG_VOLATILE : WG_RELAXED;
    else if (operation->access == WG_ATOMIC && one_in(generator, 2))
        operation->order = WG_ACQ_REL;
    else
        operation->order = access == WG_READ ? WG_ACQUIRE : WG_RELEASE;
    operation->reduces &= operation->order == WG_RELAXED || operation->order == WG_RELEASE;
    if (fenced && access == WG_READ)
        add_fence(generator, &threads);
}

static void add_hand_off(Generator *generator) {
    bool global = one_in(generator, 4);
    if (!one_in(generator, 4))
        add_flag_access(generator, WG_WRITE, global);
    if (!one_in(generator, 4))
        add_flag_access(generator, WG_READ, global);
    if (one_in(generator, 5))
        choose_flag(generator, add_access(generator, below(generator, 2), 4));
}

static void add_group_operations(Generator *generator, WgAsync async) {
    bool even = !one_in(generator, 4);
    for (Kind kind = COMMIT; kind <= WAIT_GROUP; kind++) {
        if (one_in(generator, 4))
            continue;
        Operation *operation = even ? add_for_all(generator, kind) : add(generator, kind);
        operation->async = async;
        operation->number = one_in(generator, 2) ? 0 : below(generator, 3);
    }
}

static void add_copy(Generator *generator) {
    if (!one_in(generator, 3)) {
        Operation *copy = add_access(generator, WG_WRITE, 4);
        copy->async = WG_ASYNC_COPY;
        copy->remote = false;
    }
    add_group_operations(generator, WG_ASYNC_COPY);
}

static void add_phase(Generator *generator) {
    uint32_t number = below(generator, MBARRIERS);
    Operation *arrive =
        add(generator,
            generator->features & COPIES && one_in(generator, 2) ? MBARRIER_COPY_ARRIVE : MBARRIER_ARRIVE);
    arrive->number = number;
    arrive->order = one_in(generator, 5) ? WG_RELAXED : WG_RELEASE;
    generator->program->arrivals[number] = wg_mask_count(&arrive->threads);
    Operation *wait = add(generator, MBARRIER_WAIT);
    wait->number = number;
    wait->order = one_in(generator, 5) ? WG_RELAXED : WG_ACQUIRE;
    wait->remote = false;
}

static void add_async_store(Generator *generator) {
    Operation *store = add_access(generator, one_in(generator, 3) ? WG_ATOMIC : WG_WRITE, 4);
    store->async = WG_ASYNC_MBARRIER;
    store->number = below(generator, MBARRIERS);
    add_phase(generator);
}

// Something that writes an mbarrier's bytes, or only counts on it.
static void add_mbarrier_upkeep(Generator *generator) {
    static const Kind kinds[] = {MBARRIER_INIT, MBARRIER_INVAL, MBARRIER_BYTES, ACCESS};
    Operation *operation = add(generator, kinds[below(generator, WG_COUNT(kinds))]);
    operation->threads = one_thread(generator);
    operation->number = below(generator, MBARRIERS);
    operation->remote &= operation->kind == MBARRIER_BYTES;
    operation->repeats = true;
    operation->access = below(generator, 2);
    operation->bytes = 4;
    uint32_t address = FIRST_MBARRIER + 4 * below(generator, 2 * MBARRIERS);
    for (uint32_t thread = 0; thread < MAX_THREADS; thread++)
        operation->offsets[thread] = address;
    if (operation->kind == MBARRIER_INIT && one_in(generator, 2))
        add(generator, INIT_FENCE);
}

static void add_mbarrier_step(Generator *generator) {
    uint32_t choice = below(generator, 5);
    (choice == 0 ? add_async_store : choice == 1 ? add_mbarrier_upkeep : add_phase)(generator);
}

static void add_range_access(Generator *generator) {
    static const WgAsync asyncs[] = {WG_ASYNC_BULK, WG_ASYNC_MMA, WG_ASYNC_MBARRIER};
    WgAsync async = asyncs[below(generator, generator->features & PHASES ? 3 : 2)];
    if (one_in(generator, 2))
        add(generator, PROXY_FENCE);
    if (one_in(generator, 2))
        add_for_all(generator, SYNCTHREADS);
    Operation *range = add_for_all(generator, RANGE_ACCESS);
    range->async = async;
    range->access = async == WG_ASYNC_MBARRIER ? WG_WRITE : WG_READ;
    range->remote &= async == WG_ASYNC_MBARRIER;
    range->number = below(generator, MBARRIERS);
    range->bytes = 16 << below(generator, 2);
    range->offsets[0] = DATA_BYTES / 2 * below(generator, 2) + 16 * below(generator, 2);
    if (async != WG_ASYNC_MMA)
        range->threads = one_thread(generator);
    if (async == WG_ASYNC_MBARRIER)
        add_phase(generator);
    else
        add_group_operations(generator, async);
}

static void add_named_barrier(Generator *generator) {
    Operation *barrier = add(generator, NAMED_BARRIER);
    barrier->number = 1 + generator->program->count % (WG_BARRIERS - 1);
    barrier->waiters = one_in(generator, 2) ? barrier->threads : some_threads(generator);
    wg_mask_join(&barrier->threads, &barrier->waiters);
}

static void add_cluster_barrier(Generator *generator) {
    add_for_all(generator, CLUSTER_ARRIVE)->order = one_in(generator, 4) ? WG_RELAXED : WG_RELEASE;
    if (one_in(generator, 3))
        add_access(generator, below(generator, 2), 1);
    add_for_all(generator, CLUSTER_WAIT)->order = WG_ACQUIRE;
}

static void add_feature(Generator *generator, unsigned feature) {
    switch (feature) {
    case WARPS: add(generator, SYNCWARP); break;
    case NAMED: add_named_barrier(generator); break;
    case ATOMICS: add_strong_access(generator); break;
    case HAND_OFFS: add_hand_off(generator); break;
    case COPIES: add_copy(generator); break;
    case PHASES: add_mbarrier_step(generator); break;
    case PROXY: add_range_access(generator); break;
    default: add_cluster_barrier(generator);
    }
}

// Single accesses to two cells between meetings of some lanes, so that much depends on who has met whom.
static void add_warp_step(Generator *generator) {
    if (one_in(generator, 2)) {
        Operation *waiting = add(generator, SYNCWARP);
        if (one_in(generator, 2)) {
            WgMask other = one_thread(generator);
            waiting->threads = one_thread(generator);
            wg_mask_join(&waiting->threads, &other);
        }
        return;
    }
    Operation *operation = add_access(generator, below(generator, 2), 1);
    uint32_t address = DATA_BYTES / 2 * below(generator, 2);
    operation->threads = one_thread(generator);
    operation->round_step = 0;
    for (uint32_t thread = 0; thread < MAX_THREADS; thread++)
        operation->offsets[thread] = address;
}

static void add_something(Generator *generator) {
    uint32_t choice = below(generator, 40);
    if (choice == 0) {
        add(generator, EXIT)->threads = one_thread(generator);
    } else if (choice < 8) {
        add_for_all(generator, SYNCTHREADS);
    } else if (choice < 12) {
        add_exchange(generator);
    } else if (choice < 24 || !generator->features) {
        add_access(generator, below(generator, 2), 1);
    } else {
        unsigned feature;
        do
            feature = 1u << below(generator, 8);
        while (!(generator->features & feature));
        add_feature(generator, feature);
    }
}

// ---- PTX ----

static void write_access(WgText *text, const Operation *operation) {
    static const char *const orders[] = {
        "", ".volatile", ".relaxed.gpu", ".acquire.gpu", ".release.gpu", ".acq_rel.gpu"};
    const char *order = orders[operation->order], *space = operation->kind == ACCESS ? "shared" : "global";
    if (operation->async == WG_ASYNC_MBARRIER)
        wg_text_add(text,
                    operation->access == WG_WRITE
                        ? "st.async.shared::cluster.mbarrier::complete_tx::bytes.u32 [%r], 1, [%r]"
                        : "red.async.relaxed.cluster.mbarrier::complete_tx::bytes.add.u32 [%r], 1, [%r]");
    else if (operation->async)
        wg_text_add(text, "cp.async.ca.shared.global [%r], [%rd], 4");
    else if (operation->access == WG_READ)
        wg_text_printf(text, "ld%s.%s.u32 %%r, [%%rd]", order, space);
    else if (operation->access == WG_WRITE)
        wg_text_printf(text, "st%s.%s.u32 [%%rd], 1", order, space);
    else if (operation->reduces)
        wg_text_printf(text, "red%s.%s.add.u32 [%%rd], 1", order, space);
    else
        wg_text_printf(text, "atom%s.%s.add.u32 %%r, [%%rd], 1", order, space);
}

// The instructions tell the check what the kernel can do. Widths and addresses come with the events.
static void write_operation(WgText *text, const Operation *operation) {
    static const char *const fixed[] = {
        [SYNCTHREADS] = "bar.sync 0",
        [NAMED_BARRIER] = "bar.sync %r, %r",
        [SYNCWARP] = "bar.warp.sync %r",
        [FENCE] = "fence.acq_rel.gpu",
        [PROXY_FENCE] = "fence.proxy.async",
        [INIT_FENCE] = "fence.mbarrier_init.release.cluster",
        [CLUSTER_ARRIVE] = "barrier.cluster.arrive",
        [CLUSTER_WAIT] = "barrier.cluster.wait",
        [MBARRIER_INIT] = "mbarrier.init.shared.b64 [%r], %r",
        [MBARRIER_INVAL] = "mbarrier.inval.shared.b64 [%r]",
        [MBARRIER_BYTES] = "mbarrier.expect_tx.shared.b64 [%r], 16",
        [MBARRIER_ARRIVE] = "mbarrier.arrive.shared.b64 _, [%r]",
        [MBARRIER_COPY_ARRIVE] = "cp.async.mbarrier.arrive.noinc.shared.b64 [%r]",
        [MBARRIER_WAIT] = "mbarrier.try_wait.parity.shared.b64 %p, [%r], %r",
        [EXIT] = "@%p exit",
    };
    static const char *const families[] = {
        [WG_ASYNC_COPY] = "cp.async", [WG_ASYNC_BULK] = "cp.async.bulk", [WG_ASYNC_MMA] = "wgmma"};
    static const char *const ranges[] = {
        [WG_ASYNC_BULK] = "cp.async.bulk.global.shared::cta.bulk_group [%rd], [%r], 16",
        [WG_ASYNC_MMA] =
            "wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {%r, %r}, %rd, %rd, %p, 1, 1, 0, 0",
        [WG_ASYNC_MBARRIER] =
            "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%r], [%rd], 16, [%r]",
    };
    const char *aligned = operation->async == WG_ASYNC_MMA ? ".sync.aligned" : "";
    switch (operation->kind) {
    case ACCESS:
    case GLOBAL_ACCESS: write_access(text, operation); break;
    case RANGE_ACCESS: wg_text_add(text, ranges[operation->async]); break;
    case COMMIT: wg_text_printf(text, "%s.commit_group%s", families[operation->async], aligned); break;
    case WAIT_GROUP:
        wg_text_printf(text, "%s.wait_group%s %u", families[operation->async], aligned, operation->number);
        break;
    default: wg_text_add(text, fixed[operation->kind]);
    }
}

static void compile(Program *program) {
    WgText text = {0};
    wg_text_add(&text, ".version 8.7\n.target sm_90a\n.address_size 64\n.file 1 \"generated.cu\"\n"
                       ".visible .entry generated() {\n.reg .b32 %r;\n.reg .b64 %rd;\n.reg .pred %p;\n");
    for (uint32_t i = 0; i < program->count; i++) {
        wg_text_printf(&text, ".loc 1 %u 1\n", i + 1);
        write_operation(&text, &program->operations[i]);
        wg_text_add(&text, ";\n");
    }
    wg_text_add(&text, "ret;\n}\n");
    WgError error;
    program->module = wg_module_parse(
        &(WgPtxSource){.name = "generated.ptx", .text = text.items, .size = text.count}, 1, &error);
    wg_text_free(&text);
    if (!program->module) {
        fail_msg("%s", error.message);
        return;
    }
    for (uint32_t i = 0; i < program->count; i++) {
        program->operations[i].instruction = &program->module->functions[0]->instructions[i];
        assert_int_not_equal(program->operations[i].instruction->opcode->family, WG_FAMILY_REFUSED);
    }
}

// ---- Programs ----

static void choose_threads(Generator *generator, uint32_t choices) {
    Program *program = generator->program;
    program->block_count = generator->features & CLUSTER ? MAX_BLOCKS : 1;
    program->thread_count = WG_WARP_SIZE * (1 + below(generator, MAX_THREADS / WG_WARP_SIZE));
    uint32_t wanted = 2 + below(generator, choices);
    while (wg_mask_count(&program->live) < wanted)
        wg_mask_add(&program->live, below(generator, program->thread_count));
    WG_EACH_THREAD (thread, &program->live)
        generator->live[generator->live_count++] = thread;
}

static void add_mbarriers(Generator *generator) {
    for (uint32_t number = 0; number < MBARRIERS; number++) {
        Operation *init = add(generator, MBARRIER_INIT);
        init->threads = one_thread(generator);
        init->number = number;
        init->remote = false;
    }
    if (one_in(generator, 3))
        add(generator, INIT_FENCE);
    if (generator->features & CLUSTER && !one_in(generator, 3))
        add_cluster_barrier(generator);
    else if (!one_in(generator, 5))
        add_for_all(generator, SYNCTHREADS);
}

void generate_program(Program *program, uint64_t seed) {
    *program = (Program){0};
    Generator generator = {.program = program, .random = seed};
    for (unsigned feature = WARPS; feature <= CLUSTER; feature *= 2)
        generator.features |= one_in(&generator, feature < PHASES ? 3 : 5) ? feature : 0;
    bool only_warps = one_in(&generator, 6);
    if (only_warps)
        generator.features = WARPS;
    generator.bytes = one_in(&generator, 2) ? 4 : 1u << below(&generator, 5);
    program->rounds = 1 + below(&generator, 4);
    choose_threads(&generator, only_warps ? 3 : 7);
    if (generator.features & PHASES)
        add_mbarriers(&generator);
    else if (generator.features & CLUSTER && one_in(&generator, 2))
        add_cluster_barrier(&generator);
    for (uint32_t length = program->count + 3 + below(&generator, 14); program->count < length;)
        (only_warps ? add_warp_step : add_something)(&generator);
    compile(program);
}

static void add_loop_part(Generator *generator, Rounds rounds, uint32_t length) {
    Program *program = generator->program;
    uint32_t first = program->count;
    while (program->count < first + length) {
        if (one_in(generator, 8))
            add_fence(generator, &program->live);
        else
            add_warp_step(generator);
    }
    for (uint32_t i = first; i < program->count; i++) {
        Operation *operation = &program->operations[i];
        operation->rounds = rounds;
        operation->patterned = true;
        operation->sometimes = false;
        operation->values = UINT8_MAX;
        if (operation->kind == SYNCTHREADS)
            operation->kind = SYNCWARP;
    }
}

void generate_long_loop(Program *program, uint64_t seed) {
    *program = (Program){0};
    Generator generator = {.program = program, .random = seed, .features = WARPS, .bytes = 4};
    program->rounds = one_in(&generator, 4) ? 60 : 12 + below(&generator, 8);
    choose_threads(&generator, 3);
    add_loop_part(&generator, FIRST_ROUND, below(&generator, 3));
    add_loop_part(&generator, EVERY_ROUND, 2 + below(&generator, 5));
    add_loop_part(&generator, LAST_ROUND, below(&generator, 4));
    compile(program);
}
