#include "check/global/oracle.h"

#include <string.h>

enum { MAX_ACCESSES = 2048, MAX_BLOCKS = 4, BLOCK_THREADS = 34, SCOPES = WG_SCOPE_DEVICE + 1, WIDEST = 16 };

typedef struct Set {
    uint64_t bits[MAX_ACCESSES / 64];
} Set;

// Besides what it knows, a thread has for each scope what its fences have released, and what its relaxed
// reads have seen.
typedef struct Knowledge {
    Set known, fenced[SCOPES], observed[SCOPES];
} Knowledge;

typedef struct Thread {
    Knowledge knowledge;
    Set issued, committed; // bulk copies
    bool has_synchronised; // since its last access
} Thread;

typedef struct Access {
    uint32_t line;
    uint32_t block, thread;
    uint64_t address; // in shared memory, past all of global memory
    uint32_t bytes;
    WgAccessKind kind;
    WgMemoryOrder order;
    WgScope scope;
    bool is_shared, has_value;
    uint8_t value[WIDEST];
    Set before;           // it
    Set released[SCOPES]; // by a strong write
    Set observers;        // of a strong write
} Access;

static struct {
    const Program *program;
    Thread threads[MAX_BLOCKS][BLOCK_THREADS];
    Knowledge arrived[MAX_BLOCKS];
    Set in_cluster[MAX_BLOCKS], cluster_completed[MAX_BLOCKS];
    uint32_t count;
    bool is_full;
} run;

static Access accesses[MAX_ACCESSES];

void add_verdict(Verdicts *verdicts, uint32_t a, uint32_t b, Verdict verdict) {
    uint8_t *pair = &verdicts->pairs[WG_MIN(a, b)][WG_MAX(a, b)];
    *pair = WG_MAX(*pair, verdict);
}

static bool has(const Set *set, uint32_t member) {
    return set->bits[member / 64] >> member % 64 & 1;
}

static void include(Set *set, uint32_t member) {
    set->bits[member / 64] |= UINT64_C(1) << member % 64;
}

static void unite(Set *set, const Set *other) {
    for (size_t i = 0; i < WG_COUNT(set->bits); i++)
        set->bits[i] |= other->bits[i];
}

static bool intersect(const Set *a, const Set *b) {
    for (size_t i = 0; i < WG_COUNT(a->bits); i++)
        if (a->bits[i] & b->bits[i])
            return true;
    return false;
}

void oracle_start(const Program *program) {
    memset(&run, 0, sizeof run);
    run.program = program;
}

// ---- Accesses ----

static WgScope scope_of_both(const Access *a, const Access *b) {
    uint32_t size = WG_MAX(run.program->cluster, 1);
    return a->block == b->block                 ? WG_SCOPE_BLOCK
           : a->block / size == b->block / size ? WG_SCOPE_CLUSTER
                                                : WG_SCOPE_DEVICE;
}

static bool is_strong(const Access *access) {
    return access->order != WG_WEAK;
}

static bool are_morally_strong(const Access *a, const Access *b) {
    return is_strong(a) && is_strong(b) && WG_MIN(a->scope, b->scope) >= scope_of_both(a, b);
}

static bool is_strong_write_of(const Access *write, const Access *read) {
    return is_strong(write) && write->kind != WG_READ && write->address == read->address;
}

// Back from the write that it reads, through atomics, and through a thread's own earlier writes.
static void read_flag(Knowledge *reader, uint32_t index) {
    const Access *read = &accesses[index], *later = NULL;
    bool only_atomics_since = true;
    for (Access *write = &accesses[index]; write-- != accesses;) {
        if (!is_strong_write_of(write, read))
            continue;
        if (later && later->kind == WG_WRITE &&
            (later->block != write->block || later->thread != write->thread))
            break;
        for (WgScope scope = scope_of_both(read, write); scope <= WG_MIN(read->scope, write->scope); scope++)
            unite(wg_acquires(read->order) ? &reader->known : &reader->observed[scope],
                  &write->released[scope]);
        if (only_atomics_since && are_morally_strong(read, write))
            include(&write->observers, index);
        only_atomics_since &= write->kind == WG_ATOMIC;
        later = write;
    }
}

static bool result_is_read(const WgInstruction *instruction) {
    return instruction->operands[0].written && !strstr(instruction->text, "%unread");
}

// A waiting loop would soon fill the list.
static bool repeats_a_poll(const Access *poll) {
    for (const Access *earlier = poll; poll->kind == WG_READ && is_strong(poll) && earlier-- != accesses;) {
        if (is_strong_write_of(earlier, poll))
            return false;
        if (earlier->block == poll->block && earlier->thread == poll->thread)
            return earlier->line == poll->line && earlier->address == poll->address &&
                   has(&poll->before, (uint32_t)(earlier - accesses)) &&
                   !memcmp(&earlier->released[0], &poll->before, sizeof(Set));
    }
    return false;
}

