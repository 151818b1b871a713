#include "advice/layout/advise.h"
#include "fuzz.h"
#include "results/finish/conflicts.h"
#include "results/finish/finish.h"
#include "results/finish/groups.h"
#include "results/finish/suppress.h"
#include "results/python/python.h"
#include "results/render/text.h"

bool fuzz_render(WgRecord *record, WgText *result) {
    WgError error;
    for (size_t i = 0; i < record->kernels.count; i++)
        record->kernels.items[i]->totals.seconds = 0;
    if (!wg_record_finish(record, &error) || !wg_layout_advise(record, &error) ||
        !wg_record_advise_in_python(record) || !wg_record_apply_advice(record) ||
        !wg_record_word_in_python(record) || !wg_record_suppress(record, &(WgSuppressions){0}, &error) ||
        !wg_record_group(record))
        return false;
    WgTerminal terminal = {.text = *result, .columns = 80};
    wg_report_text(&terminal, record, true);
    *result = terminal.text;
    return true;
}
