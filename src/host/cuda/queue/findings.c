#include "host/cuda/queue/findings.h"

#include "base/hash.h"
#include "base/text.h"
#include "check/findings.h"
#include "host/device/progress.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

typedef enum Form {
    OPERATION_RACE,
    HOST_RACE,
    HOST_ON_DEVICE,
    WITHIN_CALL,
    OUT_OF_BOUNDS,
    UNWRITTEN,
    UNCHECKED
} Form;

enum { MORE_LINES = 16 };

typedef struct Cause {
    Form form;
    WgOperationRace race; // the example; where there is one operation, it is the `earlier`
    WgCaller host;
    bool host_writes;
    const char *unchecked;
    uint64_t count;
    const WgInstruction *lines[MORE_LINES]; // of the kernels that take part
    size_t line_count;
} Cause;

typedef WG_VEC(Cause *) Causes;

static struct {
    pthread_mutex_t lock; // not the runtime's, which a crashed thread may hold
    Causes all;
    WgMap by_key;
    WgArena arena;
    _Atomic uint64_t operations;
} causes = {.lock = PTHREAD_MUTEX_INITIALIZER};

// ---- Counting ----

static const WgHostCall *call_of(const WgParty *party) {
    return party->tag.call;
}

static const WgInstruction *instruction_of(const WgParty *party) {
    return party->site.call ? party->site.call : party->site.instruction;
}

static void add_line(Cause *cause, const WgParty *party) {
    const WgInstruction *instruction = instruction_of(party);
    for (size_t i = 0; instruction && i < cause->line_count; i++)
        if (wg_identity(cause->lines[i]) == wg_identity(instruction))
            return;
    if (instruction && cause->line_count < MORE_LINES)
        cause->lines[cause->line_count++] = instruction;
}

// One wait cures a pair of calls, whichever came first.
static bool count(const Cause *occurrence) {
    const WgOperationRace *race = &occurrence->race;
    uintptr_t first = (uintptr_t)race->earlier.tag.call, second = (uintptr_t)race->later.tag.call;
    uintptr_t key[] = {
        occurrence->form,
        WG_MIN(first, second),
        WG_MAX(first, second),
        occurrence->form >= OUT_OF_BOUNDS ? (uintptr_t)race->earlier.site.operand : 0,
        (uintptr_t)occurrence->unchecked,
        wg_hash_bytes(0, (const void *)occurrence->host.frames, occurrence->host.count * sizeof(void *))};
    pthread_mutex_lock(&causes.lock);
    Cause *cause = wg_map_get(&causes.by_key, key, sizeof key);
    bool ok = cause || ((cause = wg_arena_copy(&causes.arena, occurrence, 1, sizeof *cause)) &&
                        WG_PUSH(&causes.all, cause) && wg_map_put(&causes.by_key, key, sizeof key, cause));
    if (ok) {
        if (cause->race.same_values && !race->same_values)
            cause->race = *race;
        cause->count++;
        add_line(cause, &race->earlier);
        add_line(cause, &race->later);
    }
    pthread_mutex_unlock(&causes.lock);
    return ok;
}

bool wg_find_operation_race(const WgOperationRace *race) {
    return count(&(Cause){.form = OPERATION_RACE, .race = *race});
}

bool wg_find_host_race(const WgParty *operation, const WgCaller *caller, bool writes,
                       const WgBytesAt *bytes) {
    return count(&(Cause){
        HOST_RACE, {.earlier = *operation, .bytes = *bytes}, .host = *caller, .host_writes = writes});
}

bool wg_find_host_access_to_device(const WgCaller *caller, bool writes, const WgBytesAt *bytes) {
    return count(&(Cause){HOST_ON_DEVICE, {.bytes = *bytes}, .host = *caller, .host_writes = writes});
}

bool wg_find_range_out_of_bounds(const WgParty *operation, const WgBytesAt *bytes) {
    return count(&(Cause){.form = OUT_OF_BOUNDS, .race = {.earlier = *operation, .bytes = *bytes}});
}

bool wg_find_range_unwritten(const WgParty *operation, const WgBytesAt *bytes) {
    return count(&(Cause){.form = UNWRITTEN, .race = {.earlier = *operation, .bytes = *bytes}});
}

