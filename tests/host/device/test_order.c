// The order between operations. Expected answers are from the CUDA programming guide ("Streams",
// "Programmatic Dependent Launch") and the runtime's manual ("API synchronization behavior", "Stream
// synchronization behavior").
#include "host/device/order.h"
#include "support/unit.h"

enum { LEGACY, BLOCKING, OTHER, APART, STREAMS, MOST_OPERATIONS = 1024 };

static WgStreamsOrder order;
static WgStreamOrder streams[STREAMS];
static WgOperationOrder operations[MOST_OPERATIONS];
static size_t count;

typedef const WgOperationOrder *Operation;

static int start(void **state) {
    (void)state;
    static const WgStreamKind kinds[] = {WG_STREAM_LEGACY, WG_STREAM_BLOCKING, WG_STREAM_BLOCKING,
                                         WG_STREAM_NON_BLOCKING};
    order = (WgStreamsOrder){0};
    for (size_t i = 0; i < STREAMS; i++)
        streams[i] = (WgStreamOrder){.id = i + 1, .kind = kinds[i]};
    return 0;
}

static int end(void **state) {
    (void)state;
    while (count)
        wg_operation_order_free(&operations[--count]);
    for (size_t i = 0; i < STREAMS; i++)
        wg_stream_order_free(&streams[i]);
    wg_streams_order_free(&order);
    return 0;
}

static Operation add(WgStreamOrder *stream, WgOperationRole role) {
    assert_true(count < MOST_OPERATIONS && wg_order_append(&order, stream, role, &operations[count]));
    return &operations[count++];
}

static Operation kernel(int stream) {
    return add(&streams[stream], WG_KERNEL_OPERATION);
}

static bool before(Operation earlier, Operation later) {
    return wg_is_ordered_before(earlier->stamp, later, false);
}

static bool waited_for(Operation operation) {
    return wg_host_has_waited_for(&order, operation->stamp);
}

static void wait_for_event(int stream, int recorded_in) {
    add(&streams[recorded_in], WG_OTHER_OPERATION);
    assert_true(wg_order_wait(&streams[stream], &streams[recorded_in].all));
}

static void synchronize(int stream) {
    WgStamps stamps = {0};
    assert_true(wg_order_of_stream(&order, &streams[stream], &stamps) &&
                wg_order_host_waited(&order, &stamps));
    wg_stamps_free(&stamps);
}

static void a_stream_orders_its_own_work_only(void **state) {
    (void)state;
    Operation first = kernel(BLOCKING), beside = kernel(OTHER), second = kernel(BLOCKING);
    assert_true(before(first, second));
    assert_false(before(second, first) || before(first, first));
    assert_false(before(first, beside) || before(beside, second));
    assert_false(waited_for(first));
}

static void an_event_carries_what_came_before_it(void **state) {
    (void)state;
    Operation first = kernel(BLOCKING);
    wait_for_event(OTHER, BLOCKING);
    Operation too_late = kernel(BLOCKING), second = kernel(OTHER);
    wait_for_event(APART, OTHER);
    Operation third = kernel(APART);
    assert_true(before(first, second) && before(first, third));
    assert_false(before(too_late, second) || before(too_late, third));
}

static void the_legacy_stream_parts_the_work_of_blocking_streams(void **state) {
    (void)state;
    Operation first = kernel(BLOCKING), early = kernel(APART), legacy = kernel(LEGACY);
    Operation last = kernel(OTHER), late = kernel(APART);
    assert_true(before(first, legacy) && before(legacy, last) && before(first, last));
    assert_false(before(early, legacy) || before(legacy, late) || before(early, last));
}

static void a_wait_orders_only_what_the_host_does_afterwards(void **state) {
    (void)state;
    Operation awaited = kernel(BLOCKING), earlier = kernel(APART);
    synchronize(BLOCKING);
    Operation later = kernel(APART);
    assert_true(waited_for(awaited) && before(awaited, later));
    assert_false(waited_for(earlier) || before(awaited, earlier));
    Operation blocking = kernel(OTHER);
    synchronize(LEGACY);
    assert_true(waited_for(blocking));
    assert_false(waited_for(later));
}

