// `warpgrind calibrate`: its command line, and what it prints.
#include "host/gpu/calibrate/calibrate.h"

#include "banks/arch.h"
#include "base/file.h"
#include "cli/commands.h"
#include "cli/destination.h"

#include <argp.h>
#include <stdio.h>
#include <stdlib.h>

enum { ARCH = 0x100, BANK_BYTES, OUTPUT = 'o', PERCENT_NEEDED = 99 };

typedef struct Options {
    const char *arch, *output;
    uint32_t bank_bytes;
} Options;

typedef struct Card {
    WgDriver driver;
    const WgArch *arch;
    char name[256];
} Card;

static error_t parse_option(int key, char *text, struct argp_state *state) {
    Options *options = state->input;
    switch (key) {
    case ARCH: options->arch = text; return 0;
    case OUTPUT: options->output = wg_accept_path(WG_FORMAT_CALIBRATION, text); return 0;
    case BANK_BYTES:
        if ((*text != '4' && *text != '8') || text[1])
            argp_error(state, "--bank-bytes is 4 or 8");
        options->bank_bytes = (uint32_t)(*text - '0');
        return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

static bool open_card(Card *card, WgError *error) {
    const WgDriver *driver = &card->driver;
    if (!wg_driver_open(WG_DRIVER_LIBRARY, &card->driver, error) || !wg_driver_start(driver, error) ||
        !(card->arch = wg_driver_arch(driver, error)))
        return false;
    CUdevice device;
    CUcontext context;
    CUresult result = driver->cuDeviceGet(&device, 0);
    result = result ? result : driver->cuDeviceGetName(card->name, sizeof card->name, device);
    result = result ? result : driver->cuDevicePrimaryCtxRetain(&context, device);
    result = result ? result : driver->cuCtxSetCurrent(context);
    return wg_driver_check(driver, result, "the NVIDIA device cannot be used", error);
}

static bool save_differences(const char *path, const Card *card, const WgArch *rule,
                             const WgCalibration *calibration, WgError *error) {
    WgText table = {0};
    wg_text_printf(&table,
                   "# warpgrind " WG_VERSION ": %s (%s, %.2f cycles a wavefront) against the rule for %s\n",
                   card->name, card->arch->name, calibration->wavefront_cycles, rule->name);
    wg_text_add(&table, "# op\tactive lanes\tbyte offset of each lane\ttime by the rule\ttime on the card\n");
    wg_text_add(&table, calibration->differences.items);
    bool done =
        table.failed ? wg_out_of_memory(error) : wg_file_replace(path, table.items, table.count, error);
    wg_text_free(&table);
    return done;
}

static int report(const Options *options, const Card *card, const WgArch *rule,
                  const WgCalibration *calibration) {
    size_t agreeing = 0, all = calibration->row_count * WG_CALIBRATION_PATTERNS;
    printf("%s (%s) against the rule for %s, which is %s\n\n", card->name, card->arch->name, rule->name,
           rule->measured ? "measured" : "taken from documents");
    for (size_t i = 0; i < calibration->row_count; i++) {
        const WgAgreement *row = &calibration->rows[i];
        printf("  %-18s %3u of %d\n", row->instruction, row->agreeing, WG_CALIBRATION_PATTERNS);
        agreeing += row->agreeing;
    }
    bool agrees = 100 * agreeing >= PERCENT_NEEDED * all;
    printf("\nThe card %s with the rule: %zu of %zu patterns (%.1f%%) take the time that it gives.\n",
           agrees ? "agrees" : "disagrees", agreeing, all, 100.0 * (double)agreeing / (double)all);
    WgError error;
    if (agreeing < all && !save_differences(options->output, card, rule, calibration, &error))
        return wg_command_fail("%s", error.message);
    if (agreeing < all)
        printf("The others are in %s; attach it to a bug report.\n", options->output);
    return agrees ? WG_EXIT_CLEAN : WG_EXIT_FOUND;
}

int wg_calibrate_command(int argc, char **argv) {
    static const struct argp_option option_list[] = {
        {"arch", ARCH, "GPU", 0, "Compare with this generation's rule instead of the card's own", 0},
        {"bank-bytes", BANK_BYTES, "4|8", 0, "With --arch Kepler, the width of its banks", 0},
        {"output", OUTPUT, "FILE", 0, "Where to save the patterns that differ (calibration.tsv)", 0},
        {0},
    };
    static const struct argp parser = {
        .options = option_list,
        .parser = parse_option,
        .doc = "Times shared-memory accesses on this machine's GPU, and compares them with Warpgrind's rule "
               "for its "
               "generation. It needs no performance counters.\vCUDA_VISIBLE_DEVICES chooses among several "
               "cards.\n\n"
               "Exit status: 0 at least 99% of the patterns agree; 1 fewer do; 2 could not measure.",
    };
    Options options = {.output = "calibration.tsv"};
    if (argp_parse(&parser, argc, argv, 0, NULL, &options))
        return WG_EXIT_UNCHECKED;
    WgError error;
    const WgArch *rule = options.arch ? wg_arch_select(options.arch, options.bank_bytes, &error) : NULL;
    if (options.arch && !rule)
        return wg_command_fail("%s", error.message);
    Card card = {0};
    if (!open_card(&card, &error))
        return wg_command_fail("%s\n  help: calibrate needs a GPU; " WG_GPU_HELP, error.message);
    rule = rule ? rule : wg_arch_select(card.arch->name, options.bank_bytes, &error);
    WgCalibration calibration = {0};
    int status = rule && wg_calibrate(&card.driver, card.arch, rule, &calibration, &error)
                     ? report(&options, &card, rule, &calibration)
                     : wg_command_fail("%s", error.message);
    wg_text_free(&calibration.differences);
    return status;
}
