#include "check/global/sites.h"

#include "check/global/replicas.h"
#include "check/race/uses.h"

#include <string.h>

static bool calls_free(const WgInstruction *instruction) {
    const WgOperand *callee = &instruction->operands[1];
    return wg_instruction_is(instruction, WG_OP_CALL) && callee->kind == WG_OPERAND_FUNCTION &&
           !strcmp(callee->function->name, "free");
}

static void survey_instruction(WgKernelSurvey *survey, const WgInstruction *instruction) {
    const WgOpcode *opcode = instruction->opcode;
    if (opcode->access && opcode->access != WG_COPIES && !opcode->async && wg_may_be_global(instruction)) {
        unsigned bytes = wg_type_bits(instruction->types[0]) * instruction->vector_size / 8;
        if (opcode->family == WG_FAMILY_MEMORY || opcode->access == WG_STORES)
            survey->cell_shift = WG_MIN(survey->cell_shift, bytes / 2);
    }
    if (!survey->observes_shared && survey->traits.flags && opcode->access && wg_polls(instruction))
        survey->observes_shared = instruction->space != WG_GLOBAL && wg_result_is_used(instruction);
    if (wg_instruction_does(instruction, WG_FENCES) && !wg_instruction_has(instruction, WG_MOD_PROXY) &&
        !wg_instruction_has(instruction, WG_MOD_MBARRIER_INIT)) {
        const WgInstruction **fence =
            instruction->scope == WG_SCOPE_DEVICE ? &survey->device_fence : &survey->narrow_fence;
        *fence = *fence ? *fence : instruction;
    }
    survey->counts_arrivals |=
        wg_instruction_is(instruction, WG_OP_BARRIER_CLUSTER) ||
        (wg_instruction_does(instruction, WG_BLOCK_BARRIER) && instruction->operand_count > 1);
    survey->frees |= calls_free(instruction);
}

void wg_traced_sites_init(WgTracedSites *sites, const WgCheckContext *context) {
    WgSimdLevel level = context->kernel.fast_paths & WG_FAST_VECTORS ? wg_simd_level() : WG_SIMD_PORTABLE;
    *sites = (WgTracedSites){.survey = {.traits = wg_race_traits(context),
                                        .loops = WG_SIMD_AT(wg_trace_loops, level),
                                        .cell_shift = 2,
                                        .observes = context->observes},
                             .race_sites.context = context};
    pthread_mutex_init(&sites->lock, NULL);
    WG_EACH_INSTRUCTION (instruction, context)
        if (instruction->opcode->family != WG_FAMILY_ARITHMETIC)
            survey_instruction(&sites->survey, instruction);
}

void wg_traced_sites_free(WgTracedSites *sites) {
    pthread_mutex_destroy(&sites->lock);
    wg_race_sites_free(&sites->race_sites);
    wg_map_free(&sites->by_race_site);
    wg_map_free(&sites->loads_by_place);
    free((void *)sites->all.items);
}

static WgClaim claim_of(const WgRaceSite *site, WgScope needed) {
    bool is_atomic = site->order > WG_VOLATILE && site->scope >= needed;
    if (site->kind == WG_READ)
        return is_atomic ? WG_ATOMIC_READ : WG_PLAIN_READ;
    return is_atomic ? WG_ATOMIC_WRITE : WG_PLAIN_WRITE;
}

// NULL when memory runs out.
static const WgTracedSite *first_of_place(WgTracedSites *sites, WgTracedSite *site) {
    const WgRaceSite *race = &site->race;
    const WgInstruction *instruction = race->call_site.instruction;
    if (race->kind != WG_READ || race->order != WG_WEAK || race->async || !instruction->place)
        return site;
    uintptr_t key[] = {(uintptr_t)instruction->place, (uintptr_t)race->call_site.call, instruction->space,
                       race->bytes};
    const WgTracedSite *first = wg_map_get(&sites->loads_by_place, key, sizeof key);
    return first ? first : wg_map_put(&sites->loads_by_place, key, sizeof key, site) ? site : NULL;
}

static const WgTracedSite *add_site(WgTracedSites *sites, const WgRaceSite *race_site, bool is_shared) {
    WgTracedSite *site = wg_arena_alloc(&sites->race_sites.arena, 1, sizeof *site);
    if (!site)
        return NULL;
    const WgInstruction *instruction = race_site->call_site.instruction;
    bool is_strong = race_site->order != WG_WEAK && !race_site->async;
    *site = (WgTracedSite){
        .race = *race_site,
        .index = (uint32_t)sites->all.count,
        .claim = claim_of(race_site, WG_SCOPE_DEVICE),
        .claim_in_cluster = claim_of(race_site, WG_SCOPE_CLUSTER),
        .is_shared = is_shared,
        .takes_turns = is_strong && !is_shared && sites->survey.observes,
        .may_lock =
            is_strong && !is_shared && wg_orders_clusters(&sites->survey) &&
            ((race_site->kind == WG_WRITE && race_site->bytes <= 4) ||
             wg_instruction_has(instruction, WG_MOD_CAS) || wg_instruction_has(instruction, WG_MOD_EXCH)),
        .is_tested = race_site->observes && wg_is_tested(instruction),
    };
    // An atomic whose result nobody reads could have come at any time, so what it happened to see is no edge.
    site->race.observes &= wg_result_is_used(instruction);
    if (site->race.observes && !is_shared)
        site->decided = wg_decided_instructions(instruction, &sites->race_sites.arena);
    site->claims_with = first_of_place(sites, site);
    return site->claims_with && WG_PUSH(&sites->all, site) ? site : NULL;
}

uint32_t wg_site_discarding(const WgTracedSite *site) {
    WgTracedSite *own = (WgTracedSite *)site;
    if (!site->knows_discarding)
        own->discarding = wg_discarding_threads(site->race.call_site.instruction);
    own->knows_discarding = true;
    return site->discarding;
}

const WgTracedSite *wg_traced_site(WgTracedSites *sites, const WgAccess *access, const WgInstruction *call) {
    WgRaceSite description = {
        .call_site = {access->instruction, call},
        .kind = access->kind,
        .order = access->order,
        .scope = access->scope,
        .async = access->async,
        .bytes = access->is_range ? 0 : access->bytes,
        .has_values = access->stored && access->space == WG_GLOBAL,
        .async_proxy = access->instruction->opcode->async == WG_ASYNC_BULK,
    };
    pthread_mutex_lock(&sites->lock);
    const WgRaceSite *race_site = wg_race_site(&sites->race_sites, &description);
    uintptr_t key[] = {(uintptr_t)race_site, access->space};
    const WgTracedSite *site = race_site ? wg_map_get(&sites->by_race_site, key, sizeof key) : NULL;
    if (race_site && !site) {
        site = add_site(sites, race_site, access->space == WG_SHARED);
        if (site && !wg_map_put(&sites->by_race_site, key, sizeof key, (void *)site))
            site = NULL;
    }
    pthread_mutex_unlock(&sites->lock);
    return site;
}
