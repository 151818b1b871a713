#include "check/global/program.h"

#include "base/bits.h"
#include "base/hash.h"

typedef struct Generator {
    Program program;
    uint64_t random;
    unsigned labels, stores;
    unsigned narrowest; // of its accesses, in bytes
    bool is_sparse;     // most accesses are by single threads, so that many programs have few races
} Generator;

// Who runs an operation; a negative number stands for all.
typedef struct Actors {
    int block, thread;
    uint32_t below; // only threads under this index
} Actors;

#define EMIT(generator, ...) wg_text_printf(&(generator)->program.ptx, __VA_ARGS__)

static uint32_t below(Generator *generator, uint32_t limit) {
    return (uint32_t)(wg_random(&generator->random) % limit);
}

static bool one_in(Generator *generator, uint32_t count) {
    return !below(generator, count);
}

static const char *some_scope(Generator *generator) {
    return one_in(generator, 5) ? "cta" : one_in(generator, 5) ? "cluster" : "gpu";
}

static Actors one_thread(Generator *generator) {
    uint32_t threads = generator->program.threads, likely[] = {0, 0, 1, threads - 1};
    return (Actors){(int)below(generator, generator->program.blocks),
                    (int)(likely[below(generator, 4)] % threads), threads};
}

static Actors some_threads(Generator *generator) {
    Actors actors = one_thread(generator);
    if (generator->is_sparse && !one_in(generator, 6))
        return actors;
    actors.block = one_in(generator, 2) ? -1 : actors.block;
    actors.thread = one_in(generator, 2) ? -1 : actors.thread;
    actors.below =
        actors.thread < 0 && one_in(generator, 2) ? 1 + below(generator, actors.below) : actors.below;
    return actors;
}

static Actors whole_block(Generator *generator, Actors one) {
    return (Actors){one.block, -1, generator->program.threads};
}

// Sets %p0.
static void choose(Generator *generator, Actors actors) {
    EMIT(generator, "setp.lt.u32 %%p0, %%thread, %u;", actors.below);
    if (actors.block >= 0)
        EMIT(generator, " setp.eq.and.u32 %%p0, %%block, %d, %%p0;", actors.block);
    if (actors.thread >= 0)
        EMIT(generator, " setp.eq.and.u32 %%p0, %%thread, %d, %%p0;", actors.thread);
    EMIT(generator, "\n");
}

// ---- Data ----

// Sets %d0 to the address of an element of that size.
static void aim(Generator *generator, uint32_t bytes, uint32_t area) {
    static const char *const indices[] = {
        "mov.u32 %r0, 0;",         "mov.u32 %r0, %thread;",
        "mov.u32 %r0, %index;",    "mov.u32 %r0, %index;",
        "mov.u32 %r0, %block;",    "xor.b32 %r0, %index, 1;",
        "shr.u32 %r0, %index, 1;", "mul.lo.u32 %r0, %index, %index; rem.u32 %r0, %r0, 13;",
    };
    uint32_t index = generator->is_sparse && !one_in(generator, 4) ? 0 : below(generator, WG_COUNT(indices));
    EMIT(generator,
         "%s add.u32 %%r0, %%r0, %%step; and.b32 %%r0, %%r0, %u; mad.wide.u32 %%d0, %%r0, %u, %%memory; "
         "add.u64 %%d0, %%d0, %u;\n",
         indices[index], 1024 / bytes - 1, bytes, area);
}

static uint32_t some_area(Generator *generator) {
    return (one_in(generator, 4) ? FAR_DATA : 0) + 16 * below(generator, 3);
}

static void access_plainly(Generator *generator, Actors actors, uint32_t area, bool stores) {
    uint32_t bytes = one_in(generator, 4) ? generator->narrowest : one_in(generator, 6) ? 8 : 4;
    const char *type = bytes == 8 ? "v2.u32" : bytes == 4 ? "u32" : bytes == 2 ? "u16" : "u8";
    const char *registers = bytes == 8 ? "{%r1, %r2}" : "%r1";
    choose(generator, actors);
    aim(generator, bytes, area);
    if (!stores) {
        EMIT(generator, "@%%p0 ld.global.%s %s, [%%d0];\n", type, registers);
        return;
    }
    EMIT(generator, "mad.lo.u32 %%r1, %%index, %u, %u; mov.u32 %%r2, %%r1;\n", one_in(generator, 3),
         1 + below(generator, 2));
    EMIT(generator, "@%%p0 st.global.%s [%%d0], %s;\n", type, registers);
}

