#include "host/cuda/queue/watch.h"

#include "host/cuda/queue/findings.h"
#include "host/preload/guard.h"
#include "host/preload/object.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    SMALL_PAGES = 2,    // a range up to this long has even the pages that it shares protected
    MOST_RUNS = 1024,   // of one access; each may split a mapping, and a process may have only 65,530
    FIRST_STEPS = 8192, // each costs two signals; every operation earns one more
    STEP_PAGES = 4,     // that one instruction may need
};

typedef struct Opening {
    uint64_t allocation;
    WgByteRun run;
} Opening; // all of its run is unprotected

static struct {
    pthread_mutex_t lock;
    WgMemory *memory;
    uint64_t page;
    WgPending pending;
    atomic_bool is_active;            // anything is pending or open
    _Atomic uint64_t lowest, highest; // of all that may be watched, so that other buffers need no lock
    WgStamps passed;
    WG_VEC(Opening) openings;
    WG_VEC(WgByteRun) in_io; // buffers of system calls that are under way
    uint64_t steps;
    struct sigaction segv_before, trap_before;
} watch = {.lock = PTHREAD_MUTEX_INITIALIZER, .lowest = UINT64_MAX, .steps = FIRST_STEPS};

static _Thread_local struct {
    uint64_t pages[STEP_PAGES];
    unsigned page_count;
    uint64_t retried;
    bool holds_lock;
} thread;

static void lock(void) {
    pthread_mutex_lock(&watch.lock);
    thread.holds_lock = true;
}

static void unlock(void) {
    watch.is_active = watch.pending.allocations.count || watch.openings.count;
    thread.holds_lock = false;
    pthread_mutex_unlock(&watch.lock);
}

// ---- The processor ----

#if defined(__x86_64__)
enum { CAN_STEP = true, TRAP_FLAG = 0x100, FAULT_WAS_WRITE = 2 };

static void *program_counter(const ucontext_t *context) {
    return (void *)context->uc_mcontext.gregs[REG_RIP];
}

static bool is_write(const ucontext_t *context, bool guess) {
    (void)guess;
    return context->uc_mcontext.gregs[REG_ERR] & FAULT_WAS_WRITE;
}

static void set_stepping(ucontext_t *context, bool on) {
    greg_t *flags = &context->uc_mcontext.gregs[REG_EFL];
    *flags = on ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
}
#else
enum { CAN_STEP = false };

static void *program_counter(const ucontext_t *context) {
    return (void *)context->uc_mcontext.pc;
}

static bool is_write(const ucontext_t *context, bool guess) {
    (void)context;
    return guess;
}

static void set_stepping(ucontext_t *context, bool on) {
    (void)context, (void)on;
}
#endif

// ---- Protection ----

static WgByteRun outer_pages(WgByteRun run) {
    return (WgByteRun){run.start & -watch.page, wg_align_up(run.end, watch.page)};
}

static WgByteRun inner_pages(WgByteRun run) {
    return (WgByteRun){wg_align_up(run.start, watch.page), run.end & -watch.page};
}

// The first and last page of registered memory hold other things of the program's, or of ours.
static WgByteRun own_pages(const WgAllocation *allocation) {
    WgByteRun all = {allocation->region.start, allocation->region.start + allocation->region.size};
    return allocation->kind == WG_MEMORY_REGISTERED ? inner_pages(all) : outer_pages(all);
}

static WgByteRun within(WgByteRun run, WgByteRun window) {
    return (WgByteRun){WG_MAX(run.start, window.start), WG_MIN(run.end, window.end)};
}

static void set_protection(WgByteRun pages, int protection) {
    if (!wg_byte_run_is_empty(pages))
        mprotect((void *)pages.start, pages.end - pages.start, protection);
}

typedef struct InFlight {
    WgByteRun window;
    WgByteSet read, written;
} InFlight;

// If memory runs out, less is protected.
static void collect(void *context, const WgPendingAccess *access) {
    InFlight *in_flight = context;
    if (access->certain)
        wg_byte_set_add_part(access->site.kind == WG_READ ? &in_flight->read : &in_flight->written,
                             access->bytes, in_flight->window);
}

static bool is_in_io(WgByteRun pages) {
    for (size_t i = 0; i < watch.in_io.count; i++)
        if (!wg_byte_run_is_empty(within(watch.in_io.items[i], pages)))
            return true;
    return false;
}

