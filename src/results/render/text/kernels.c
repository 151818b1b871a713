#include "results/render/text/kernels.h"

#include "base/bits.h"
#include "results/record/coverage.h"
#include "results/record/limit.h"
#include "results/render/wording.h"

typedef enum Column {
    NAME,
    LAUNCHES,
    REQUESTS,
    WAVEFRONTS,
    CONFLICTS,
    WASTED,
    SECTORS,
    BOUND,
    LIMITER,
    COLUMNS
} Column;

// A name gets what the figures leave of the terminal's width, within these bounds.
enum { MAX_KERNELS = 20, GAP = 2, FEWEST_NAME_COLUMNS = 26, MOST_NAME_COLUMNS = 56 };

typedef struct Table {
    WgTerminal *terminal;
    const WgRecord *record;
    size_t row_count;
    size_t name_columns;
    size_t widths[COLUMNS]; // 0 for one that is left out
} Table;

void wg_show_rest(WgTerminal *terminal, size_t count, const char *one, const char *many) {
    WgText text = {0};
    wg_text_add(&text, "and ");
    wg_add_quantity(&text, count, one, many);
    wg_text_add(&text, " (--all lists everything)");
    wg_terminal_labelled(terminal, "", &text);
}

static const char *caveat_of(const WgKernelRecord *kernel) {
    bool inexact = false;
    for (size_t i = 0; i < kernel->sites.count; i++)
        inexact |= kernel->sites.items[i]->inexact;
    for (size_t i = 0; i < kernel->global_sites.count; i++)
        inexact |= kernel->global_sites.items[i]->inexact;
    if (!wg_kernel_is_sampled(kernel))
        return inexact ? "not exact" : NULL;
    return !kernel->totals.counted_blocks ? "not counted" : inexact ? "sampled, not exact" : "sampled";
}

static void add_name(WgText *cell, const Table *table, const WgKernelRecord *kernel) {
    WgText name = {0};
    wg_add_kernel_name(&name, kernel, table->name_columns);
    wg_add_harmless(cell, wg_text_string(&name), name.count);
    cell->failed |= name.failed;
    wg_text_free(&name);
}

static void add_waste(WgText *cell, WgCostTotals costs) {
    double share = 100.0 * (double)costs.conflicts / (double)WG_MAX(costs.wavefronts, 1);
    if (costs.conflicts)
        wg_text_printf(cell, share < 1 ? "<1%%" : "%.0f%%", WG_MIN(share, 99));
    else
        wg_text_add(cell, "-");
}

static void add_limit(WgText *cell, WgLimit limit, Column column) {
    if (limit.card && column == BOUND)
        wg_add_duration(cell, &limit, limit.bound);
    else
        wg_text_add(cell, limit.card ? wg_unit_name(limit.by) : "-");
}

// The titles are the row of no kernel.
static WgText make_cell(const Table *table, const WgKernelRecord *kernel, Column column) {
    static const char *const titles[COLUMNS] = {"kernel", "launches", "requests", "wavefronts", "conflicts",
                                                "wasted", "sectors",  "bound",    "limiter"};
    WgText cell = {0};
    switch (kernel ? column : COLUMNS) {
    case NAME: add_name(&cell, table, kernel); break;
    case LAUNCHES: wg_text_count(&cell, kernel->totals.launches); break;
    case REQUESTS: wg_text_count(&cell, wg_kernel_costs(kernel).requests); break;
    case WAVEFRONTS: wg_text_count(&cell, wg_kernel_costs(kernel).wavefronts); break;
    case CONFLICTS: wg_text_count(&cell, wg_kernel_costs(kernel).conflicts); break;
    case WASTED: add_waste(&cell, wg_kernel_costs(kernel)); break;
    case SECTORS: wg_text_count(&cell, wg_kernel_sectors(kernel).sectors); break;
    case BOUND:
    case LIMITER: add_limit(&cell, wg_kernel_limit(table->record, kernel), column); break;
    case COLUMNS: wg_text_add(&cell, titles[column]); break;
    }
    return cell;
}

static size_t cell_width(const WgText *cell) {
    return wg_display_width(wg_text_string(cell), cell->count);
}

