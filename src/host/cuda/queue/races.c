#include "host/cuda/queue/races.h"

#include "host/cuda/queue/findings.h"
#include "host/cuda/queue/watch.h"
#include "host/cuda/runtime.h"

enum { MOST_RUNS = 1 << 22 }; // that are pending: 64 MiB

typedef struct Conflict {
    WgOperationRace race;
    WgStamp stamp;
    bool certain;
} Conflict;

static struct {
    WgPending pending;
    WgStamps excused;
    WG_VEC(Conflict) conflicts; // of the operation that is being judged
} races;

bool wg_races_are_checked(void) {
    return !(wg_device_settings(wg_the_device())->disabled_checks &
             (WG_GLOBAL_CHECKS | 1u << WG_FINDING_RACE));
}

static const WgHostCall *call_of(const WgOperationTag *tag) {
    return tag->call;
}

static WgKernelHabits habits_of(const WgOperationTag *tag) {
    return call_of(tag)->kernel ? wg_kernel_habits(call_of(tag)->kernel) : (WgKernelHabits){0};
}

// ---- Order by other means ----

// Whether the access may be one by which its kernel learns of another's progress: a load, or an atomic that
// stands for one or takes a lock.
static bool observes(const WgOperationTag *tag, const WgAccessSite *site) {
    const WgInstruction *instruction = site->instruction;
    if (!site->is_strong || site->kind != WG_ATOMIC)
        return site->is_strong && site->kind == WG_READ;
    if (!wg_polls(instruction))
        return false;
    if (wg_instruction_has(instruction, WG_MOD_CAS) || wg_instruction_has(instruction, WG_MOD_EXCH))
        return habits_of(tag).fences;
    const WgOperand *operand = &instruction->operands[2];
    return operand->kind == WG_OPERAND_INTEGER && !operand->value;
}

static bool signals(const WgParty *writer, const WgParty *reader) {
    if (writer->site.kind == WG_READ)
        return false;
    WgCallPurpose purpose = call_of(&writer->tag)->purpose;
    if (purpose == WG_CALL_COPIES || purpose == WG_CALL_FILLS)
        return observes(&reader->tag, &reader->site);
    bool both_fence = habits_of(&writer->tag).fences && habits_of(&reader->tag).fences;
    return writer->site.is_strong &&
           (observes(&reader->tag, &reader->site) || (both_fence && reader->site.kind == WG_ATOMIC));
}

static bool is_flag(const WgOperationRace *race) {
    return !race->only_before_wait &&
           (signals(&race->earlier, &race->later) || signals(&race->later, &race->earlier));
}

static bool talks_with_host(const WgOperationTag *tag, const WgOperationAccess *access) {
    const WgAccessSite *site = &access->site;
    WgAllocation allocation;
    bool fences = habits_of(tag).fences && site->kind != WG_READ;
    if (!(site->is_strong || fences) || !wg_memory_find(wg_the_memory(), access->allocation, &allocation) ||
        !allocation.is_host_visible)
        return false;
    // A plain atomic in managed memory is nearly always a sum.
    return fences || site->kind != WG_ATOMIC || observes(tag, site) || allocation.kind == WG_MEMORY_PINNED ||
           allocation.kind == WG_MEMORY_REGISTERED || wg_instruction_has(site->instruction, WG_MOD_SYS);
}

void wg_races_excuse(const WgStamps *stamps) {
    wg_need_memory(wg_stamps_join(&races.excused, stamps) && wg_watch_retire(stamps));
}

// A kernel that sets a flag hands over what it wrote itself only if it has a fence. Gives its call, or NULL.
static const WgHostCall *unfenced_handoff(const Conflict *conflict) {
    const WgOperationRace *race = &conflict->race;
    for (size_t i = 0; i < races.conflicts.count; i++) {
        const Conflict *flag = &races.conflicts.items[i];
        bool same_pair =
            flag->stamp.chain == conflict->stamp.chain && flag->stamp.number == conflict->stamp.number;
        if (!same_pair || !is_flag(&flag->race))
            continue;
        const WgParty *setter =
            signals(&flag->race.earlier, &flag->race.later) ? &race->earlier : &race->later;
        const WgHostCall *call = call_of(&setter->tag);
        return call->kernel && !habits_of(&setter->tag).fences && setter->site.kind != WG_READ ? call : NULL;
    }
    return NULL;
}

