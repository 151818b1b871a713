#include "host/cuda/queue/queue.h"

#include "base/clock.h"
#include "base/hash.h"
#include "host/cuda/allocation.h"
#include "host/cuda/queue/event.h"
#include "host/cuda/queue/findings.h"
#include "host/cuda/queue/races.h"
#include "host/cuda/queue/transfer.h"
#include "host/cuda/queue/watch.h"
#include "host/preload/guard.h"
#include "host/preload/sleepers.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

// A host function that takes longer is left running. This decides only when a call returns.
static const double HOST_FUNCTION_SECONDS = 0.05;
// While all kernels are stuck: the pause between their turns, and between looks at the host's threads.
static const double SHORTEST_NAP = 20e-6, LONGEST_NAP = 2e-3, LOOK_SECONDS = 0.1;
static const double EXIT_SECONDS = 3; // that kernels may get nowhere while the process is ending

typedef struct Fifo {
    WgOperation *first, *last; // only the first can have started
} Fifo;

typedef struct Waiter {
    pid_t thread;
    const WgStamps *stamps;
    struct Waiter *next;
} Waiter;

static struct {
    WgStreamsOrder order;
    WG_VEC(Fifo) fifos; // by chain
    WgStamps done;
    uint64_t added, completed;
    uint64_t selected_launches, awaited_launches; // that have started; that have ended, of the first of those
    size_t running_kernels, signalled_kernels;
    size_t talkers;          // queued operations that may exchange news with the host
    WG_VEC(void *) unwanted; // memory to free when the queues are empty
    Waiter *waiters;
    pthread_cond_t completion;

    // Threads take turns at running operations, in the order of their tickets.
    uint64_t next_ticket, serving;
    pthread_cond_t handover;
    unsigned callers; // the program's threads among them

    bool has_thread, exiting;
    pthread_cond_t backlog;
} queue = {.completion = PTHREAD_COND_INITIALIZER,
           .handover = PTHREAD_COND_INITIALIZER,
           .backlog = PTHREAD_COND_INITIALIZER};

static _Thread_local bool is_callback_thread, is_device_thread;
// Served work may call the API during its turn, as Python frees memory at any time. Such a call cannot wait.
static _Thread_local bool has_turn;
static _Thread_local WgDeclared *served_ranges;

WgStreamsOrder *wg_queue_order(void) {
    return &queue.order;
}

bool wg_queue_has_done(const WgStamps *stamps) {
    return wg_stamps_cover(&queue.done, stamps);
}

bool wg_queue_has_running_kernel(void) {
    return queue.running_kernels;
}

// ---- In and out of the queue ----

static WgOperationRole role_of(const WgWork *work) {
    if (work->type != cudaGraphNodeTypeKernel)
        return WG_OTHER_OPERATION;
    return work->launch.request.is_dependent ? WG_DEPENDENT_LAUNCH : WG_KERNEL_OPERATION;
}

static bool may_talk(const WgWork *work) {
    if (work->type != cudaGraphNodeTypeKernel)
        return work->type == cudaGraphNodeTypeHost && !work->served;
    WgKernelHabits habits = wg_kernel_habits(work->launch.kernel);
    return habits.fences || habits.uses_flags || habits.has_atomics;
}

void wg_queue_watch_early(WgOperation *operation) {
    if (operation->work.type != cudaGraphNodeTypeMemcpy || queue.talkers || !wg_races_are_checked())
        return;
    WgDeclared declared = {.tag = operation->tag};
    wg_copy_list(&operation->work.copy, &declared);
    wg_declared_sort(&declared);
    for (size_t i = 0; i < declared.accesses.list.count; i++)
        wg_races_watch(operation->order.stamp, &operation->tag, &declared.accesses.list.items[i]);
    wg_accesses_free(&declared.accesses);
    operation->is_watched = true;
}

