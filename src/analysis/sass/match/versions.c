#include "analysis/sass/match/versions.h"

static bool same_request(const WgRequestForm *a, const WgRequestForm *b) {
    return a->op == b->op && a->bytes == b->bytes && a->matrices == b->matrices;
}

// There are five widths, so a form can be lost only where a line also mixes plain and matrix loads.
void wg_version_add_form(WgCodeVersion *version, WgRequestForm form) {
    for (uint32_t i = 0; i < version->form_count; i++)
        if (same_request(&version->forms[i], &form)) {
            version->forms[i].count += form.count;
            return;
        }
    if (version->form_count < WG_MAX_FORMS)
        version->forms[version->form_count++] = form;
}

void wg_version_add_passes(WgCodeVersion *total, const WgCodeVersion *version, uint32_t passes) {
    total->iterations += version->iterations * passes;
    for (uint32_t i = 0; passes && i < version->form_count; i++) {
        WgRequestForm form = version->forms[i];
        form.count *= passes;
        wg_version_add_form(total, form);
    }
}

bool wg_versions_cost_alike(const WgCodeVersion *a, const WgCodeVersion *b) {
    uint32_t equal = 0;
    for (uint32_t i = 0; i < a->form_count; i++)
        for (uint32_t j = 0; j < b->form_count; j++)
            equal +=
                same_request(&a->forms[i], &b->forms[j]) &&
                (uint64_t)a->forms[i].count * b->iterations == (uint64_t)b->forms[j].count * a->iterations;
    return equal == a->form_count && equal == b->form_count;
}

bool wg_version_divide(WgCodeVersion *version, uint32_t divisor) {
    for (uint32_t i = 0; i < version->form_count; i++)
        if (version->forms[i].count % divisor)
            return false;
    if (version->iterations % divisor)
        return false;
    version->iterations /= divisor;
    for (uint32_t i = 0; i < version->form_count; i++)
        version->forms[i].count /= divisor;
    return true;
}