static void access_data(Generator *generator, Actors actors, uint32_t area) {
    uint32_t kind = below(generator, 10);
    if (kind < 8) {
        access_plainly(generator, actors, area, kind < 4);
        return;
    }
    choose(generator, actors);
    aim(generator, 4, area);
    if (kind == 8)
        EMIT(generator, "@%%p0 red.%s.global.add.u32 [%%d0], 1;\n", some_scope(generator));
    else if (one_in(generator, 2))
        EMIT(generator, "@%%p0 ld.relaxed.%s.global.u32 %%unread, [%%d0];\n", some_scope(generator));
    else
        EMIT(generator, "@%%p0 st.volatile.global.u32 [%%d0], %%index;\n");
}

static void copy_in_bulk(Generator *generator) {
    Actors one = one_thread(generator);
    choose(generator, one);
    EMIT(generator, "@%%p0 cp.async.bulk.global.shared::cta.bulk_group [%%memory + %u], [tile], 16;\n",
         some_area(generator));
    if (!one_in(generator, 4))
        EMIT(generator, "@%%p0 cp.async.bulk.commit_group;\n@%%p0 cp.async.bulk.wait_group%s 0;\n",
             one_in(generator, 4) ? ".read" : "");
    access_data(generator, one, some_area(generator));
}

// ---- Synchronisation ----

static void fence(Generator *generator, Actors actors) {
    static const char *const orders[] = {"acq_rel", "acq_rel", "sc", "sc", "acquire", "release"};
    choose(generator, actors);
    EMIT(generator, "@%%p0 fence.%s.%s;\n", orders[below(generator, WG_COUNT(orders))],
         some_scope(generator));
}

static void barrier(Generator *generator) {
    uint32_t kind = below(generator, 6), threads = generator->program.threads;
    if (kind == 0 && threads <= 32)
        EMIT(generator, "bar.warp.sync %u;\n", (uint32_t)wg_low_bits(threads));
    else if (kind == 1 && generator->program.cluster)
        EMIT(generator, "barrier.cluster.arrive;\nbarrier.cluster.wait;\n");
    else if (kind == 2 && threads % 32 == 0)
        EMIT(generator, "bar.sync 1, %u;\n", threads);
    else
        EMIT(generator, "bar.sync 0;\n");
}

static const char *flag_operand(uint32_t flag) {
    static const char *const operands[] = {"[%flags]", "[%flags + 4]", "[%flags + 8]", "[%shared_flag]"};
    return operands[flag];
}

// Every write gives the flag a new value that is not 0.
static void set_flag(Generator *generator, Actors actors, uint32_t flag) {
    const char *order = one_in(generator, 3) ? "release" : "relaxed", *scope = some_scope(generator);
    choose(generator, actors);
    EMIT(generator, "mad.lo.u32 %%r1, %%step, 256, %%index; mad.lo.u32 %%r1, %%r1, 4096, %u;\n",
         ++generator->stores << 24);
    if (one_in(generator, 3))
        EMIT(generator, "@%%p0 st.%s.%s.u32 %s, %%r1;\n", order, scope, flag_operand(flag));
    else
        EMIT(generator, "@%%p0 red.%s.%s.add.u32 %s, 1;\n", order, scope, flag_operand(flag));
}

static void read_flag(Generator *generator, Actors actors, uint32_t flag, bool waits) {
    const char *order = one_in(generator, 3) ? "acquire" : "relaxed", *scope = some_scope(generator);
    unsigned label = generator->labels++;
    generator->program.observes = true;
    generator->program.waits |= waits;
    choose(generator, actors);
    EMIT(generator, "mov.u32 %%r1, 1;\nL%u:\n", label);
    if (waits || one_in(generator, 2))
        EMIT(generator, "@%%p0 ld.%s.%s.u32 %%r1, %s;\n", order, scope, flag_operand(flag));
    else
        EMIT(generator, "@%%p0 atom.%s.%s.add.u32 %%r1, %s, 1;\n", one_in(generator, 5) ? "acq_rel" : order,
             scope, flag_operand(flag));
    EMIT(generator, "add.u32 %%sum, %%sum, %%r1;\n");
    if (waits)
        EMIT(generator, "setp.eq.u32 %%p1, %%r1, 0; @%%p1 bra L%u;\n", label);
}