bool wg_find_race_within_call(const WgOperationRace *race) {
    return count(&(Cause){.form = WITHIN_CALL, .race = *race});
}

void wg_count_operation(void) {
    causes.operations++;
}

bool wg_note_unchecked(const char *what) {
    return count(&(Cause){.form = UNCHECKED, .unchecked = what});
}

// ---- Parts of the wording ----

// The lines of calls, each looked up once.
typedef struct Places {
    WgMap by_caller;
    WgArena arena;
} Places;

typedef struct Wording {
    Places *places;
    WgArena arena;
    WgFinding finding;
    WgKernel *kernel;
    WgFindingLocation locations[4 + MORE_LINES];
} Wording;

#define SAY(wording, ...) (wg_arena_printf(&(wording)->arena, __VA_ARGS__) ?: "")

static WgSourcePlace place_of(const Wording *wording, const WgCaller *caller) {
    Places *places = wording->places;
    const WgSourcePlace *known = wg_map_get(&places->by_caller, caller, sizeof *caller);
    if (known)
        return *known;
    WgSourcePlace place = wg_caller_place(caller, &places->arena);
    wg_map_put(&places->by_caller, caller, sizeof *caller,
               wg_arena_copy(&places->arena, &place, 1, sizeof place));
    return place;
}

static const char *number(Wording *wording, uint64_t count) {
    WgText text = {0};
    wg_text_count(&text, count);
    const char *said = SAY(wording, "%s", wg_text_string(&text));
    wg_text_free(&text);
    return said;
}

// "`scale`", "cudaMemcpyAsync"
static const char *name_of(Wording *wording, const WgParty *party) {
    const WgHostCall *call = call_of(party);
    if (!call->kernel)
        return call->name;
    const char *name = wg_unqualified_name(wg_kernel_name(call->kernel));
    return SAY(wording, "`%.*s`", (int)strcspn(name, "(<"), name);
}

// The default stream has the first number.
static const char *stream_of(Wording *wording, const WgOperationTag *tag) {
    if (tag->stream_kind == WG_STREAM_LEGACY)
        return "the default stream";
    return SAY(wording, "%sstream %" PRIu64,
               tag->stream_kind == WG_STREAM_NON_BLOCKING ? "non-blocking " : "", tag->stream - 1);
}

static const char *whereabouts(Wording *wording, const WgOperationTag *tag) {
    return SAY(wording, "in %s%s", tag->in_graph ? "a graph in " : "", stream_of(wording, tag));
}

static const char *verb_of(const WgParty *party) {
    WgCallPurpose purpose = call_of(party)->purpose;
    return purpose == WG_CALL_ALLOCATES ? "allocates"
           : purpose == WG_CALL_FREES   ? "frees"
                                        : wg_access_verb(party->site.kind);
}

// "a pinned allocation of 256 bytes"
static const char *allocation_of(Wording *wording, const WgAllocation *allocation) {
    static const char *const kinds[] = {
        [WG_MEMORY_DEVICE] = "device",         [WG_MEMORY_MANAGED] = "managed", [WG_MEMORY_PINNED] = "pinned",
        [WG_MEMORY_REGISTERED] = "registered", [WG_MEMORY_VARIABLE] = "device", [WG_MEMORY_HEAP] = "heap"};
    const WgRegion *region = &allocation->region;
    if (region->name)
        return SAY(wording, "`%s`", wg_variable_name(region->name, &wording->arena) ?: region->name);
    return SAY(wording, "a %s%s allocation of %s byte%s", region->freed ? "freed " : "",
               kinds[allocation->kind], number(wording, region->size), region->size == 1 ? "" : "s");
}

static const char *bytes_of(Wording *wording, const WgBytesAt *bytes) {
    uint64_t start = bytes->allocation.region.start, first = bytes->run.start;
    const char *allocation = allocation_of(wording, &bytes->allocation);
    const char *from =
        first < start ? SAY(wording, "-%s", number(wording, start - first)) : number(wording, first - start);
    if (bytes->run.end - first == 1 || bytes->run.end <= start)
        return SAY(wording, "byte %s of %s", from, allocation);
    return SAY(wording, "bytes %s to %s of %s", from, number(wording, bytes->run.end - 1 - start),
               allocation);
}