static void protect_set(const WgAllocation *allocation, WgByteSet *set, WgByteRun window, int protection) {
    wg_byte_set_sort(set);
    for (size_t i = 0; i < set->count; i++) {
        WgByteRun run = set->items[i];
        bool shares = CAN_STEP && watch.steps && run.end - run.start <= SMALL_PAGES * watch.page;
        if (run.end == allocation->region.start + allocation->region.size)
            run.end = wg_align_up(run.end, watch.page);
        shares = shares && !is_in_io(outer_pages(run));
        set_protection(within(shares ? outer_pages(run) : inner_pages(run), window), protection);
    }
    wg_byte_set_free(set);
}

static Opening *opening_of(uint64_t allocation) {
    for (size_t i = 0; i < watch.openings.count; i++)
        if (watch.openings.items[i].allocation == allocation)
            return &watch.openings.items[i];
    return NULL;
}

static void widen(Opening *opening, WgByteRun run) {
    opening->run = (WgByteRun){WG_MIN(opening->run.start, run.start), WG_MAX(opening->run.end, run.end)};
}

// Gives the pages of `run` the protection that what is pending asks for; none while the allocation is open.
static void refresh(uint64_t address, WgByteRun run) {
    WgAllocation allocation;
    if (!wg_memory_find(watch.memory, address, &allocation) || allocation.region.freed)
        return;
    WgByteRun window = within(outer_pages(run), own_pages(&allocation));
    Opening *opening = opening_of(address);
    if (opening && run.start >= opening->run.start && run.end <= opening->run.end)
        return;
    if (opening) {
        widen(opening, run);
        window = within(outer_pages(opening->run), own_pages(&allocation));
    }
    set_protection(window, PROT_READ | PROT_WRITE);
    if (opening)
        return;
    uint64_t reach = (SMALL_PAGES + 1) * watch.page; // to tell whether a range is small
    InFlight in_flight = {.window = {window.start - reach, window.end + reach}};
    wg_pending_visit(&watch.pending, address, &watch.passed, collect, &in_flight);
    protect_set(&allocation, &in_flight.read, window, PROT_READ);
    protect_set(&allocation, &in_flight.written, window, PROT_NONE);
}

static void retire(const WgStamps *stamps) {
    wg_pending_retire(&watch.pending, stamps, refresh);
}

// ---- What the runtime says ----

static void on_fault(int number, siginfo_t *info, void *context);

// Asked once for each operation.
static bool has_handler(WgStamp stamp) {
    static WgStamp asked;
    static bool answer;
    struct sigaction segv, trap;
    if (asked.chain == stamp.chain && asked.number == stamp.number)
        return answer;
    asked = stamp;
    return answer = !sigaction(SIGSEGV, NULL, &segv) && segv.sa_sigaction == on_fault &&
                    !sigaction(SIGTRAP, NULL, &trap) && trap.sa_sigaction == on_fault;
}

static void expect(WgByteRun allocation) {
    watch.lowest = WG_MIN(atomic_load(&watch.lowest), allocation.start);
    watch.highest = WG_MAX(atomic_load(&watch.highest), allocation.end);
}

void wg_watch_expect(WgByteRun allocation) {
    lock();
    expect(allocation);
    unlock();
}

bool wg_watch_add(WgStamp stamp, const WgOperationTag *tag, const WgOperationAccess *access) {
    WgAllocation allocation;
    if (!watch.memory || !wg_memory_find(watch.memory, access->allocation, &allocation) ||
        !allocation.is_host_visible)
        return true;
    if (!has_handler(stamp))
        return wg_note_unchecked("races with the host, since the program took over SIGSEGV or SIGTRAP");
    if (access->bytes.count > MOST_RUNS)
        return wg_note_unchecked("races of the host with scattered accesses to pinned or managed memory");
    lock();
    expect((WgByteRun){allocation.region.start, allocation.region.start + allocation.region.size});
    watch.steps = WG_MIN(watch.steps + 1, FIRST_STEPS);
    bool ok = wg_pending_add(&watch.pending, stamp, tag, access);
    refresh(access->allocation, wg_byte_set_hull(&access->bytes));
    unlock();
    return ok;
}

