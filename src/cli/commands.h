// The commands of `warpgrind`. Each parses its own arguments with argp and gives the exit status; argv[0] is
// its full name, such as "warpgrind run", which argp puts in usage lines and errors.
#pragma once

typedef enum WgExitStatus {
    WG_EXIT_CLEAN,     // nothing at or above --fail-on
    WG_EXIT_FOUND,     // such a finding, or the program failed
    WG_EXIT_UNCHECKED, // could not check; also argp's status for a bad command line
} WgExitStatus;

// Prints "warpgrind: error: ..." with control characters other than line ends made harmless, and gives
// WG_EXIT_UNCHECKED.
int wg_command_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

int wg_run_command(int argc, char **argv);
int wg_launch_command(int argc, char **argv);
int wg_fix_command(int argc, char **argv);
int wg_banks_command(int argc, char **argv);
int wg_report_command(int argc, char **argv);
int wg_diff_command(int argc, char **argv);
int wg_explain_command(int argc, char **argv);
int wg_calibrate_command(int argc, char **argv);
int wg_doctor_command(int argc, char **argv);
int wg_source_facts_command(int argc, char **argv);
