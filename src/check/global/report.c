#include "check/global/report.h"

#include "check/race/direction.h"
#include "check/race/excerpt.h"
#include "check/race/wording.h"

#include <inttypes.h>
#include <string.h>

typedef struct WgGlobalCause {
    WgGlobalRace example;
    uint64_t count; // of cells
    bool is_absorbed;
} Cause;

// ---- Causes ----

typedef struct Key {
    uint32_t lines[2], is_volatile;
} Key;

static Key key_of(const WgRaceSite *a, const WgRaceSite *b, bool is_volatile) {
    return (Key){{WG_MIN(a->line, b->line), WG_MAX(a->line, b->line)}, is_volatile};
}

// The example whose cure does for the others comes first.
static uint32_t rank_of(const WgGlobalRace *found) {
    return found->race.form << 4 | !found->across_clusters << 3 |
           (found->race.earlier.block == found->race.later.block) << 2 |
           wg_race_in_one_warp(&found->race) << 1 | (found->missing == WG_MISSING_ACQUIRE);
}

void wg_global_causes_add(void *context, const WgGlobalRace *found) {
    WgGlobalCauses *causes = context;
    Key key = key_of(found->race.earlier.site, found->race.later.site, wg_race_is_volatile(found->race.form));
    Cause *cause = wg_map_get(&causes->by_lines, &key, sizeof key);
    if (!cause) {
        cause = wg_arena_copy(&causes->arena, &(Cause){.example = *found}, 1, sizeof *cause);
        if (!cause || !WG_PUSH(&causes->all, cause) ||
            !wg_map_put(&causes->by_lines, &key, sizeof key, cause)) {
            causes->failed = true;
            return;
        }
    }
    uint32_t rank = rank_of(found), best = rank_of(&cause->example);
    if (rank != best ? rank < best : found->address < cause->example.address)
        cause->example = *found;
    // One entry for 64 cells, as a mask.
    uint64_t cell = found->address / found->race.bytes,
             group[] = {(uintptr_t)cause, cell / 64, found->race.bytes};
    uintptr_t counted = (uintptr_t)wg_map_get(&causes->counted, group, sizeof group),
              bit = (uintptr_t)1 << cell % 64;
    if (!(counted & bit)) {
        cause->count++;
        causes->failed |= !wg_map_put(&causes->counted, group, sizeof group, (void *)(counted | bit));
    }
}

bool wg_global_causes_settle(void *context, const WgRaceSite *a, const WgRaceSite *b) {
    Key key = key_of(a, b, false);
    const Cause *cause = wg_map_get(&((WgGlobalCauses *)context)->by_lines, &key, sizeof key);
    return cause && wg_race_is_error(cause->example.race.form);
}

void wg_global_causes_free(WgGlobalCauses *causes) {
    free((void *)causes->all.items);
    wg_map_free(&causes->by_lines);
    wg_map_free(&causes->counted);
    wg_arena_free(&causes->arena);
}

// `old = total; total = old + 1` on two lines is one lost update, not a race of the read and another of the
// stores.
static void join_lost_update(WgGlobalCauses *causes, Cause *stores) {
    const WgRaceSite *read = stores->example.read, *store = stores->example.race.later.site;
    Key key = key_of(read, store, wg_race_is_volatile(stores->example.race.form));
    Cause *reads = wg_map_get(&causes->by_lines, &key, sizeof key);
    if (reads && reads != stores && read->line != store->line) {
        reads->is_absorbed = true;
        stores->example.race.earlier.site = read;
    }
}

// ---- Words ----

static WgDim3 unflatten(uint64_t index, WgDim3 size) {
    return (WgDim3){(uint32_t)(index % size.x), (uint32_t)(index / size.x % size.y),
                    (uint32_t)(index / size.x / size.y)};
}

static const char *say_side(WgFindings *findings, const WgTraceInput *input, WgRaceSide side) {
    const WgCheckContext *context = findings->context;
    if (side.block == WG_SOME_CLUSTER)
        return "a thread of another block";
    WgDim3 size = context->cluster,
           clusters = {context->grid.x / size.x, context->grid.y / size.y, context->grid.z / size.z};
    WgDim3 cluster = unflatten(input->traces[side.block / context->cluster_blocks].cluster, clusters);
    WgDim3 within = unflatten(side.block % context->cluster_blocks, size);
    WgDim3 block = {cluster.x * size.x + within.x, cluster.y * size.y + within.y,
                    cluster.z * size.z + within.z};
    WgName thread_name = wg_thread_name(context, side.thread), block_name = wg_block_name(context, block);
    if (context->grid.x == 1 && context->grid.y == 1 && context->grid.z == 1)
        return wg_say(findings, "%s", thread_name.text);
    return wg_say(findings, "%s of %s", thread_name.text, block_name.text);
}