void wg_watch_open(WgByteRun run) {
    WgAllocation allocation;
    if (!watch.memory || !wg_memory_find(watch.memory, run.start, &allocation) || !allocation.is_host_visible)
        return;
    uint64_t address = allocation.region.start;
    lock();
    Opening *opening = opening_of(address);
    // A new one starts empty, since some of the run may be protected.
    bool ok = opening || WG_PUSH(&watch.openings, (Opening){address, {run.start, run.start}});
    if (ok && wg_pending_has(&watch.pending, address))
        refresh(address, run);
    else if (ok)
        widen(opening_of(address), run);
    unlock();
    if (!ok)
        wg_guard_refuse("out of memory", NULL, (WgSourcePlace){0});
}

void wg_watch_close(void) {
    if (!watch.is_active)
        return;
    lock();
    while (watch.openings.count) {
        Opening opening = watch.openings.items[--watch.openings.count];
        if (wg_pending_has(&watch.pending, opening.allocation))
            refresh(opening.allocation, opening.run);
    }
    unlock();
}

bool wg_watch_retire(const WgStamps *stamps) {
    if (!watch.is_active)
        return true;
    lock();
    bool ok = wg_stamps_join(&watch.passed, stamps);
    retire(&watch.passed);
    unlock();
    return ok;
}

void wg_watch_forget(uint64_t allocation) {
    if (!watch.is_active)
        return;
    lock();
    if (wg_pending_has(&watch.pending, allocation)) {
        wg_pending_forget(&watch.pending, allocation);
        refresh(allocation, (WgByteRun){allocation, UINT64_MAX / 2});
    }
    unlock();
}

// ---- What the host does ----

typedef struct Search {
    WgByteRun run;
    bool writes;
    // The result; the stamp's number stays 0 without one.
    WgParty operation;
    WgStamp stamp;
    WgByteRun shared;
} Search;

static void match(void *context, const WgPendingAccess *access) {
    Search *search = context;
    if (search->stamp.number || !access->certain || (!search->writes && access->site.kind == WG_READ))
        return;
    search->shared = wg_byte_set_overlap(access->bytes, WG_BYTE_SET_OF(search->run.start, search->run.end));
    if (!wg_byte_run_is_empty(search->shared)) {
        search->operation = (WgParty){access->tag, access->site};
        search->stamp = access->stamp;
    }
}

static Search search_for(const WgAllocation *allocation, WgByteRun run, bool writes) {
    Search search = {.run = run, .writes = writes};
    wg_pending_visit(&watch.pending, allocation->region.start, &watch.passed, match, &search);
    return search;
}

static bool is_runtime_frame(const void *frame) {
    return wg_object_at(frame) == wg_object_at((const void *)is_runtime_frame) ||
           !strncmp(wg_object_name(frame), "libc.", strlen("libc."));
}

// From the instruction that faulted, if there is one, or else from the call into this library.
static WgCaller host_caller(void *faulted) {
    WgCaller caller = wg_caller_here();
    int first = 0;
    while (faulted && first < caller.count && caller.frames[first] != faulted)
        first++;
    if (faulted && first < caller.count)
        caller.frames[first] = (char *)faulted + 1; // as if it were a return address
    while (first < caller.count && is_runtime_frame(caller.frames[first]))
        first++;
    caller.count -= first;
    memmove((void *)caller.frames, (void *)(caller.frames + first), caller.count * sizeof(void *));
    return caller;
}

// After a finding the operation counts as waited for, so that the program goes on at full speed.
static bool report_race(const WgAllocation *allocation, WgByteRun run, bool writes, void *faulted) {
    Search search = search_for(allocation, run, writes);
    if (!search.stamp.number)
        return false;
    WgCaller caller = host_caller(faulted);
    wg_find_host_race(&search.operation, &caller, writes, &(WgBytesAt){*allocation, search.shared});
    retire(wg_stamps_add(&watch.passed, search.stamp) ? &watch.passed : NULL);
    return true;
}

static bool may_be_watched(WgByteRun run, WgAllocation *allocation) {
    return run.start >= watch.lowest && run.start < watch.highest && !wg_byte_run_is_empty(run) &&
           wg_memory_find(watch.memory, run.start, allocation) && allocation->is_host_visible;
}

void wg_watch_begin_io(WgByteRun run, bool writes) {
    WgAllocation allocation;
    if (!may_be_watched(run, &allocation))
        return;
    lock();
    if (!WG_PUSH(&watch.in_io, run))
        watch.steps = 0; // so that no page is shared
    if (wg_pending_has(&watch.pending, allocation.region.start)) {
        while (report_race(&allocation, run, writes, NULL)) {
        }
        refresh(allocation.region.start, run);
    }
    unlock();
}