static bool names_line(const WgFinding *finding, WgSourcePlace place) {
    for (size_t i = 0; i < finding->location_count; i++) {
        WgSourcePlace own = finding->locations[i].place;
        if (own.file && own.line == place.line && !strcmp(own.file, place.file))
            return true;
    }
    return false;
}

// What has no line is still said, in a note.
static void locate(Wording *wording, WgSourcePlace place, const char *label) {
    WgFinding *finding = &wording->finding;
    if (place.file)
        finding->locations[finding->location_count++] = (WgFindingLocation){.place = place, .label = label};
    else
        wg_finding_note(finding, SAY(wording, "%s; compile the host code with -g for its line", label));
}

static void locate_too(Wording *wording, WgSourcePlace place, const char *label) {
    WgFinding *finding = &wording->finding;
    if (place.file && !names_line(finding, place))
        finding->locations[finding->location_count++] =
            (WgFindingLocation){.place = place, .label = label, .incidental = true};
}

static bool is_users(WgSourcePlace place) {
    return place.file && !wg_is_library_file(place.file);
}

// A kernel's own line, unless that is a library's; otherwise the call's.
static void locate_party(Wording *wording, const WgParty *party, const char *object) {
    WgSourcePlace own = wg_instruction_place(instruction_of(party));
    WgSourcePlace call = is_users(own) ? own : place_of(wording, &call_of(party)->caller);
    locate(wording, call.file ? call : own,
           SAY(wording, "%s %s %s, %s", name_of(wording, party), verb_of(party), object,
               whereabouts(wording, &party->tag)));
}

static void locate_launch(Wording *wording, const WgParty *party) {
    if (call_of(party)->kernel)
        locate_too(wording, place_of(wording, &call_of(party)->caller),
                   SAY(wording, "%s is launched here, %s", name_of(wording, party),
                       whereabouts(wording, &party->tag)));
}

static void locate_host(Wording *wording, const Cause *cause) {
    locate(wording, place_of(wording, &cause->host),
           SAY(wording, "the host %s %s", cause->host_writes ? "writes" : "reads",
               bytes_of(wording, &cause->race.bytes)));
}

// ---- Each form ----

static void note_early_return(Wording *wording, const WgParty *party) {
    const WgHostCall *call = call_of(party);
    if (call->seems_to_wait && party->site.kind != WG_READ)
        wg_finding_note(&wording->finding,
                        SAY(wording, "%s may return before its bytes have arrived%s", call->name,
                            call->purpose == WG_CALL_COPIES
                                ? ", unless the copy is to the host or from pinned memory"
                                : ""));
}

static void explain_missing_order(Wording *wording, const WgOperationRace *race) {
    WgFinding *finding = &wording->finding;
    const WgOperationTag *first = &race->earlier.tag, *second = &race->later.tag;
    const char *earlier = name_of(wording, &race->earlier), *later = name_of(wording, &race->later);
    if (race->only_before_wait) {
        wg_finding_note(finding,
                        SAY(wording,
                            "%s is a programmatic dependent launch, so it may start before %s has ended",
                            later, earlier));
        finding->help = "call cudaGridDependencySynchronize() before this access";
    } else if (race->unfenced) {
        wg_finding_note(finding, "a flag joins the two kernels, but the write may arrive after it");
        finding->help = SAY(wording, "put __threadfence() between the write and the flag in %s",
                            race->unfenced == first->call ? earlier : later);
    } else if (first->stream == second->stream) {
        wg_finding_note(finding, "no path of the graph's edges leads from one to the other");
        finding->help =
            SAY(wording, "make %s depend on %s: add an edge, or in a capture a cudaStreamWaitEvent", later,
                earlier);
    } else {
        const char *from = stream_of(wording, first), *to = stream_of(wording, second);
        note_early_return(wording, &race->earlier);
        wg_finding_note(finding,
                        first->stream_kind == WG_STREAM_LEGACY || second->stream_kind == WG_STREAM_LEGACY
                            ? "a non-blocking stream and the default stream do not wait for each other"
                            : "no event and no wait of the host lies between them");
        finding->help =
            SAY(wording,
                "record an event in %s after %s, and give it to cudaStreamWaitEvent in %s before %s; or "
                "put both in one stream",
                from, earlier, to, later);
    }
}