static void a_pageable_copy_may_return_before_its_bytes_land(void **state) {
    (void)state;
    Operation first = kernel(LEGACY), copy = add(&streams[LEGACY], WG_OTHER_OPERATION);
    assert_true(wg_order_call_returned(&order, copy, wg_copy_waits(WG_ON_DEVICE, WG_PAGEABLE, false)));
    assert_true(waited_for(first) && before(copy, kernel(BLOCKING)));
    assert_false(waited_for(copy) || before(copy, kernel(APART)));
    Operation pinned = add(&streams[LEGACY], WG_OTHER_OPERATION);
    assert_true(wg_order_call_returned(&order, pinned, wg_copy_waits(WG_ON_DEVICE, WG_PINNED, false)));
    assert_true(waited_for(pinned) && before(pinned, kernel(APART)));
}

static void calls_wait_as_the_manual_says(void **state) {
    (void)state;
    assert_int_equal(wg_copy_waits(WG_PINNED, WG_ON_DEVICE, false), WG_WAITS_FOR_ALL);
    assert_int_equal(wg_copy_waits(WG_PAGEABLE, WG_ON_DEVICE, false), WG_WAITS_FOR_ALL);
    assert_int_equal(wg_copy_waits(WG_ON_DEVICE, WG_ON_DEVICE, false), WG_WAITS_FOR_NOTHING);
    assert_int_equal(wg_copy_waits(WG_PINNED, WG_ON_DEVICE, true), WG_WAITS_FOR_NOTHING);
    assert_int_equal(wg_copy_waits(WG_ON_DEVICE, WG_PAGEABLE, true), WG_WAITS_FOR_NOTHING);
    assert_int_equal(wg_copy_waits(WG_PINNED, WG_PINNED, true), WG_WAITS_FOR_ALL);
    assert_int_equal(wg_memset_waits(WG_ON_DEVICE, false), WG_WAITS_FOR_NOTHING);
    assert_int_equal(wg_memset_waits(WG_PINNED, false), WG_WAITS_FOR_ALL);
    assert_int_equal(wg_memset_waits(WG_PINNED, true), WG_WAITS_FOR_NOTHING);
}

static void a_dependent_launch_follows_a_kernel_only_from_its_wait(void **state) {
    (void)state;
    Operation oldest = kernel(APART), primary = kernel(APART),
              dependent = add(&streams[APART], WG_DEPENDENT_LAUNCH);
    assert_true(before(oldest, dependent) && wg_is_ordered_before(primary->stamp, dependent, true));
    assert_false(before(primary, dependent));
    Operation copy = add(&streams[APART], WG_OTHER_OPERATION);
    assert_true(before(primary, copy) && before(copy, add(&streams[APART], WG_DEPENDENT_LAUNCH)));
}

static void the_branches_of_a_graph_are_not_ordered(void **state) {
    (void)state;
    WgStreamOrder *stream = &streams[APART], nodes[2] = {{.id = stream->id}, {.id = stream->id}};
    Operation root = kernel(APART), branches[2];
    for (size_t i = 0; i < 2; i++) {
        assert_true(wg_order_edge(stream, &nodes[i], false));
        branches[i] = add(&nodes[i], WG_DEPENDENT_LAUNCH);
    }
    for (size_t i = 0; i < 2; i++) {
        assert_true(wg_order_edge(&nodes[i], stream, false));
        wg_stream_order_free(&nodes[i]);
    }
    Operation last = kernel(APART);
    for (size_t i = 0; i < 2; i++) {
        assert_true(before(root, branches[i]) && before(branches[i], last));
        assert_false(wg_is_ordered_before(branches[i]->stamp, branches[1 - i], true));
    }
}

static void clocks_do_not_grow_with_the_work(void **state) {
    (void)state;
    for (int round = 0; round < 100; round++) {
        kernel(BLOCKING);
        wait_for_event(APART, BLOCKING);
        kernel(APART);
    }
    assert_int_equal(order.chains.count, 2);
    for (uint64_t id = 100; id < 200; id++) {
        assert_true(wg_order_host_waited(&order, &order.all));
        WgStreamOrder brief = {.id = id};
        add(&brief, WG_KERNEL_OPERATION);
        wg_stream_order_free(&brief);
    }
    assert_int_equal(order.chains.count, 2);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, end)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_stream_orders_its_own_work_only),
        TEST(an_event_carries_what_came_before_it),
        TEST(the_legacy_stream_parts_the_work_of_blocking_streams),
        TEST(a_wait_orders_only_what_the_host_does_afterwards),
        TEST(a_pageable_copy_may_return_before_its_bytes_land),
        TEST(calls_wait_as_the_manual_says),
        TEST(a_dependent_launch_follows_a_kernel_only_from_its_wait),
        TEST(the_branches_of_a_graph_are_not_ordered),
        TEST(clocks_do_not_grow_with_the_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
