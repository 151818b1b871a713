// Seeded programs of streams, events, waits, dependent launches and graphs. The clocks and the pending
// accesses must find the conflicts that brute force does: edges straight from CUDA's manual, their transitive
// closure, and a comparison of every pair of accesses, byte by byte. WARPGRIND_STREAM_PROGRAMS sets how many.
#include "base/hash.h"
#include "host/device/pending.h"
#include "host/device/range.h"
#include "support/unit.h"

#include <stdlib.h>

enum { STREAMS = 5, EVENTS = 3, CALLS = 3, OPERANDS = 2, ALLOCATIONS = 2, MOST_NODES = 5 };
enum { MOST_OPERATIONS = 64, SPACING = 4096 };

typedef uint64_t Set; // of operations, of an allocation's bytes, or of sites

typedef struct Access {
    unsigned allocation, site;
    bool writes;
    Set bytes;
} Access;

typedef struct Operation {
    int stream; // -1 for the node of a graph
    bool is_kernel;
    Set before_start, before_wait;
    Access accesses[OPERANDS];
    unsigned access_count;
} Operation;

typedef struct Program {
    uint64_t seed, random;
    // The product's side.
    WgStreamsOrder order;
    WgStreamOrder streams[STREAMS];
    WgStamps events[EVENTS];
    WgPending pending;
    // The oracle's.
    Operation operations[MOST_OPERATIONS];
    unsigned count;
    Set last_of_stream[STREAMS], recorded[EVENTS], waited_for;
} Program;

static const WgStreamKind kinds[STREAMS] = {WG_STREAM_LEGACY, WG_STREAM_BLOCKING, WG_STREAM_BLOCKING,
                                            WG_STREAM_NON_BLOCKING, WG_STREAM_NON_BLOCKING};
static const char calls[CALLS], operands[OPERANDS];
static struct { uint64_t racing, quiet, uncertain; } seen;

static unsigned pick(Program *program, unsigned choices) {
    return wg_random(&program->random) % choices;
}

static Set only(unsigned member) {
    return (Set)1 << member % (8 * sizeof(Set));
}

// ---- The oracle ----

static Set closure(const Program *program, Set set) {
    for (unsigned i = program->count; i--;)
        if (set & only(i))
            set |= program->operations[i].before_wait;
    return set;
}

static Set implicit_edges(const Program *program, int stream) {
    Set edges = program->waited_for;
    for (unsigned i = 0; i < program->count; i++) {
        int other = program->operations[i].stream;
        if (other >= 0 && kinds[other] != kinds[stream] && kinds[other] != WG_STREAM_NON_BLOCKING &&
            kinds[stream] != WG_STREAM_NON_BLOCKING)
            edges |= only(i);
    }
    return edges;
}

// `previous` is the one operation that a dependent launch may overlap, if it is a kernel.
static Operation *add_to_oracle(Program *program, int stream, WgOperationRole role, Set previous, Set edges) {
    Operation operation = {stream, role != WG_OTHER_OPERATION,
                           .before_wait = closure(program, previous | edges)};
    operation.before_start = operation.before_wait;
    const Operation *primary = previous ? &program->operations[__builtin_ctzll(previous)] : NULL;
    if (role == WG_DEPENDENT_LAUNCH && primary && primary->is_kernel)
        operation.before_start = closure(program, primary->before_wait | edges);
    program->operations[program->count] = operation;
    return &program->operations[program->count++];
}

static Set conflicting_sites(const Program *program, const Access *access, Set before) {
    Set sites = 0;
    for (unsigned i = 0; i + 1 < program->count; i++) {
        const Operation *earlier = &program->operations[i];
        for (const Access *other = earlier->accesses; other < earlier->accesses + earlier->access_count;
             other++)
            if (!(before & only(i)) && other->allocation == access->allocation &&
                other->bytes & access->bytes && (other->writes || access->writes))
                sites |= only(other->site);
    }
    return sites;
}

// ---- Accesses ----

static unsigned site_number(const void *call, const WgAccessSite *site) {
    return (((const char *)call - calls) * OPERANDS + (site->operand - operands)) * 2 +
           (site->kind != WG_READ);
}

// Its start leaves room for strides of either sign.
static WgStridedRange random_range(Program *program, uint64_t allocation, Set *bytes) {
    unsigned start = 16 + pick(program, 28);
    WgStridedRange range = {
        .rank = pick(program, 3), .address = allocation + start, .bytes = pick(program, 5)};
    range.counts[0] = range.counts[1] = 1;
    for (uint32_t d = 0; d < range.rank; d++) {
        range.counts[d] = 1 + pick(program, 3);
        range.strides[d] = (int)pick(program, 9) - 4;
    }
    for (int64_t i = 0; i < (int64_t)range.counts[0]; i++)
        for (int64_t j = 0; j < (int64_t)range.counts[1]; j++)
            *bytes |= (only(range.bytes) - 1) << (start + i * range.strides[0] + j * range.strides[1]);
    return range;
}