void wg_watch_end_io(WgByteRun run) {
    WgAllocation allocation;
    if (!may_be_watched(run, &allocation))
        return;
    int cause = errno;
    lock();
    for (size_t i = 0; i < watch.in_io.count; i++) {
        if (watch.in_io.items[i].start == run.start && watch.in_io.items[i].end == run.end) {
            watch.in_io.items[i] = watch.in_io.items[--watch.in_io.count];
            break;
        }
    }
    if (wg_pending_has(&watch.pending, allocation.region.start))
        refresh(allocation.region.start, run);
    unlock();
    errno = cause;
}

static void let_through(const WgAllocation *allocation, WgByteRun page, ucontext_t *context) {
    set_protection(page, PROT_READ | PROT_WRITE);
    if (!search_for(allocation, page, true).stamp.number)
        return;
    if (!CAN_STEP || !watch.steps || thread.page_count == STEP_PAGES) {
        wg_note_unchecked(
            "races with the host on pages where it often used other bytes than those in flight");
        return;
    }
    watch.steps--;
    thread.pages[thread.page_count++] = page.start;
    set_stepping(context, true);
}

// False if the fault is not the watch's.
static bool resolve(const WgAllocation *allocation, uint64_t address, ucontext_t *context) {
    WgByteRun byte = {address, address + 1}, page = outer_pages(byte);
    lock();
    bool is_watched = wg_pending_has(&watch.pending, allocation->region.start) &&
                      !wg_byte_run_is_empty(within(page, own_pages(allocation)));
    if (is_watched) {
        bool writes = is_write(context, !search_for(allocation, page, false).stamp.number);
        if (!report_race(allocation, byte, writes, program_counter(context)))
            let_through(allocation, page, context);
    }
    unlock();
    // Another thread may have ended the watch since the fault.
    bool is_first_try = thread.retried != address;
    thread.retried = is_watched ? 0 : address;
    return is_watched || is_first_try;
}

static void end_step(ucontext_t *context) {
    set_stepping(context, false);
    lock();
    while (thread.page_count) {
        uint64_t page = thread.pages[--thread.page_count];
        WgAllocation allocation;
        if (wg_memory_find(watch.memory, page, &allocation))
            refresh(allocation.region.start, (WgByteRun){page, page + 1});
    }
    unlock();
}

// The earlier handler takes over for good. A fault then comes again by itself.
static void pass_on(int number, const siginfo_t *info) {
    if (!thread.holds_lock) {
        lock();
        retire(NULL);
        unlock();
    }
    sigaction(number, number == SIGSEGV ? &watch.segv_before : &watch.trap_before, NULL);
    if (number == SIGTRAP || info->si_code <= 0)
        raise(number);
}

static bool handle_segv(const siginfo_t *info, ucontext_t *context) {
    uint64_t address = (uint64_t)info->si_addr;
    WgAllocation allocation;
    if (info->si_code != SEGV_ACCERR || thread.holds_lock ||
        !wg_memory_find(watch.memory, address, &allocation))
        return false;
    if (allocation.is_host_visible)
        return !allocation.region.freed && resolve(&allocation, address, context);
    if ((uint64_t)allocation.region.bytes != allocation.region.start) {
        WgCaller caller = host_caller(program_counter(context));
        wg_find_host_access_to_device(&caller, is_write(context, false),
                                      &(WgBytesAt){allocation, {address, address + 1}});
        wg_guard_end_by_signal(SIGSEGV);
    }
    return false;
}

// These faults come from the program's own accesses, never from within malloc, so the handler may allocate.
static void on_fault(int number, siginfo_t *info, void *context) {
    int cause = errno;
    if (number == SIGTRAP && thread.page_count)
        end_step(context);
    else if (number == SIGTRAP || !handle_segv(info, context))
        pass_on(number, info);
    errno = cause;
}

// A forked child has no device.
static void in_child(void) {
    retire(NULL);
    unlock();
}

void wg_watch_start(WgMemory *memory) {
    watch.memory = memory;
    watch.page = (uint64_t)getpagesize();
    wg_caller_here(); // the first walk of a stack loads a library
    struct sigaction ours = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    sigaction(SIGSEGV, &ours, &watch.segv_before);
    sigaction(SIGTRAP, &ours, &watch.trap_before);
    pthread_atfork(lock, unlock, in_child);
}