// Gives the number, from 1, of the pointer among the kernel's arguments that lies closest below the address;
// or 0.
static uint32_t find_argument(const WgCheckContext *context, const WgRegion *region, uint64_t address,
                              uint64_t *pointer) {
    const WgFunction *kernel = context->kernel.function;
    uint32_t number = 0;
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        uint64_t value;
        if (kernel->parameters[i]->size != sizeof value || kernel->parameters[i]->is_array)
            continue;
        memcpy(&value, (const uint8_t *)context->parameters + kernel->parameters[i]->offset, sizeof value);
        if (value >= region->start && value <= address && (!number || value > *pointer)) {
            number = i + 1;
            *pointer = value;
        }
    }
    return number;
}

// Triton's hook puts the Python name at the end of a parameter's.
static const char *say_argument(WgFindings *findings, uint32_t number) {
    const char *own = strstr(findings->context->kernel.function->parameters[number - 1]->name, "_$_");
    return own ? wg_say(findings, "`%s`", own + strlen("_$_")) : wg_say(findings, "argument %u", number);
}

static const char *say_bytes(WgFindings *findings, const WgRegion *region, const WgGlobalRace *found) {
    uint64_t start = region->start;
    uint32_t argument = region->name ? 0 : find_argument(findings->context, region, found->address, &start);
    const char *name = NULL;
    WgText element = {0};
    if (argument && wg_name_argument(findings->context, argument - 1, found->address - start,
                                     found->race.bytes, &name, &element)) {
        name = wg_say(findings, "%s", wg_text_string(&element));
        findings->failed |= element.failed;
        wg_text_free(&element);
        return name;
    }
    const char *whole = name           ? wg_say(findings, "`%s`", name)
                        : region->name ? wg_say_symbol(findings, region->name)
                        : argument     ? say_argument(findings, argument)
                                       : wg_say(findings, "an allocation of %" PRIu64 " bytes", region->size);
    uint64_t first = found->address - start;
    if (found->race.bytes == 1)
        return wg_say(findings, "byte %" PRIu64 " of %s", first, whole);
    return wg_say(findings, "bytes %" PRIu64 "..%" PRIu64 " of %s", first, first + found->race.bytes - 1,
                  whole);
}

static WgFindingLocation locate(WgFindings *findings, const WgTraceInput *input, WgRaceSide side,
                                const char *bytes) {
    const char *label =
        wg_say(findings, "%s %s %s", say_side(findings, input, side), wg_race_verb(side.site), bytes);
    return wg_findings_locate(findings, side.site->call_site, label);
}

static const char *say_at(WgFindings *findings, const WgInstruction *instruction, const char *what,
                          const WgFinding *finding) {
    return wg_race_say_instruction(findings, (WgCallSite){instruction, NULL}, what, finding);
}

static bool has_grid_barrier(const WgCheckContext *context) {
    const WgInstruction *poll = wg_find_poll(context);
    return poll && poll->place && strstr(poll->place->file, "cooperative_groups/");
}

static const char *cure_hand_off(WgFindings *findings, const WgKernelSurvey *survey,
                                 const WgGlobalRace *found, const WgFinding *finding) {
    if (has_grid_barrier(findings->context))
        return "put `grid.sync()` between the two, where all threads of the grid reach it";
    if (found->missing == WG_MISSING_BARRIER_BEFORE)
        return "thread 0 of the other block hands over only its own accesses: put `__syncthreads()` "
               "before it sets the flag or the counter, or gives the lock back";
    if (found->missing == WG_MISSING_BARRIER_AFTER)
        return "thread 0 has waited for the other block, but the others of its block have not: put "
               "`__syncthreads()` after its wait";
    if (survey->narrow_fence && (found->missing == WG_MISSING_ACQUIRE || !survey->device_fence))
        return wg_say(findings, "%s does not reach other blocks: make it `__threadfence()`",
                      say_at(findings, survey->narrow_fence, "fence", finding));
    if (found->missing == WG_MISSING_ACQUIRE)
        return "the other block has released its access, but this thread has not acquired it: put "
               "`__threadfence()` after the "
               "flag or the counter is seen, or read that with acquire order";
    const char *narrow = survey->narrow_fence
                             ? wg_say(findings, "; %s does not reach other blocks",
                                      say_at(findings, survey->narrow_fence, "fence", finding))
                             : "";
    return wg_say(
        findings,
        "a flag, a counter or a lock orders other data only with `__threadfence()`, or a release, between "
        "the "
        "first access and setting it, and the same fence, or an acquire, between seeing it and the second; "
        "where one thread does so for its block, `__syncthreads()` must stand on both sides%s",
        narrow);
}

static bool has_narrow_scope(const WgRaceSite *site) {
    return site->order > WG_VOLATILE && site->scope != WG_SCOPE_DEVICE;
}