static void word_operation_race(Wording *wording, const Cause *cause) {
    const WgOperationRace *race = &cause->race;
    WgFinding *finding = &wording->finding;
    bool in_later = call_of(&race->later)->kernel;
    wording->kernel = call_of(in_later ? &race->later : &race->earlier)->kernel;
    const char *other = name_of(wording, in_later ? &race->earlier : &race->later);
    // Without lines, the names alone tell causes apart.
    const char *first = call_of(&race->earlier)->name, *second = call_of(&race->later)->name;
    bool is_sorted = strcmp(first, second) < 0;
    finding->cause = SAY(wording, "%s and %s", is_sorted ? first : second, is_sorted ? second : first);
    if (!wording->kernel)
        finding->message = SAY(wording, "race between %s and %s", name_of(wording, &race->earlier), other);
    else if (race->only_before_wait)
        finding->message = SAY(wording, "race with %s before the dependent launch's wait", other);
    else
        finding->message =
            SAY(wording, "race with %s of another %s", other,
                race->earlier.tag.stream == race->later.tag.stream ? "branch of the graph" : "stream");
    locate_party(wording, &race->later, bytes_of(wording, &race->bytes));
    locate_party(wording, &race->earlier, "the same bytes");
    locate_launch(wording, &race->later);
    locate_launch(wording, &race->earlier);
    explain_missing_order(wording, race);
    if (race->same_values) {
        finding->severity = WG_SEVERITY_WARNING;
        finding->message = SAY(wording, "%s (both write the same value)", finding->message);
    }
}

static void word_host_race(Wording *wording, const Cause *cause) {
    const WgParty *operation = &cause->race.earlier;
    const WgHostCall *call = call_of(operation);
    WgFinding *finding = &wording->finding;
    const char *verb = cause->host_writes ? "changes" : "reads";
    bool is_source = operation->site.kind == WG_READ;
    wording->kernel = call->kernel;
    finding->cause = SAY(wording, "the host and %s", call->name);
    finding->message = call->kernel ? SAY(wording, "the host %s, without waiting, what is %s", verb,
                                          is_source ? "read" : "written")
                                    : SAY(wording, "the host %s the %s of %s before waiting for it", verb,
                                          is_source ? "source" : "target", call->name);
    locate_host(wording, cause);
    locate_party(wording, operation, "that memory");
    locate_launch(wording, operation);
    note_early_return(wording, operation);
    wg_finding_note(
        finding, SAY(wording, "on a GPU, %s may not even have started by then", name_of(wording, operation)));
    finding->help =
        SAY(wording, "first call cudaStreamSynchronize on %s, or wait for an event recorded there after %s",
            stream_of(wording, &operation->tag), name_of(wording, operation));
}

static void word_host_on_device(Wording *wording, const Cause *cause) {
    WgFinding *finding = &wording->finding;
    finding->kind = WG_FINDING_OUT_OF_BOUNDS;
    finding->cause = "device pointer on the host";
    finding->message =
        SAY(wording, "the host %s through a device pointer", cause->host_writes ? "writes" : "reads");
    locate_host(wording, cause);
    wg_finding_note(
        finding, "the host cannot reach device memory, so the program crashes here, as it does with a GPU");
    finding->help = "copy the bytes with cudaMemcpy, or allocate them with cudaMallocManaged";
}

static const char *operand_of(const WgParty *party) {
    return party->site.operand ? party->site.operand : "an operand";
}

static void word_within_call(Wording *wording, const Cause *cause) {
    const WgParty *result = &cause->race.earlier, *other = &cause->race.later;
    WgFinding *finding = &wording->finding;
    const char *call = call_of(result)->name, *name = operand_of(result);
    finding->cause = SAY(wording, "%s and %s", name, operand_of(other));
    locate_party(wording, result, bytes_of(wording, &cause->race.bytes));
    wg_finding_note(finding, "on a GPU, many blocks compute parts of the result at once");
    if (other->site.kind == WG_READ) {
        finding->message =
            SAY(wording, "%s writes %s over %s, which it reads", call, name, operand_of(other));
        finding->help = "this call cannot work in place: give the result memory of its own";
    } else {
        finding->message = SAY(wording, "%s writes some bytes of %s more than once", call, name);
        finding->help = "check the stride or the pointers of the batches, which must not overlap";
    }
}