// A name that could not be abridged overruns its column.
static void measure_column(Table *table, Column column) {
    for (size_t row = 0; row <= table->row_count; row++) {
        WgText cell = make_cell(table, row ? table->record->kernels.items[row - 1] : NULL, column);
        if (column != NAME || cell_width(&cell) <= 2 * table->name_columns)
            table->widths[column] = WG_MAX(table->widths[column], cell_width(&cell));
        table->terminal->text.failed |= cell.failed;
        wg_text_free(&cell);
    }
}

static size_t figure_columns(const Table *table) {
    size_t total = 0;
    for (Column column = NAME + 1; column < COLUMNS; column++)
        total += table->widths[column] ? GAP + table->widths[column] : 0;
    return total;
}

static bool has_figures(const WgRecord *record, Column column) {
    bool any = column < SECTORS;
    for (size_t i = 0; !any && i < record->kernels.count; i++) {
        const WgKernelRecord *kernel = record->kernels.items[i];
        any =
            column == SECTORS ? kernel->global_sites.count > 0 : wg_kernel_limit(record, kernel).card != NULL;
    }
    return any;
}

// A narrow terminal loses the least useful columns.
static void lay_out(Table *table) {
    static const Column dispensable[] = {REQUESTS, WASTED, LAUNCHES};
    for (Column column = NAME + 1; column < COLUMNS; column++)
        if (has_figures(table->record, column))
            measure_column(table, column);
    size_t room = table->terminal->columns ? table->terminal->columns : SIZE_MAX;
    for (size_t i = 0; i < WG_COUNT(dispensable) && figure_columns(table) + FEWEST_NAME_COLUMNS > room; i++)
        table->widths[dispensable[i]] = 0;
    room -= WG_MIN(room, figure_columns(table));
    table->name_columns = WG_MIN(WG_MAX(room, FEWEST_NAME_COLUMNS), MOST_NAME_COLUMNS);
    measure_column(table, NAME);
}

static void show_errors(WgTerminal *terminal, const WgRecord *record, const WgKernelRecord *kernel) {
    size_t errors = 0;
    for (size_t i = 0; i < record->findings.count; i++) {
        const WgFinding *finding = record->findings.items[i];
        errors += wg_finding_is_in(finding, kernel) && finding->severity == WG_SEVERITY_ERROR &&
                  !finding->suppression;
    }
    if (!errors)
        return;
    WgText text = {0};
    wg_add_quantity(&text, errors, "error", "errors");
    wg_terminal_spaces(terminal, 2);
    wg_terminal_take(terminal, WG_INK_ERROR, &text);
}

static void show_row(const Table *table, const WgKernelRecord *kernel) {
    WgTerminal *terminal = table->terminal;
    for (Column column = NAME; column < COLUMNS; column++) {
        if (!table->widths[column])
            continue;
        WgText cell = make_cell(table, kernel, column);
        size_t padding = table->widths[column] - WG_MIN(table->widths[column], cell_width(&cell));
        wg_terminal_spaces(terminal, column == NAME ? 0 : padding + GAP);
        wg_terminal_take(terminal, kernel ? WG_INK_PLAIN : WG_INK_BOLD, &cell);
        wg_terminal_spaces(terminal, column == NAME ? padding : 0);
    }
    if (kernel)
        show_errors(terminal, table->record, kernel);
    if (kernel && caveat_of(kernel)) {
        wg_terminal_spaces(terminal, GAP);
        wg_terminal_add(terminal, WG_INK_WARNING, caveat_of(kernel));
    }
    wg_terminal_end_line(terminal);
}

void wg_show_kernels(WgTerminal *terminal, const WgRecord *record, bool in_full) {
    size_t count = record->kernels.count;
    Table table = {terminal, record, .row_count = in_full ? count : WG_MIN(count, MAX_KERNELS)};
    if (!count)
        return;
    lay_out(&table);
    show_row(&table, NULL);
    for (size_t i = 0; i < table.row_count; i++)
        show_row(&table, record->kernels.items[i]);
    if (table.row_count < count)
        wg_show_rest(terminal, count - table.row_count, "more kernel", "more kernels");
    wg_terminal_end_line(terminal);
}