typedef struct Found {
    Set certain, possible;
} Found;

static void note(void *context, const WgPendingAccess *earlier, WgByteRun shared) {
    Found *found = context;
    assert_false(wg_byte_run_is_empty(shared));
    *(earlier->certain ? &found->certain : &found->possible) |=
        only(site_number(earlier->tag.call, &earlier->site));
}

static void compare(const Program *program, Set expected, Found found) {
    bool merges = program->pending.layer_limit;
    if (found.certain & ~expected || expected & ~(found.certain | found.possible) ||
        (found.possible && !merges))
        fail_msg("program %llu, operation %u", (unsigned long long)program->seed, program->count - 1);
    seen.racing += expected != 0;
    seen.quiet += !expected;
    seen.uncertain += found.possible != 0;
}

static void make_accesses(Program *program, Operation *operation, const WgOperationOrder *order) {
    WgOperationTag tag = {.call = &calls[pick(program, CALLS)]};
    WgOperationAccess accesses[OPERANDS];
    for (unsigned i = 0; i < OPERANDS; i++) {
        Access *plain = &operation->accesses[operation->access_count++];
        *plain = (Access){.allocation = pick(program, ALLOCATIONS), .writes = pick(program, 2)};
        accesses[i] = (WgOperationAccess){.allocation = (uint64_t)(plain->allocation + 1) * SPACING,
                                          .site = {.operand = &operands[i],
                                                   .kind = plain->writes ? WG_WRITE : WG_READ,
                                                   .before_wait = pick(program, 2)}};
        plain->site = site_number(tag.call, &accesses[i].site);
        WgStridedRange range = random_range(program, accesses[i].allocation, &plain->bytes);
        assert_true(wg_range_add_to(&range, &accesses[i].bytes));
        wg_byte_set_sort(&accesses[i].bytes);
        Found found = {0};
        wg_pending_conflicts(&program->pending, order, &accesses[i], note, &found);
        Set before = accesses[i].site.before_wait ? operation->before_start : operation->before_wait;
        compare(program, conflicting_sites(program, plain, before), found);
    }
    for (unsigned i = 0; i < OPERANDS; i++) {
        assert_true(wg_pending_add(&program->pending, order->stamp, &tag, &accesses[i]));
        wg_byte_set_free(&accesses[i].bytes);
    }
}

// ---- Steps of a program, on both sides ----

static void host_waited(Program *program, const WgStamps *stamps, Set operations) {
    assert_true(!stamps || wg_order_host_waited(&program->order, stamps));
    wg_pending_retire(&program->pending, &program->order.host, NULL);
    program->waited_for |= closure(program, operations);
}

static void submit(Program *program, int stream, WgOperationRole role, bool touches, Set edges,
                   WgHostWait wait) {
    WgOperationOrder order;
    assert_true(wg_order_append(&program->order, &program->streams[stream], role, &order));
    Set own = only(program->count);
    Operation *operation = add_to_oracle(program, stream, role, program->last_of_stream[stream],
                                         edges | implicit_edges(program, stream));
    program->last_of_stream[stream] = own;
    if (touches)
        make_accesses(program, operation, &order);
    assert_true(wg_order_call_returned(&program->order, &order, wait));
    host_waited(program, NULL,
                wait == WG_WAITS_FOR_ALL            ? own
                : wait == WG_WAITS_FOR_EARLIER_WORK ? operation->before_wait
                                                    : 0);
    wg_operation_order_free(&order);
}

static void submit_marker(Program *program, int stream, Set edges) {
    submit(program, stream, WG_OTHER_OPERATION, false, edges, WG_WAITS_FOR_NOTHING);
}

static void launch_graph(Program *program, int stream) {
    WgStreamOrder *outer = &program->streams[stream], places[MOST_NODES];
    unsigned count = 1 + pick(program, MOST_NODES);
    submit_marker(program, stream, 0);
    unsigned first = program->count;
    for (unsigned i = 0; i < count; i++) {
        Set edges = pick(program, 1 << i);
        bool is_single = __builtin_popcountll(edges) == 1;
        places[i] = (WgStreamOrder){.id = outer->id, .kind = WG_STREAM_NON_BLOCKING};
        assert_true(wg_order_edge(outer, &places[i], false));
        for (unsigned from = 0; from < i; from++)
            assert_true(!(edges & only(from)) || wg_order_edge(&places[from], &places[i], is_single));
        WgOperationRole role = pick(program, 3);
        WgOperationOrder order;
        assert_true(wg_order_append(&program->order, &places[i], role, &order));
        Set others = only(first - 1) | (is_single ? 0 : edges << first);
        make_accesses(program, add_to_oracle(program, -1, role, is_single ? edges << first : 0, others),
                      &order);
        wg_operation_order_free(&order);
    }
    for (unsigned i = 0; i < count; i++) {
        assert_true(wg_order_edge(&places[i], outer, false));
        wg_stream_order_free(&places[i]);
    }
    submit_marker(program, stream, (only(count) - 1) << first);
}