// Data, fence, flag; flag, fence, data. Each part may be missing, or be done by other threads of the block.
static void hand_off(Generator *generator) {
    Actors giver = one_thread(generator), taker = one_thread(generator);
    uint32_t flag = below(generator, FLAGS + 1), area = some_area(generator);
    for (int side = 0; side < 2; side++) {
        Actors one = side ? taker : giver, others = one_in(generator, 3) ? whole_block(generator, one) : one;
        if (side)
            read_flag(generator, one, flag, flag < FLAGS && one_in(generator, 2));
        else
            access_data(generator, others, area);
        if (one_in(generator, 3))
            barrier(generator);
        if (!one_in(generator, 6))
            fence(generator, one_in(generator, 2) ? one : others);
        if (one_in(generator, 3))
            barrier(generator);
        if (side)
            access_data(generator, others, area);
        else
            set_flag(generator, one, flag);
    }
}

static void add_operation(Generator *generator, bool has_flags) {
    uint32_t kind = below(generator, has_flags ? 14 : 7);
    if (kind < 4) {
        access_data(generator, some_threads(generator), some_area(generator));
    } else if (kind < 6) {
        barrier(generator);
    } else if (kind == 6) {
        copy_in_bulk(generator);
    } else if (kind < 10) {
        hand_off(generator);
    } else if (kind == 10) {
        fence(generator, some_threads(generator));
    } else if (kind == 11) {
        set_flag(generator, some_threads(generator), below(generator, FLAGS));
    } else {
        Actors actors = some_threads(generator);
        uint32_t flag = below(generator, FLAGS);
        read_flag(generator, actors, flag, false);
        if (kind == 13)
            EMIT(generator, "@%%p0 ld.global.u32 %%r1, %s;\n", flag_operand(flag));
    }
}

Program generate_program(uint64_t seed) {
    static const uint32_t sizes[] = {1, 2, 3, 5, 32, 34};
    Generator generator = {.random = seed};
    Program *program = &generator.program;
    program->cluster = one_in(&generator, 4) ? 2 : 0;
    program->blocks = program->cluster ? 2 + 2 * below(&generator, 2) : 1 + below(&generator, 4);
    program->threads = sizes[below(&generator, WG_COUNT(sizes))];
    generator.narrowest = 1u << below(&generator, 3);
    generator.is_sparse = !one_in(&generator, 3);
    EMIT(&generator,
         ".version 8.6\n.target sm_90\n.address_size 64\n.visible .entry k(.param .u64 start) {\n"
         ".shared .align 16 .b8 tile[32];\n"
         ".reg .b32 %%r<3>, %%thread, %%block, %%index, %%step, %%sum, %%unread;\n"
         ".reg .b64 %%d0, %%memory, %%flags, %%shared_flag; .reg .pred %%p<2>;\n"
         "mov.u32 %%thread, %%tid.x; mov.u32 %%block, %%ctaid.x; mad.lo.u32 %%index, %%block, %u, %%thread;\n"
         "ld.param.u64 %%memory, [start]; add.u64 %%flags, %%memory, %u; mov.u32 %%sum, 0; mov.u32 %%step, "
         "0;\n"
         "cvta.shared.u64 %%shared_flag, tile; add.u64 %%shared_flag, %%shared_flag, 16;\nagain:\n",
         program->threads, FIRST_FLAG);
    bool has_flags = !one_in(&generator, 3);
    for (uint32_t count = 1 + below(&generator, 6); count; count--)
        add_operation(&generator, has_flags);
    uint32_t rounds = one_in(&generator, 3) ? 2 + below(&generator, 2) : 1,
             step = 1 + below(&generator, 2) * 7;
    EMIT(&generator, "add.u32 %%step, %%step, %u; setp.lt.u32 %%p1, %%step, %u; @%%p1 bra again;\n", step,
         step * rounds);
    // The oracle takes it that whatever was read may have decided any later access.
    EMIT(&generator, "{ .local .u32 kept; st.local.u32 [kept], %%sum; }\nret;\n}\n");
    return generator.program;
}
