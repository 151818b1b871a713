#include "fuzz.h"
#include "layout/advise.h"
#include "report/text.h"
#include "results/conflicts.h"
#include "results/finish.h"
#include "results/suppress.h"

bool fuzz_render(WgRecord *record, WgText *result) {
    WgError error;
    for (size_t i = 0; i < record->kernels.count; i++)
        record->kernels.items[i]->totals.seconds = 0;
    if (!wg_record_finish(record, &error) || !wg_layout_advise(record, &error) ||
        !wg_record_apply_advice(record) || !wg_record_suppress(record, &(WgSuppressions){0}, &error))
        return false;
    WgTerminal terminal = {.text = *result, .columns = 80};
    wg_report_text(&terminal, record, true);
    *result = terminal.text;
    return true;
}