// ---- Judging ----

typedef struct Judging {
    const WgFinishedOperation *operation;
    const WgOperationAccess *access;
} Judging;

static bool writes_same_values(const WgFinishedOperation *operation, const WgOperationRace *race) {
    WgCallPurpose earlier = call_of(&race->earlier.tag)->purpose;
    if (race->earlier.site.kind != WG_WRITE || race->later.site.kind != WG_WRITE ||
        earlier == WG_CALL_ALLOCATES || earlier == WG_CALL_FREES)
        return false;
    return operation->changed_nothing ||
           (operation->tag.values && operation->tag.values == race->earlier.tag.values);
}

static void note_conflict(void *context, const WgPendingAccess *earlier, WgByteRun shared) {
    const Judging *judging = context;
    const WgFinishedOperation *operation = judging->operation;
    WgOperationRace race = {
        .earlier = {earlier->tag, earlier->site},
        .later = {operation->tag, judging->access->site},
        .bytes.run = shared,
        .only_before_wait = wg_is_ordered_before(earlier->stamp, operation->order, true),
    };
    wg_memory_find(wg_the_memory(), judging->access->allocation, &race.bytes.allocation);
    race.same_values = writes_same_values(operation, &race);
    wg_need_memory(WG_PUSH(&races.conflicts, (Conflict){race, earlier->stamp, earlier->certain}));
}

static bool report(Conflict *conflict) {
    WgOperationRace *race = &conflict->race;
    if (is_flag(race) || (race->earlier.site.is_strong && race->later.site.is_strong))
        return true;
    race->unfenced = unfenced_handoff(conflict);
    if (wg_stamps_hold(&races.excused, conflict->stamp) && !race->unfenced)
        return wg_note_unchecked("races between operations that a flag or a host function may order");
    if (!conflict->certain)
        return wg_note_unchecked(
            "races with operations that lie very many back in a stream that was not waited for");
    return wg_find_operation_race(race);
}

void wg_races_watch(WgStamp stamp, const WgOperationTag *tag, const WgOperationAccess *access) {
    // The digests of `fix` read all memory.
    wg_need_memory(wg_device_settings(wg_the_device())->digest || wg_watch_add(stamp, tag, access));
}

static void keep(const WgFinishedOperation *operation, const WgOperationAccess *access) {
    WgStamp stamp = operation->order->stamp;
    if (races.pending.run_count + access->bytes.count > MOST_RUNS)
        wg_need_memory(
            wg_note_unchecked("races between operations, past four million separate ranges in flight"));
    else
        wg_need_memory(wg_pending_add(&races.pending, stamp, &operation->tag, access));
    if (!operation->is_watched && !wg_stamps_hold(&races.excused, stamp))
        wg_races_watch(stamp, &operation->tag, access);
}

void wg_races_judge(const WgFinishedOperation *operation, const WgStamps *done) {
    // Of a launch that was not checked, only the code is known.
    WgKernelHabits habits = habits_of(&operation->tag);
    bool has_other_order = operation->may_be_signalled ||
                           (operation->accesses->is_partial && (habits.fences || habits.uses_flags));
    races.conflicts.count = 0;
    for (size_t i = 0; i < operation->accesses->list.count; i++) {
        const WgOperationAccess *access = &operation->accesses->list.items[i];
        wg_pending_conflicts(&races.pending, operation->order, access, note_conflict,
                             &(Judging){operation, access});
        has_other_order |= talks_with_host(&operation->tag, access);
    }
    for (size_t i = 0; i < races.conflicts.count; i++)
        has_other_order |= is_flag(&races.conflicts.items[i].race);
    if (has_other_order)
        wg_races_excuse(done);
    for (size_t i = 0; i < races.conflicts.count; i++)
        wg_need_memory(report(&races.conflicts.items[i]));
    for (size_t i = 0; i < operation->accesses->list.count; i++)
        keep(operation, &operation->accesses->list.items[i]);
}

void wg_races_retire(const WgStamps *host, const WgStamps *passed) {
    wg_pending_retire(&races.pending, passed, NULL);
    wg_need_memory(wg_watch_retire(host));
}

void wg_races_forget(uint64_t allocation) {
    wg_pending_forget(&races.pending, allocation);
    wg_watch_forget(allocation);
}
