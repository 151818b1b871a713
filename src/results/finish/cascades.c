#include "results/finish/cascades.h"

#include "results/record/store.h"

static bool names_line(const WgFinding *finding, WgSourcePlace place) {
    for (size_t i = 0; i < finding->location_count; i++) {
        WgSourcePlace own = finding->locations[i].place;
        if (own.file && own.line == place.line && !wg_compare_strings(own.file, place.file))
            return true;
    }
    return false;
}

// Whether a read that races with a write finds the bytes unwritten depends on which block happened to run
// first.
static bool follows_from_race(const WgRecord *record, const WgFinding *finding) {
    if (finding->kind != WG_FINDING_UNINITIALIZED || finding->space != WG_IN_GLOBAL ||
        !finding->location_count)
        return false;
    for (size_t i = 0; i < record->findings.count; i++) {
        const WgFinding *race = record->findings.items[i];
        if (race->kind == WG_FINDING_RACE && race->space == WG_IN_GLOBAL &&
            race->severity == WG_SEVERITY_ERROR && race->kernel == finding->kernel &&
            names_line(race, finding->locations->place))
            return true;
    }
    return false;
}

// No race is dropped, so each is still somewhere in the list while it is compacted.
void wg_drop_cascades(WgRecord *record) {
    size_t kept = 0;
    for (size_t i = 0; i < record->findings.count; i++)
        if (!follows_from_race(record, record->findings.items[i]))
            record->findings.items[kept++] = record->findings.items[i];
    record->findings.count = kept;
}
