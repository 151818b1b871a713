#include "results/finish/sectors.h"

#include "banks/sectors.h"
#include "base/bits.h"
#include "results/source/files.h"

#include <string.h>

// A bulk copy has no lanes that could lie better.
bool wg_is_uncoalesced(const WgGlobalSite *site) {
    return site->op != WG_SITE_BULK_COPY && site->totals.sectors &&
           site->totals.sectors / 2 >= site->totals.ideal_sectors;
}

static void add_headline(WgText *text, const WgGlobalSite *site) {
    double times = (double)site->totals.sectors / (double)WG_MAX(site->totals.ideal_sectors, 1);
    wg_text_add(text, site->op == WG_SITE_ASYNC_COPY ? "cp.async" : "global ");
    wg_text_printf(text, "%s takes %.2g times its ideal sectors",
                   site->op == WG_SITE_ASYNC_COPY ? "" : wg_site_op_name(site->op), WG_MIN(times, 32));
}

static void add_cost(WgText *text, const WgSectorTotals *totals) {
    wg_text_count(text, totals->sectors);
    wg_text_add(text, " sectors of 32 bytes where ");
    wg_text_count(text, totals->ideal_sectors);
    wg_text_add(text, " would do, in ");
    wg_text_count(text, totals->requests);
    wg_text_add(text, totals->requests == 1 ? " request" : " requests");
}

// The first few distinct addresses, and the last lane's.
static void add_addresses(WgText *text, const WgWarpAccess *access) {
    enum { MOST_SHOWN = 4 };
    uint32_t shown = 0, previous = 0,
             last = access->address[WG_WARP_LANES - 1 - __builtin_clz(access->active)];
    WG_EACH_BIT (lane, access->active) {
        if (shown && access->address[lane] == previous)
            continue;
        previous = access->address[lane];
        if (shown < MOST_SHOWN)
            wg_text_printf(text, "%s+%u", shown ? ", " : "", previous);
        shown++;
    }
    if (shown > MOST_SHOWN)
        wg_text_printf(text, "%s+%u", shown > MOST_SHOWN + 1 ? " ... " : ", ", last);
}

static void add_example(WgText *text, const WgGlobalSite *site, WgSpreadHints hints) {
    const WgWarpAccess *access = &site->worst.access;
    const char *verb = site->op == WG_SITE_STORE ? "write" : site->op == WG_SITE_ATOMIC ? "update" : "read";
    wg_text_printf(text, "%d lanes of warp %u %s %u byte%s at ", __builtin_popcount(access->active),
                   site->worst.warp, verb, access->bytes, access->bytes == 1 ? "" : "s");
    add_addresses(text, access);
    wg_text_add(text, ": ");
    uint32_t step = wg_find_spread(access, hints).step;
    if (step > access->bytes) {
        wg_text_count(text, step);
        wg_text_add(text, " bytes apart, ");
    }
    wg_text_printf(text, "in %u sectors", site->worst.sectors);
}

// As `points[i].x` does, or `point->x` with no subscript near, on the access's side of an assignment. PTX has
// no types that would tell.
static bool names_member(const WgRecord *record, const WgGlobalSite *site) {
    size_t length;
    const char *text = wg_record_line(record, site->place, &length);
    if (!text)
        return false;
    const char *equals = memmem(text, length, " = ", 3), *end = text + length;
    bool is_one_assignment = equals && !memchr(equals, ';', (size_t)(end - equals - 1));
    if (is_one_assignment && site->op == WG_SITE_STORE)
        end = equals;
    else if (is_one_assignment)
        text = equals;
    length = (size_t)(end - text);
    return memmem(text, length, "].", 2) || (memmem(text, length, "->", 2) && !memchr(text, '[', length));
}

void wg_word_sectors(WgCostText *text, const WgRecord *record, const WgFinding *finding) {
    const WgGlobalSite *site = finding->global_site;
    const WgGlobalRequest *worst = &site->worst;
    WgSpreadHints hints = {worst->has_rows, worst->row_step, names_member(record, site)};
    add_headline(&text->headline, site);
    add_cost(&text->cost, &site->totals);
    if (worst->sectors > worst->ideal_sectors) {
        add_example(&text->example, site, hints);
        wg_spread_text(&text->cause, &text->help, &worst->access, hints);
    } else if (record->on_gpu) {
        wg_text_add(&text->example,
                    "no replayed block shows this; --sample-blocks N replays more, to show its lanes");
    }
    if (site->inexact)
        wg_text_printf(&text->caveats, "not exact: %s", wg_inexact_sectors_reason());
}