// No barrier reaches from one cluster to another, so the cures of shared memory do not serve.
static void word_across_clusters(WgFindings *findings, const WgKernelSurvey *survey,
                                 const WgGlobalRace *found, WgFinding *finding) {
    const WgRaceSite *earlier = found->race.earlier.site, *later = found->race.later.site;
    if (found->race.form == WG_RACE_VOLATILE) {
        finding->help = "for a flag, use `cuda::atomic_ref` with release and acquire, or `__threadfence()` "
                        "both before it is set "
                        "and after it is seen; for other data, order the blocks with such a flag";
    } else if (found->race.form == WG_RACE_UPDATE && wg_orders_clusters(survey)) {
        const char *cure = cure_hand_off(findings, survey, found, finding);
        if (found->missing == WG_MISSING_ORDER)
            wg_finding_note(finding, cure);
        else
            finding->help = cure;
    } else if (found->race.form != WG_RACE_PLAIN || finding->severity != WG_SEVERITY_ERROR) {
        return;
    } else if (earlier->order != WG_WEAK && later->order != WG_WEAK &&
               (has_narrow_scope(earlier) || has_narrow_scope(later))) {
        finding->notes[0] = "atomics exclude each other only if the scope of each includes both threads";
        finding->help = "give all atomics on these bytes the scope of the device: `atomicAdd`, not "
                        "`atomicAdd_block`; `cuda::thread_scope_device`";
    } else if (earlier->kind == WG_WRITE && later->kind == WG_WRITE && earlier->line == later->line &&
               !survey->traits.flags) {
        finding->help = "let each block write cells of its own: check that the index depends on `blockIdx`; "
                        "to combine their values, use an atomic";
    } else if (survey->observes && earlier->kind != WG_ATOMIC && later->kind != WG_ATOMIC) {
        finding->help = cure_hand_off(findings, survey, found, finding);
    } else {
        finding->help = earlier->kind == WG_ATOMIC || later->kind == WG_ATOMIC
                            ? "make both accesses atomic (`cuda::atomic_ref`), or move the plain one out of "
                              "this launch; `cudaMemset` clears a sum"
                            : "write the results to another array, or split the kernel into two launches; "
                              "`__syncthreads()` orders only one block";
    }
    if (found->race.form == WG_RACE_PLAIN)
        wg_finding_note(finding,
                        "the threads are in different blocks, which a GPU runs in any order or at once");
}

static void report(WgFindings *findings, const WgTraceInput *input, const Cause *cause,
                   bool count_is_partial) {
    enum { IN_GLOBAL = 1 << 8 }; // a generic access may race in shared memory too
    WgGlobalRace found = cause->example;
    WgRace *race = &found.race;
    WgCause key = {{race->later.site->call_site, race->earlier.site->call_site},
                   WG_FINDING_RACE,
                   WG_NO_VARIABLE,
                   IN_GLOBAL | race->form,
                   rank_of(&found)};
    if (wg_findings_repeat(findings, &key, cause->count))
        return;
    WgDirection direction = race->form == WG_RACE_PLAIN && !found.across_clusters
                                ? wg_race_orient(findings, race)
                                : WG_UNKNOWN_DIRECTION;
    const WgRegion *region = wg_region_at(input, found.address);
    const char *bytes = region ? say_bytes(findings, region, &found) : "global memory";
    WgFindingLocation locations[] = {locate(findings, input, race->later, bytes),
                                     locate(findings, input, race->earlier, bytes)};
    WgFinding finding = {
        .severity = wg_race_is_error(race->form) ? WG_SEVERITY_ERROR : WG_SEVERITY_WARNING,
        .space = WG_IN_GLOBAL,
        .cause = wg_race_cause_tag(race->form),
        .count = cause->count,
        .locations = locations,
        .location_count = WG_COUNT(locations),
    };
    if (findings->failed)
        return;
    wg_race_word(findings, race, direction,
                 region && region->name ? wg_say_symbol(findings, region->name) : "global memory", &finding);
    if (race->earlier.site->async == WG_ASYNC_BULK && !found.across_clusters)
        finding.help = "commit the copy and wait for its group with `cp.async.bulk.wait_group`, not `.read`, "
                       "which waits only "
                       "until the source has been read; other threads also need a barrier after that";
    if (found.across_clusters && finding.cure != WG_CURE_ATOMIC)
        finding.cure = WG_CURE_OTHER;
    if (found.across_clusters)
        word_across_clusters(findings, &input->recordings->sites.survey, &found, &finding);
    if (count_is_partial)
        wg_finding_note(&finding, "more cells race than were counted");
    wg_findings_add(findings, &key, &finding);
}

void wg_global_causes_report(WgGlobalCauses *causes, WgFindings *findings, const WgTraceInput *input,
                             bool counts_are_partial) {
    for (size_t i = 0; i < causes->all.count; i++)
        if (causes->all.items[i]->example.read)
            join_lost_update(causes, causes->all.items[i]);
    for (size_t i = 0; i < causes->all.count; i++)
        if (!causes->all.items[i]->is_absorbed)
            report(findings, input, causes->all.items[i], counts_are_partial);
    findings->failed |= causes->failed;
}