WgOperation *wg_queue_add(WgStreamOrder *stream, const WgWork *work) {
    WgOperation *operation = malloc(sizeof *operation);
    wg_need_memory(operation);
    *operation = (WgOperation){.work = *work, .sequence = ++queue.added};
    operation->tag = (WgOperationTag){.call = work->call, .stream = stream->id, .stream_kind = stream->kind};
    if (work->type == cudaGraphNodeTypeWaitEvent)
        wg_event_order_after(work->event, stream);
    wg_need_memory(wg_order_append(&queue.order, stream, role_of(work), &operation->order));
    if (work->type == cudaGraphNodeTypeEventRecord)
        wg_event_enqueued(work->event, stream, operation->sequence);

    queue.talkers += may_talk(work);
    uint32_t chain = operation->order.stamp.chain;
    wg_need_memory(chain < queue.fifos.count || WG_PUSH(&queue.fifos, (Fifo){0}));
    Fifo *fifo = &queue.fifos.items[chain];
    *(fifo->first ? &fifo->last->next : &fifo->first) = operation;
    return fifo->last = operation;
}

static void release_unwanted(void) {
    while (queue.completed == queue.added && queue.unwanted.count)
        wg_release(queue.unwanted.items[--queue.unwanted.count]);
}

void wg_queue_release_when_idle(void *memory) {
    wg_need_memory(WG_PUSH(&queue.unwanted, memory));
    release_unwanted();
}

static void judge(const WgOperation *operation, const WgDeclared *declared) {
    if (wg_races_are_checked())
        wg_races_judge(&(WgFinishedOperation){.order = &operation->order,
                                              .tag = declared->tag,
                                              .accesses = &declared->accesses,
                                              .changed_nothing = declared->changed_nothing,
                                              .is_watched = operation->is_watched,
                                              .may_be_signalled = queue.signalled_kernels},
                       &queue.done);
    if (!queue.running_kernels)
        wg_watch_close();
}

void wg_queue_retire(void) {
    WgStamps passed = {0};
    wg_need_memory(wg_stamps_join(&passed, &queue.order.host));
    for (size_t i = 0; i < queue.fifos.count; i++)
        if (queue.fifos.items[i].first)
            wg_stamps_meet(&passed, wg_ordered_before(&queue.fifos.items[i].first->order, false));
    // After a failure every wait returns at once, so the host could not wait for the rest.
    wg_races_retire(wg_device_failure() ? &queue.order.all : &queue.order.host, &passed);
    wg_stamps_free(&passed);
}

// `declared` is NULL for work that has touched no memory.
static void complete(WgOperation *operation, const WgDeclared *declared) {
    queue.fifos.items[operation->order.stamp.chain].first = operation->next;
    wg_need_memory(wg_stamps_add(&queue.done, operation->order.stamp));
    if (declared)
        judge(operation, declared);
    queue.talkers -= may_talk(&operation->work);
    queue.signalled_kernels -= operation->may_be_signalled;
    wg_work_free(&operation->work);
    wg_operation_order_free(&operation->order);
    free(operation);
    queue.completed++;
    release_unwanted();
    pthread_cond_broadcast(&queue.completion);
}

// The oldest that can start, or NULL.
static WgOperation *next_ready(void) {
    WgOperation *oldest = NULL;
    for (size_t i = 0; i < queue.fifos.count; i++) {
        WgOperation *first = queue.fifos.items[i].first;
        if (first && !first->started && (!oldest || first->sequence < oldest->sequence) &&
            wg_queue_has_done(&first->order.after))
            oldest = first;
    }
    return oldest;
}

// ---- Running an operation ----

