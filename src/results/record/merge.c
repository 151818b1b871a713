// Adds one record to another, entry by entry.
#include "results/record/record.h"

#include <stdlib.h>
#include <string.h>

static bool same_generation(const WgRecord *a, const WgRecord *b) {
    return !*a->arch || !*b->arch ||
           (!strcmp(a->arch, b->arch) && (a->bank_bytes == 8) == (b->bank_bytes == 8));
}

static bool merge_header(WgRecord *into, const WgRecord *from, WgError *error) {
    if (!same_generation(into, from))
        return WG_FAIL(error, "costs for %s%s cannot be merged with costs for %s%s", from->arch,
                       from->bank_bytes == 8 ? " with 8-byte banks" : "", into->arch,
                       into->bank_bytes == 8 ? " with 8-byte banks" : "");
    if (*from->arch) {
        memcpy(into->arch, from->arch, sizeof into->arch);
        into->bank_bytes = from->bank_bytes;
    }
    into->disabled_checks |= from->disabled_checks;
    into->absent_checks |= from->absent_checks;
    into->operations += from->operations;
    into->on_gpu |= from->on_gpu;
    into->has_sources |= from->has_sources;
    if ((unsigned)from->program_exit > (unsigned)into->program_exit)
        into->program_exit = from->program_exit;
    return true;
}

static WgKernelRecord *adopt_kernel(WgRecord *into, const WgKernelRecord *kernel) {
    return wg_record_kernel(into, kernel->symbol, kernel->name, kernel->place);
}

// Turns a variable of the other record into this one's.
static bool adopt_variable(WgRecord *into, WgKernelRecord *kernel, WgSharedVariable **variable) {
    if (!*variable)
        return true;
    *variable = wg_record_variable(into, kernel, *variable);
    return *variable;
}

static bool merge_kernel(WgRecord *into, const WgKernelRecord *from) {
    WgKernelRecord *kernel = adopt_kernel(into, from);
    if (!kernel)
        return false;
    wg_kernel_add_launches(kernel, &from->totals);
    wg_add_work(&kernel->work, &from->work);
    kernel->target = from->target > kernel->target ? from->target : kernel->target;
    kernel->digest += from->digest;
    for (size_t i = 0; i < from->global_sites.count; i++)
        if (!wg_record_global_site(into, kernel, from->global_sites.items[i]))
            return false;
    for (size_t i = 0; i < from->variables.count; i++) {
        const WgSharedVariable *variable = from->variables.items[i];
        WgSharedVariable *kept = wg_record_variable(into, kernel, variable);
        if (!kept || !wg_record_touches(into, kept, variable->touches, variable->touch_count))
            return false;
    }
    for (size_t i = 0; i < from->sites.count; i++) {
        WgSite site = *from->sites.items[i];
        if (!adopt_variable(into, kernel, &site.variable) || !wg_record_site(into, kernel, &site))
            return false;
    }
    for (size_t i = 0; i < from->reaches.count; i++)
        if (!wg_record_reach(into, kernel, from->reaches.items[i]))
            return false;
    return true;
}

static bool merge_finding(WgRecord *into, const WgFinding *from) {
    WgFinding finding = *from;
    finding.site = NULL;
    finding.global_site = NULL;
    finding.kernel = from->kernel ? adopt_kernel(into, from->kernel) : NULL;
    finding.locations = calloc(from->location_count + 1, sizeof *finding.locations);
    bool done = (finding.kernel || !from->kernel) && finding.locations &&
                adopt_variable(into, finding.kernel, &finding.variable);
    for (size_t i = 0; done && i < from->location_count; i++) {
        finding.locations[i] = from->locations[i];
        done = adopt_variable(into, finding.kernel, &finding.locations[i].touch.variable);
    }
    WgKernelRecord **others = (WgKernelRecord **)calloc(from->other_count + 1, sizeof *others);
    finding.others = others;
    for (size_t i = 0; done && others && i < from->other_count; i++)
        done = (others[i] = adopt_kernel(into, from->others[i]));
    done = done && others && wg_record_finding(into, &finding);
    free((void *)others);
    free(finding.locations);
    return done;
}

bool wg_record_merge(WgRecord *into, const WgRecord *from, WgError *error) {
    if (!merge_header(into, from, error))
        return false;
    bool done = true;
    for (size_t i = 0; done && i < from->kernels.count; i++)
        done = merge_kernel(into, from->kernels.items[i]);
    for (size_t i = 0; done && i < from->findings.count; i++)
        done = merge_finding(into, from->findings.items[i]);
    for (size_t i = 0; done && i < from->remarks.count; i++)
        done = wg_record_remark(into, from->remarks.items[i]);
    for (size_t i = 0; done && i < from->sources.count; i++) {
        const WgSourceFile *source = from->sources.items[i];
        done = wg_record_source(into, source->file, source->text, strlen(source->text));
    }
    return done || wg_out_of_memory(error);
}