static void add_access(uint32_t block, uint32_t index, const WgAccess *event) {
    Thread *thread = &run.threads[block][index];
    Knowledge *knowledge = &thread->knowledge;
    Access *access = &accesses[run.count];
    bool is_shared = event->space == WG_SHARED;
    *access = (Access){
        .line = event->instruction->ptx_line,
        .block = block,
        .thread = index,
        .address =
            is_shared ? MEMORY_BYTES + 4 * block : wg_global_address(event, index) - event->region->start,
        .bytes = event->bytes,
        .kind = event->kind,
        .order = event->order,
        .scope = event->scope,
        .is_shared = is_shared,
        .has_value = event->stored,
        .before = knowledge->known,
    };
    if (!thread->has_synchronised && repeats_a_poll(access))
        return;
    thread->has_synchronised = false;
    if (event->stored)
        event->stored(event, index, access->value);
    if (is_strong(access) && result_is_read(event->instruction))
        read_flag(knowledge, run.count);
    access->before = knowledge->known;
    include(event->async ? &thread->issued : &knowledge->known, run.count++);
    for (WgScope scope = 0; scope <= WG_SCOPE_DEVICE; scope++)
        access->released[scope] = wg_releases(access->order) || access->kind == WG_READ
                                      ? knowledge->known
                                      : knowledge->fenced[scope];
}

void oracle_access(uint32_t first_block, const WgAccess *access) {
    if (access->space == WG_GLOBAL || access->order != WG_WEAK)
        WG_EACH_THREAD (thread, access->mask)
            if (!(run.is_full |= run.count == MAX_ACCESSES))
                add_access(first_block + access->block, thread, access);
}

// ---- Synchronisation ----

static void learn(Knowledge *knowledge, const Knowledge *other) {
    unite(&knowledge->known, &other->known);
    for (WgScope scope = 0; scope <= WG_SCOPE_DEVICE; scope++) {
        unite(&knowledge->fenced[scope], &other->fenced[scope]);
        unite(&knowledge->observed[scope], &other->observed[scope]);
    }
}

static void fence(Knowledge *knowledge, const WgSync *sync) {
    for (WgScope scope = 0; sync->order != WG_RELEASE && scope <= sync->scope; scope++)
        unite(&knowledge->known, &knowledge->observed[scope]);
    for (WgScope scope = 0; sync->order != WG_ACQUIRE && scope <= sync->scope; scope++)
        knowledge->fenced[scope] = knowledge->known;
}

static void sync_thread(uint32_t first_block, uint32_t block, Thread *thread, const WgSync *sync) {
    thread->has_synchronised = true;
    switch (sync->kind) {
    case WG_SYNC_BLOCK:
    case WG_SYNC_WARP:
    case WG_SYNC_BARRIER_ARRIVE: learn(&run.arrived[block], &thread->knowledge); break;
    case WG_SYNC_FENCE: fence(&thread->knowledge, sync); break;
    case WG_SYNC_CLUSTER_ARRIVE: unite(&run.in_cluster[first_block], &thread->knowledge.known); break;
    case WG_SYNC_CLUSTER_WAIT: unite(&thread->knowledge.known, &run.cluster_completed[first_block]); break;
    case WG_SYNC_COMMIT: thread->committed = thread->issued; break;
    case WG_SYNC_WAIT_GROUP:
        if (!strstr(sync->instruction->text, ".read"))
            unite(&thread->knowledge.known, &thread->committed);
        break;
    default: break;
    }
}

// The programs have one barrier under way in a block at a time.
void oracle_sync(uint32_t first_block, const WgSync *sync) {
    uint32_t block = first_block + sync->block;
    if (sync->kind == WG_SYNC_CLUSTER_PHASE)
        run.cluster_completed[first_block] = run.in_cluster[first_block];
    if (!sync->mask)
        return;
    WG_EACH_THREAD (index, sync->mask)
        sync_thread(first_block, block, &run.threads[block][index], sync);
    if (sync->kind != WG_SYNC_BLOCK && sync->kind != WG_SYNC_WARP && sync->kind != WG_SYNC_BARRIER_PASS)
        return;
    WG_EACH_THREAD (index, sync->mask)
        learn(&run.threads[block][index].knowledge, &run.arrived[block]);
    memset(&run.arrived[block], 0, sizeof run.arrived[block]);
}

// ---- Every pair ----

static bool store_the_same(const Access *a, const Access *b) {
    bool same = a->has_value && b->has_value;
    for (uint64_t byte = WG_MAX(a->address, b->address);
         same && byte < WG_MIN(a->address + a->bytes, b->address + b->bytes); byte++)
        same = a->value[byte - a->address] == b->value[byte - b->address];
    return same;
}

static Verdict judge_pair(uint32_t index, const Access *later) {
    const Access *earlier = &accesses[index];
    if (earlier->address >= later->address + later->bytes ||
        later->address >= earlier->address + earlier->bytes || earlier->is_shared ||
        (earlier->kind == WG_READ && later->kind == WG_READ) || has(&later->before, index) ||
        intersect(&earlier->observers, &later->before))
        return NO_RACE;
    if (are_morally_strong(earlier, later))
        return earlier->order == WG_VOLATILE || later->order == WG_VOLATILE ? WARNING : NO_RACE;
    return store_the_same(earlier, later) ? WARNING : ERROR;
}

bool oracle_judge(Verdicts *verdicts) {
    for (const Access *later = accesses; later < accesses + run.count; later++)
        for (uint32_t index = 0; index < later - accesses; index++) {
            Verdict verdict = judge_pair(index, later);
            if (verdict)
                add_verdict(verdicts, accesses[index].line, later->line, verdict);
        }
    return !run.is_full;
}