// The thread takes none of the program's signals but its own faults.
static void start_thread(void *(*function)(void *), void *argument) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < WG_COUNT(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_t thread;
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int cause = pthread_create(&thread, NULL, function, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (cause)
        wg_guard_refuse("cannot start a thread", NULL, (WgSourcePlace){0});
    pthread_detach(thread);
}

// A GPU hangs on a deadlock until a watchdog ends the launch.
static const cudaError_t outcome_codes[] = {
    [WG_FINISHED] = cudaSuccess,
    [WG_ILLEGAL_ADDRESS] = cudaErrorIllegalAddress,
    [WG_MISALIGNED_ADDRESS] = cudaErrorMisalignedAddress,
    [WG_ILLEGAL_INSTRUCTION] = cudaErrorIllegalInstruction,
    [WG_TRAPPED] = cudaErrorLaunchFailure,
    [WG_ASSERT_FAILED] = cudaErrorAssert,
    [WG_STACK_OVERFLOW] = cudaErrorIllegalAddress,
    [WG_DEADLOCK] = cudaErrorLaunchTimeout,
    [WG_TIMED_OUT] = cudaErrorLaunchTimeout,
    [WG_INTERRUPTED] = cudaErrorLaunchFailure,
};

static WgRun *start_launch(const WgKernelWork *launch) {
    WgError error;
    WgRun *run = wg_run_start(launch->kernel, &launch->request, &error);
    if (!run)
        wg_guard_refuse(error.message, NULL, (WgSourcePlace){0});
    return run;
}

// Launches with the same arguments write the same values, unless something else races with them.
static uint64_t values_of(const WgKernelWork *launch) {
    const WgLaunchRequest *request = &launch->request;
    WgDim3 shape[] = {request->grid, request->block};
    return wg_hash_bytes(wg_hash_bytes((uintptr_t)launch->kernel, shape, sizeof shape), request->parameters,
                         wg_kernel_function(launch->kernel)->parameter_bytes);
}

// After its last turn.
static void finish_launch(WgOperation *operation) {
    WgOutcome outcome;
    WgError error;
    WgDeclared declared = {.tag = operation->tag};
    if (!wg_run_finish(operation->run, &outcome, &declared.accesses, &error))
        wg_guard_refuse(error.message, NULL, (WgSourcePlace){0});
    wg_fail_device(outcome_codes[outcome]);
    declared.tag.values = values_of(&operation->work.launch);
    queue.running_kernels--;
    queue.awaited_launches += operation->is_awaited_to_stop;
    complete(operation, &declared);
    wg_accesses_free(&declared.accesses);
    wg_allocations_unpin();
}

static void stop_if_asked(void) {
    uint64_t limit = wg_device_settings(wg_the_device())->stop_after;
    if (!limit || queue.awaited_launches < limit)
        return;
    WgError message;
    wg_error_set(&message, "whatever comes after launch %" PRIu64 ", where --stop-after ended the program",
                 limit);
    wg_remark(&(WgRemark){.kind = WG_REMARK_UNCHECKED, .message = message.message});
    wg_guard_exit(wg_device_failure() ? EXIT_FAILURE : EXIT_SUCCESS);
}

static WgTurn give_turn(WgOperation *operation) {
    bool host_waits = !is_device_thread || queue.waiters;
    unsigned held = wg_let_go();
    WgTurn turn = wg_guard_turn(operation->run, host_waits);
    wg_take_back(held);
    if (turn == WG_TURN_ENDED) {
        finish_launch(operation);
        stop_if_asked();
        return turn;
    }
    WgKernelHabits habits = wg_kernel_habits(operation->work.launch.kernel);
    if (!operation->may_be_signalled && (turn < WG_TURN_BUSY || habits.fences || habits.uses_flags)) {
        operation->may_be_signalled = true;
        queue.signalled_kernels++;
        wg_races_excuse(&queue.done);
    }
    return turn;
}

static void *run_host_function(void *argument) {
    WgOperation *operation = argument;
    is_callback_thread = true;
    pthread_setname_np(pthread_self(), "host function"); // the program's, whoever started it
    wg_host_function_run(&operation->work);
    wg_lock();
    complete(operation, NULL);
    if (queue.has_thread)
        pthread_cond_signal(&queue.backlog);
    wg_unlock();
    return NULL;
}

static void start_host_function(WgOperation *operation) {
    WgStamp stamp = operation->order.stamp;
    operation->work.status = wg_device_failure();
    wg_device_flush_output(wg_the_device());
    wg_races_excuse(&operation->order.after);
    start_thread(run_host_function, operation);
    double until = wg_seconds() + HOST_FUNCTION_SECONDS;
    while (!wg_stamps_hold(&queue.done, stamp) && wg_seconds() < until)
        wg_sleep_on(&queue.completion, until - wg_seconds());
}

void *wg_queue_declare(const WgStridedRange *range) {
    return served_ranges && range->rank <= WG_RANGE_RANK ? wg_declare_served_range(served_ranges, range)
                                                         : NULL;
}

void wg_queue_require_apart(const WgSeparateResult *result) {
    if (served_ranges)
        wg_declared_require_apart(served_ranges, result);
}

bool wg_queue_is_repeat(const void *description, size_t size) {
    return served_ranges && wg_declared_is_repeat(served_ranges, description, size);
}

static void run_served(const WgServedCall *call, WgDeclared *declared) {
    // What it reads must have been written before it.
    static const WgRangeUse uses[] = {WG_RANGE_READ, WG_RANGE_MOVED, WG_RANGE_UPDATED, WG_RANGE_WRITTEN};
    for (size_t u = 0; u < WG_COUNT(uses); u++)
        for (size_t i = 0; i < call->range_count; i++)
            if (call->ranges[i].use == uses[u])
                wg_declare_served_range(declared, &call->ranges[i]);
    if (!call->run || wg_device_failure())
        return;
    served_ranges = declared;
    unsigned held = wg_let_go();
    call->run(call->context);
    wg_take_back(held);
    served_ranges = NULL;
}

// Allocating and freeing count as writing all of it.
static void declare_allocation(void *memory, WgDeclared *declared) {
    WgAllocation allocation;
    if (wg_find_allocation(memory, &allocation))
        wg_declare_range(declared, &(WgStridedRange){.use = WG_RANGE_WRITTEN,
                                                     .address = allocation.region.start,
                                                     .bytes = allocation.region.size});
}

// Work that is over when this returns.
static void run_at_once(WgOperation *operation) {
    const WgWork *work = &operation->work;
    WgDeclared declared = {.tag = operation->tag};
    wg_allocations_pin();
    switch (work->type) {
    case cudaGraphNodeTypeHost: run_served(&work->served->call, &declared); break;
    case cudaGraphNodeTypeMemcpy: wg_copy_run(&work->copy, &declared); break;
    case cudaGraphNodeTypeMemset: wg_fill_run(&work->fill, &declared); break;
    case cudaGraphNodeTypeEventRecord: wg_event_reached(work->event, operation->sequence); break;
    case cudaGraphNodeTypeMemAlloc:
        declare_allocation(work->memory, &declared);
        wg_graph_memory_renew(work->memory);
        break;
    case cudaGraphNodeTypeMemFree:
        declare_allocation(work->memory, &declared);
        wg_release(work->memory);
        break;
    default: break;
    }
    wg_declared_sort(&declared);
    if (work->call)
        wg_count_operation();
    if (work->call && !declared.is_noted && !declared.changed_nothing)
        wg_device_note_writes(wg_the_device(), &declared.accesses);
    complete(operation, work->call ? &declared : NULL);
    wg_accesses_free(&declared.accesses);
    wg_allocations_unpin();
}

// Every operation starts here.
static void start(WgOperation *operation) {
    const WgWork *work = &operation->work;
    operation->started = true;
    // Of all work, only a stream's callback is told of a failure.
    if (wg_device_failure() && !work->callback) {
        if (work->type == cudaGraphNodeTypeKernel)
            wg_note_lost_launch(&work->launch, "an earlier kernel had failed");
        complete(operation, NULL);
        return;
    }
    if (work->type == cudaGraphNodeTypeKernel) {
        operation->run = start_launch(&work->launch);
        operation->is_awaited_to_stop =
            wg_kernel_is_selected(work->launch.kernel) &&
            queue.selected_launches++ < wg_device_settings(wg_the_device())->stop_after;
        queue.running_kernels++;
        wg_allocations_pin();
        give_turn(operation);
    } else if (work->type == cudaGraphNodeTypeHost && !work->served) {
        start_host_function(operation);
    } else {
        run_at_once(operation);
    }
}

static void take_over(void) {
    for (uint64_t ticket = queue.next_ticket++; ticket != queue.serving;)
        wg_sleep_on(&queue.handover, 0);
    has_turn = true;
}

static void hand_over(void) {
    has_turn = false;
    queue.serving++;
    pthread_cond_broadcast(&queue.handover);
}

// ---- The device's thread ----

static WgOperation *running_kernel(size_t chain) {
    WgOperation *first = queue.fifos.items[chain].first;
    return first && first->run ? first : NULL;
}

// Gives each suspended kernel a turn, which is its last unless `stop` is WG_FINISHED, and starts what is
// ready. Tells the most that came of it.
static WgTurn sweep(WgOutcome stop) {
    WgTurn most = WG_TURN_STUCK;
    take_over();
    for (size_t chain = 0; chain < queue.fifos.count; chain++) {
        WgOperation *operation = running_kernel(chain);
        if (!operation)
            continue;
        // A failure ends all kernels, as on a GPU.
        if (stop || wg_device_failure())
            wg_run_stop(operation->run, stop ? stop : WG_INTERRUPTED);
        WgTurn turn = give_turn(operation);
        most = WG_MAX(most, turn);
    }
    for (WgOperation *ready; (ready = next_ready()); most = WG_TURN_ENDED)
        start(ready);
    hand_over();
    return most;
}

// A look at the host while all kernels are stuck.
typedef struct Look {
    double seconds;
    bool all_sleep;
    uint64_t wakings, added, completed;
} Look;

static Look look_at_host(void) {
    Look look = {.seconds = wg_seconds(), .added = queue.added, .completed = queue.completed};
    WG_VEC(pid_t) waiting = {0};
    for (const Waiter *waiter = queue.waiters; waiter; waiter = waiter->next)
        wg_need_memory(wg_queue_has_done(waiter->stamps) || WG_PUSH(&waiting, waiter->thread));
    // A thread that waits for the lock must not seem to sleep.
    unsigned held = wg_let_go();
    look.all_sleep = wg_threads_sleep("/proc/self/task", waiting.items, waiting.count, &look.wakings);
    wg_take_back(held);
    free(waiting.items);
    return look;
}

// The kernels have had turns since the `last` look. If the host slept through those, nothing can wake either.
static bool is_deadlock(Look *last) {
    if (wg_seconds() - last->seconds < LOOK_SECONDS)
        return false;
    Look before = *last;
    *last = look_at_host();
    return before.all_sleep && last->all_sleep && before.wakings == last->wakings &&
           before.added == queue.added && before.completed == queue.completed;
}

// Until no kernel is suspended and nothing is ready.
static void work_off_backlog(void) {
    Look look = {0};
    double nap = SHORTEST_NAP, last_busy = wg_seconds();
    WgOutcome stop = WG_FINISHED;
    while (queue.running_kernels || next_ready()) {
        WgTurn turn = sweep(stop);
        stop = WG_FINISHED;
        if (turn >= WG_TURN_BUSY || !queue.exiting)
            last_busy = wg_seconds();
        else if (wg_seconds() - last_busy > EXIT_SECONDS)
            stop = WG_INTERRUPTED;
        if (turn != WG_TURN_STUCK) {
            look = (Look){.seconds = wg_seconds()};
            nap = SHORTEST_NAP;
            continue;
        }
        wg_sleep_on(&queue.backlog, nap);
        nap = WG_MIN(2 * nap, LONGEST_NAP);
        if (is_deadlock(&look))
            stop = WG_DEADLOCK;
    }
}

static void *serve(void *unused) {
    is_device_thread = true;
    pthread_setname_np(pthread_self(), WG_OWN_THREAD "queue");
    wg_lock();
    for (;;) {
        work_off_backlog();
        wg_sleep_on(&queue.backlog, 0);
    }
    return unused;
}

// ---- The program's threads ----

void wg_queue_run(void) {
    if (has_turn)
        return;
    bool is_caller = next_ready();
    if (is_caller) {
        queue.callers++;
        take_over();
        for (WgOperation *ready; (ready = next_ready());)
            start(ready);
        hand_over();
        queue.callers--;
    }
    // A caller that is in the middle of its own kernel will see to the rest.
    if (queue.completed == queue.added || (queue.callers && !is_caller))
        return;
    if (!queue.has_thread)
        start_thread(serve, NULL);
    queue.has_thread = true;
    pthread_cond_signal(&queue.backlog);
}

void wg_queue_wait(const WgStamps *stamps) {
    if (has_turn || wg_queue_has_done(stamps))
        return;
    Waiter waiter = {gettid(), stamps, queue.waiters}, **link = &queue.waiters;
    queue.waiters = &waiter;
    while (!wg_queue_has_done(stamps))
        wg_sleep_on(&queue.completion, 0);
    while (*link != &waiter)
        link = &(*link)->next;
    *link = waiter.next;
}

void wg_queue_drain(void) {
    WgStamps all = {0};
    wg_need_memory(wg_stamps_join(&all, &queue.order.all));
    wg_queue_wait(&all);
    wg_stamps_free(&all);
}

void wg_queue_finish(void) {
    // A program that ends while another of its threads runs or awaits work does not want that work finished.
    if (queue.callers || queue.waiters || is_callback_thread)
        return;
    queue.exiting = true;
    wg_queue_drain();
}