static void synchronize(Program *program, int stream) {
    WgStamps stamps = {0};
    assert_true(wg_order_of_stream(&program->order, &program->streams[stream], &stamps));
    host_waited(program, &stamps,
                program->last_of_stream[stream] |
                    (kinds[stream] == WG_STREAM_LEGACY ? implicit_edges(program, stream) : 0));
    wg_stamps_free(&stamps);
}

static void step(Program *program, unsigned streams) {
    int stream = (int)(pick(program, streams) + program->seed) % STREAMS;
    unsigned event = pick(program, EVENTS), choice = pick(program, 32);
    if (choice < 17) {
        submit(program, stream, pick(program, 3), true, 0, WG_WAITS_FOR_NOTHING);
    } else if (choice < 21) {
        submit_marker(program, stream, 0);
        program->events[event].count = 0;
        assert_true(wg_stamps_join(&program->events[event], &program->streams[stream].all));
        program->recorded[event] = program->last_of_stream[stream];
    } else if (choice < 26) {
        assert_true(wg_order_wait(&program->streams[stream], &program->events[event]));
        submit_marker(program, stream, program->recorded[event]);
    } else if (choice < 28) {
        launch_graph(program, stream);
    } else if (choice == 28) {
        submit(program, stream, WG_OTHER_OPERATION, true, 0, pick(program, 3));
    } else if (choice == 29) {
        synchronize(program, stream);
    } else if (choice == 30) {
        host_waited(program, &program->events[event], program->recorded[event]);
    } else if (!pick(program, 4)) {
        host_waited(program, &program->order.all, only(program->count) - 1);
        assert_int_equal(program->pending.allocations.count + program->pending.run_count, 0);
    }
}

static void run_program(uint64_t seed, size_t layer_limit) {
    Program program = {.seed = seed, .random = seed, .pending.layer_limit = layer_limit};
    for (unsigned i = 0; i < STREAMS; i++)
        program.streams[i] = (WgStreamOrder){.id = i + 1, .kind = kinds[i]};
    unsigned streams = 2 + pick(&program, STREAMS - 1),
             length = 8 + pick(&program, MOST_OPERATIONS - MOST_NODES - 10);
    while (program.count < length)
        step(&program, streams);
    for (unsigned i = 0; i < STREAMS; i++)
        wg_stream_order_free(&program.streams[i]);
    for (unsigned i = 0; i < EVENTS; i++)
        wg_stamps_free(&program.events[i]);
    wg_streams_order_free(&program.order);
    wg_pending_free(&program.pending);
}

static void run_programs(size_t layer_limit) {
    const char *asked = getenv("WARPGRIND_STREAM_PROGRAMS");
    uint64_t count = asked ? strtoull(asked, NULL, 10) : 10000;
    seen.racing = seen.quiet = seen.uncertain = 0;
    for (uint64_t seed = 0; seed < count; seed++)
        run_program(seed, layer_limit);
    assert_true(seen.racing > count && seen.quiet > count);
}

static void conflicts_are_those_of_brute_force(void **state) {
    (void)state;
    run_programs(0);
}

static void merged_layers_invent_nothing_and_hide_nothing(void **state) {
    (void)state;
    run_programs(1);
    assert_true(seen.uncertain);
}

static void memory_does_not_grow_with_the_operations(void **state) {
    (void)state;
    WgPending pending = {0};
    WgOperationTag tag = {.call = calls};
    for (uint64_t number = 1; number <= 20000; number++) {
        WgByteRun same = {SPACING, SPACING + 64}, next = {SPACING + 4 * number, SPACING + 4 * number + 4};
        WgOperationAccess read = {SPACING, {.kind = WG_READ}, {&same, 1, 1}};
        WgOperationAccess write = {SPACING, {.kind = WG_WRITE}, {&next, 1, 1}};
        assert_true(wg_pending_add(&pending, (WgStamp){0, number}, &tag, &read) &&
                    wg_pending_add(&pending, (WgStamp){0, number}, &tag, &write));
    }
    assert_true(pending.run_count <= 129);
    wg_pending_free(&pending);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(conflicts_are_those_of_brute_force),
        cmocka_unit_test(merged_layers_invent_nothing_and_hide_nothing),
        cmocka_unit_test(memory_does_not_grow_with_the_operations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