static void word_out_of_bounds(Wording *wording, const Cause *cause) {
    const WgParty *operation = &cause->race.earlier;
    const WgBytesAt *bytes = &cause->race.bytes;
    const WgRegion *region = &bytes->allocation.region;
    WgFinding *finding = &wording->finding;
    finding->kind = WG_FINDING_OUT_OF_BOUNDS;
    finding->cause = operand_of(operation);
    finding->message =
        SAY(wording, "%s %s %s %s", call_of(operation)->name, verb_of(operation), operand_of(operation),
            !region->start                     ? "outside device memory"
            : region->freed                    ? "after it was freed"
            : bytes->run.start < region->start ? "before the start of its allocation"
                                               : "past the end of its allocation");
    locate_party(wording, operation,
                 region->start ? bytes_of(wording, bytes) : "memory that CUDA did not allocate or register");
    finding->help = !region->start  ? "pass a device pointer"
                    : region->freed ? "free the memory after its last use"
                                    : "check the sizes and strides against the allocation";
}

static void word_unwritten(Wording *wording, const Cause *cause) {
    const WgParty *operation = &cause->race.earlier;
    WgFinding *finding = &wording->finding;
    finding->kind = WG_FINDING_UNINITIALIZED;
    finding->cause = operand_of(operation);
    finding->message = SAY(wording, "%s computes with unwritten bytes of %s", call_of(operation)->name,
                           operand_of(operation));
    locate_party(wording, operation, bytes_of(wording, &cause->race.bytes));
    wg_finding_note(finding,
                    "nothing has written there since the allocation, and a GPU does not clear fresh memory");
    finding->help = "write or clear all of it first";
}

static void record(WgDevice *device, const Cause *cause, uint64_t position, Places *places) {
    static void (*const words[])(Wording * wording, const Cause *cause) = {
        [OPERATION_RACE] = word_operation_race, [HOST_RACE] = word_host_race,
        [HOST_ON_DEVICE] = word_host_on_device, [OUT_OF_BOUNDS] = word_out_of_bounds,
        [UNWRITTEN] = word_unwritten,           [WITHIN_CALL] = word_within_call,
    };
    WgError ignored; // the checkpoint that follows will fail too, and say so
    if (cause->form == UNCHECKED) {
        wg_device_remark(device, &(WgRemark){.kind = WG_REMARK_UNCHECKED, .message = cause->unchecked},
                         &ignored);
        return;
    }
    Wording wording = {.places = places,
                       .finding = {.kind = WG_FINDING_RACE,
                                   .severity = WG_SEVERITY_ERROR,
                                   .space = WG_IN_GLOBAL,
                                   .count = cause->count,
                                   .order.step = position,
                                   .locations = wording.locations}};
    words[cause->form](&wording, cause);
    for (size_t i = 0; i < cause->line_count; i++)
        if (is_users(wg_instruction_place(cause->lines[i])))
            locate_too(&wording, wg_instruction_place(cause->lines[i]), "and so here");
    if (!wording.finding.location_count)
        wording.finding.location_count = 1; // an empty place
    wg_device_add_finding(device, wording.kernel, &wording.finding, &ignored);
    wg_arena_free(&wording.arena);
}

// The device's lock is not taken under this one, since a launch may hold it and wait for the watch.
void wg_record_operation_findings(WgDevice *device) {
    pthread_mutex_lock(&causes.lock);
    Cause **all = causes.all.items;
    size_t total = causes.all.count;
    causes.all = (Causes){0};
    wg_map_free(&causes.by_key);
    causes.by_key = (WgMap){0};
    pthread_mutex_unlock(&causes.lock);
    WgError ignored;
    uint64_t operations = atomic_exchange(&causes.operations, 0);
    if (operations)
        wg_device_count_operations(device, operations, &ignored);
    Places places = {0};
    for (size_t i = 0; i < total; i++)
        record(device, all[i], i, &places);
    wg_map_free(&places.by_caller);
    wg_arena_free(&places.arena);
    free((void *)all);
}
