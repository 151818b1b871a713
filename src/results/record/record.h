// The record of a run: what each kernel cost, what was found, and what was and was not checked.
//
// A record owns everything beneath it: each function copies what it is given, strings included, so callers
// describe things in temporaries. Pointers that it gives stay valid until the record is freed. NULL or false
// means that memory ran out. There is no locking: give each thread its own record and merge them. The result
// is the same in whatever order things are added or merged.
#pragma once

#include "banks/remap.h"
#include "base/error.h"
#include "base/map.h"
#include "base/vec.h"
#include "results/record/kinds.h"
#include "results/record/patterns.h"

// ---- Places ----

typedef struct WgSourcePlace {
    const char *file;      // the PTX file, where there is no line information; NULL for no place at all
    uint32_t line, column; // from 1; 0 when unknown
} WgSourcePlace;

// ---- Shared variables ----

enum { WG_MAX_DIMENSIONS = 6 };

// Of a struct or a vector type. The members of a nested struct or a base are listed in its stead, as "in.a".
// Those of a union overlap.
typedef struct WgMember {
    const char *name;
    uint32_t offset, bytes;
    uint32_t
        length; // of an array, over all its dimensions, whose elements then have `bytes` each; otherwise 0
    const struct WgDeclaration *declaration; // its type, dimensions and own members; NULL in early reports
} WgMember;

// What PTX does not say about a variable. wg_record_finish asks a compiler, where it is needed.
typedef struct WgDeclaration {
    WgSourcePlace place;
    const char *type;       // of an element, as written: "float", "T"; NULL when not found
    uint32_t element_bytes; // otherwise the width of its narrowest access, or 0
    uint32_t rank;          // 0 for a scalar; 1 for an array whose shape is unknown
    uint32_t dimensions[WG_MAX_DIMENSIONS];
    bool is_struct;    // or any other type that is not built in
    WgMember *members; // of an element, where they are simple enough to work out
    size_t member_count;
} WgDeclaration;

// The bytes from one index of a dimension to the next.
static inline uint32_t wg_declared_stride(const WgDeclaration *declaration, uint32_t dimension) {
    uint32_t bytes = declaration->element_bytes;
    while (++dimension < declaration->rank)
        bytes *= declaration->dimensions[dimension];
    return bytes;
}

// What the layout search proposes for one variable, over all of its kernel's accesses to it.
typedef struct WgAdvice {
    const char *text;   // "pad each row by one int (+128 bytes)", or why nothing helps; NULL before a search
    const char *layout; // its kind: "pad", "swizzle"...; NULL when no layout helps, and the rest is unset
    const char *cute;   // "Swizzle<3,3,3>", or NULL
    bool may_be_edited; // as far as can be told without a compiler
    WgRemap remap;
    uint32_t extra_bytes;
    uint64_t wavefronts, conflicts; // predicted
} WgAdvice;

typedef struct WgSharedVariable {
    const char *name;   // as in the source: "tile"
    const char *symbol; // as in the PTX; with `offset`, its identity within the kernel
    uint32_t offset;    // its address in the block's shared memory
    uint32_t bytes;     // for dynamic memory, the most that a launch gave
    uint32_t alignment; // as declared
    bool dynamic;
    WgDeclaration declaration;
    // The struct that is laid over the start of dynamic memory, named as its reference or pointer is; or
    // NULL.
    const struct WgSharedVariable *overlay;
    WgAdvice advice;
    // For `fix`, and otherwise empty: for each byte, a hash of the threads that touch it. Merging adds.
    uint32_t *touches;
    uint32_t touch_count;
} WgSharedVariable;

// ---- Sites ----

typedef enum WgSiteOp {
    WG_SITE_LOAD,
    WG_SITE_STORE,
    WG_SITE_LDMATRIX,
    WG_SITE_STMATRIX,
    WG_SITE_ATOMIC,
    WG_SITE_ASYNC_COPY,
    WG_SITE_BULK_COPY,
    WG_SITE_MMA,
    WG_SITE_REMOTE, // another block's shared memory
    WG_SITE_OP_COUNT,
} WgSiteOp;

// What lies on either side of a place in the user's own code, innermost first.
typedef struct WgInlineChain {
    const WgSourcePlace *places; // the library code inlined there
    size_t count;
    const WgSourcePlace *callers; // the calls by which it is itself inlined into the kernel
    size_t caller_count;
    uint32_t call_number; // of a cost, where several calls have these callers: which one, from 1; otherwise 0
} WgInlineChain;

typedef struct WgCostTotals {
    uint64_t requests, wavefronts, conflicts;
} WgCostTotals;

// All accesses with one file, line, chain of callers, variable, op and width.
typedef struct WgSite {
    WgSourcePlace place; // the user's own line; the lowest column is kept, with its chain
    WgInlineChain inlined;
    WgSharedVariable *variable; // NULL when the address derives from none
    // The member or carved array of its worst access, or NULL. Without a declaration only its name holds.
    const WgSharedVariable *part;
    WgSiteOp op;
    uint32_t bytes;         // of one lane, after widening
    uint32_t written_bytes; // of the widest access as the PTX has it, before the assembler joined any
    uint64_t requests, wavefronts, conflicts; // summed
    uint64_t global_wavefronts; // of those, the ones that the global addresses of a cp.async add
    bool inexact;               // see wg_inexact_reason
    bool is_wmma;               // takes a pointer and a stride, so it can follow no swizzle
    WgPatterns patterns;
} WgSite;

typedef struct WgSectorTotals {
    uint64_t requests, sectors, ideal_sectors;
    uint64_t lookups, wavefronts; // in L1; see banks/sectors.h
} WgSectorTotals;

// One warp's request to global memory, as an example.
typedef struct WgGlobalRequest {
    WgWarpAccess access; // addresses count from the start of the lowest one's line
    uint32_t warp;
    uint32_t sectors, ideal_sectors; // 0 where there is no example
    uint32_t row_step;               // this and the next as in WgSpreadHints
    bool has_rows;
} WgGlobalRequest;

// All accesses to global memory with one file, line, chain of callers, op and width.
typedef struct WgGlobalSite {
    WgSourcePlace place;
    WgInlineChain inlined;
    WgSiteOp op; // a load, a store, an atomic, or one of the two copies
    uint32_t bytes;
    WgSectorTotals totals;
    bool inexact;
    bool is_wmma;          // not saved
    WgGlobalRequest worst; // by the sectors that it wastes
} WgGlobalSite;

// A shared access in a kernel's code. One that never ran, in any launch or process, is listed as unchecked.
typedef struct WgReach {
    WgSourcePlace place;
    WgSiteOp op;
    bool ran;
} WgReach;

// ---- Kernels ----

enum { WG_MAX_KEPT_ARGUMENTS = 24 };

// For `fix`, and otherwise empty: the low 32 bits of a kernel's first arguments.
typedef struct WgKeptArguments {
    uint32_t count, values[WG_MAX_KEPT_ARGUMENTS];
    uint32_t varying; // bit N: launches differ in argument N, whose value is then 0
} WgKeptArguments;

// Launches to add to a kernel, or the sum of all of them.
typedef struct WgLaunchTotals {
    uint64_t launches;
    uint64_t unchecked_launches; // of those: left out by --kernel or by a limit
    double seconds;
    uint64_t blocks;         // in the grids
    uint64_t counted_blocks; // whose costs are in the sites
    uint64_t checked_blocks; // that the five checks saw
    uint64_t skipped_blocks; // that did not run at all
    uint32_t block[3];       // the largest block
    uint32_t static_bytes;
    uint32_t dynamic_bytes; // the most that a launch gave
    uint32_t dynamic_limit; // the most that a launch could have given
    WgKeptArguments arguments;
    uint32_t resident_blocks; // for `fix`, and otherwise 0: the most that a launch fits on a multiprocessor
    uint32_t bank_bytes;      // 8 when the program itself chose Kepler's wide mode, otherwise 0
} WgLaunchTotals;

// What the counted blocks of a kernel did beyond their sites. limit.h makes a bound of it.
typedef struct WgUnitCounts {
    uint64_t instructions; // of the machine, that warps executed; 0 where they were not counted
    uint64_t fp64_instructions, sfu_instructions; // of those
    uint64_t tensor_fmas;                         // as many of dense f16 would take as long
    // Summed over launches: the distinct sectors read and those written, and the size of their allocations.
    uint64_t dram_sectors, allocated_sectors;
    bool as_written; // with no assembler, the instructions are those of the PTX
} WgUnitCounts;

typedef struct WgKernelRecord {
    const char *name;    // demangled: "plain(int*)"
    const char *symbol;  // with the file of `place`, its identity: two programs may use one name
    WgSourcePlace place; // where it is defined, if known
    uint32_t target;     // of its PTX: 90 for sm_90
    WgLaunchTotals totals;
    WgUnitCounts work;
    uint64_t digest; // of what each launch wrote and printed, for `fix`; otherwise 0. Merging adds
    WG_VEC(WgSharedVariable *) variables;
    WG_VEC(WgSite *) sites;
    WG_VEC(WgGlobalSite *) global_sites;
    WG_VEC(WgReach *) reaches;
} WgKernelRecord;

// ---- Findings ----

// One thread's access to shared memory, as an example in a finding.
typedef struct WgTouch {
    uint32_t bytes;             // 0 where a location has no access
    WgSharedVariable *variable; // or NULL, and `offset` is the address
    int64_t offset;             // in bytes from the variable's start; outside it for an overrun
    uint32_t thread[3], block[3];
    bool writes;
    const char *part;    // the member or carved array, "s.keys"; or NULL
    const char *element; // as the source has it, where the variable and the offset do not tell; or NULL
} WgTouch;

typedef struct WgFindingLocation {
    WgSourcePlace place;
    WgInlineChain inlined;
    const char *label; // shown under the source line: "thread 3 writes {0}"; may be NULL
    WgTouch touch;
    bool incidental; // only part of the example: it does not tell one cause from another
} WgFindingLocation;

// Of several occurrences of one cause, the record shows the most severe, and of those the earliest.
typedef struct WgMoment {
    uint64_t launch, block, step;
    uint32_t rank; // comes before these: the lower, the more cases its cure is right for
} WgMoment;

// What curing one finding about speed, and no other, would take off its kernel's bound.
typedef struct WgGain {
    bool is_known;
    bool is_minor; // too little to matter, so the text report folds the finding away
    double cycles, share;
} WgGain;

enum { WG_MAX_NOTES = 5 };

// Findings have one cause when they agree in kind, space, kernel, variable, `cause` and the set of files and
// lines of their locations. In `message`, labels, notes and `help`, {N} stands for the element that location
// N touches: wg_record_finish writes "tile[1][0]" there, once the declaration is known.
typedef struct WgFinding {
    WgFindingKind kind;
    WgSeverity severity;
    WgFindingSpace space;
    WgKernelRecord *kernel;     // NULL where no kernel takes part, as in a race between copies
    WgSharedVariable *variable; // or NULL
    const char *cause;          // a short fixed tag, such as "write-read"; may be NULL
    const char *message;        // lowercase, and without the kernel: reports add " in plain(int*)"
    uint64_t count;             // occurrences; summed
    WgMoment order;
    WgFindingLocation *locations; // the main one first
    size_t location_count;
    const char *notes[WG_MAX_NOTES]; // why it happens; NULL after the last
    const char *help;                // the cure; may be NULL
    const char *ptx;                 // a few instructions, one a line, where they explain something
    WgCure cure;
    bool is_brief; // one race among very many, kept only for its lines, its count and its fingerprint

    // Set when the record is finished.
    WgKernelRecord *const *others; // the other kernels that have it, such as instances of one template
    size_t other_count;
    WgSite *site;              // of a bank conflict
    WgCostTotals advised;      // what that site would cost in the layout advised for its variable
    WgGlobalSite *global_site; // of an uncoalesced access
    WgGain gain;
    uint64_t fingerprint;
    const uint64_t *fingerprints; // ascending: its own, and those of all the findings that it stands for
    size_t fingerprint_count;
    const char *suppression; // the comment or pattern that hides it, or NULL
    bool is_singled_out;     // that names a kernel or a variable, and so hides no more than this
} WgFinding;

// ---- Remarks ----

typedef enum WgRemarkKind {
    WG_REMARK_NOTE,      // worth knowing: a CUDA error that the program ignored, no line information
    WG_REMARK_UNCHECKED, // left out, knowingly: a kernel with no PTX under --gpu, a block that cannot be
                         // replayed
    WG_REMARK_STOPPED,   // the run ended early (a crash, Ctrl-C): the record is incomplete
    WG_REMARK_REFUSED,   // could not check (something unsupported, a timeout): incomplete, and exit status 2
    WG_REMARK_KIND_COUNT,
} WgRemarkKind;

// Something about the run that is no finding. Equal ones are counted. Reports derive their own lines for
// accesses that never ran, for blocks and launches left out, for inexact sites and for a run with no kernel.
typedef struct WgRemark {
    WgRemarkKind kind;
    const char *message; // lowercase, stands alone; may have several lines
    const char *help;    // what to do next; may be NULL
    WgSourcePlace place; // may be empty
    uint64_t count;      // 0 counts as 1
} WgRemark;

// ---- The record ----

typedef struct WgSourceFile {
    const char *file;
    const char *text; // UTF-8, with \n line ends
    const char **lines;
    size_t line_count;
} WgSourceFile;

typedef struct WgRecord {
    char arch[16];            // "sm_90"; whoever starts a record sets it
    uint32_t bank_bytes;      // 8 in Kepler's wide mode, otherwise 0 or 4
    uint32_t disabled_checks; // a set of checks, as in kinds.h, that were turned off
    uint32_t absent_checks;   // and those that the release which made the record did not have
    bool on_gpu;              // costs were counted on a real GPU
    bool wants_declarations;  // of all variables, also where no finding needs them
    bool has_sources;         // it was finished where it ran, so the disk has nothing to add
    int program_exit;         // as a shell gives it: 128 + N after signal N
    uint64_t operations;      // other than kernels: copies, memsets, calls that the CPU served
    const char *folder;       // if set, files beneath it are made relative as they enter; not owned
    WG_VEC(WgKernelRecord *) kernels;
    WG_VEC(WgFinding *) findings;
    WG_VEC(WgRemark *) remarks;
    WG_VEC(WgSourceFile *) sources;
    WG_VEC(WgRemark) unused_suppressions; // never merged: another run may use them
    WgArena arena;
    WgMap index; // everything above, by identity
} WgRecord;      // starts as {0}

// Each of these finds the entry with the same identity, or makes it, and adds the description to it.
WgKernelRecord *wg_record_kernel(WgRecord *record, const char *symbol, const char *name, WgSourcePlace place);
WgSharedVariable *wg_record_variable(WgRecord *record, WgKernelRecord *kernel,
                                     const WgSharedVariable *variable);
WgSite *wg_record_site(WgRecord *record, WgKernelRecord *kernel, const WgSite *site);
WgGlobalSite *wg_record_global_site(WgRecord *record, WgKernelRecord *kernel, const WgGlobalSite *site);
bool wg_record_touches(WgRecord *record, WgSharedVariable *variable, const uint32_t *touches, uint32_t count);
bool wg_record_reach(WgRecord *record, WgKernelRecord *kernel, const WgReach *reach);
bool wg_record_remark(WgRecord *record, const WgRemark *remark);
// Its kernel and variables must be this record's. A caller that keeps the result may add to its `count`.
WgFinding *wg_record_finding(WgRecord *record, const WgFinding *finding);
// Text for a file that will not be on disk when the record is finished, such as PTX from a fat binary. Any
// bytes will do. The first text given for a file stays.
bool wg_record_source(WgRecord *record, const char *file, const char *bytes, size_t size);

void wg_kernel_add_launches(WgKernelRecord *kernel, const WgLaunchTotals *launches);
void wg_add_work(WgUnitCounts *work, const WgUnitCounts *more);
void wg_add_sectors(WgSectorTotals *totals, const WgSectorTotals *more);
// Takes the request as the site's example if it is worse than the present one.
void wg_offer_request(WgGlobalSite *site, const WgGlobalRequest *request);

// A quick test, which all that it would take pass.
static inline bool wg_may_be_worst_request(const WgGlobalSite *site, uint32_t waste, uint32_t warp,
                                           uint32_t active) {
    const WgGlobalRequest *worst = &site->worst;
    if (!worst->sectors || waste != worst->sectors - worst->ideal_sectors)
        return waste >= worst->sectors - worst->ideal_sectors;
    return warp != worst->warp ? warp < worst->warp : active >= worst->access.active;
}

// Adds all of `from`. Both must be for one architecture, unless one has none yet.
bool wg_record_merge(WgRecord *into, const WgRecord *from, WgError *error);
void wg_record_free(WgRecord *record);

// The generation whose rules the kernel's costs follow; NULL when the record names none that is known.
const WgArch *wg_record_arch(const WgRecord *record, const WgKernelRecord *kernel);
WgCostTotals wg_kernel_costs(const WgKernelRecord *kernel);
WgSectorTotals wg_kernel_sectors(const WgKernelRecord *kernel);
bool wg_record_is_complete(const WgRecord *record);
// Whether something could not be checked, which outranks any finding.
bool wg_record_was_refused(const WgRecord *record);
// NULL when the record has no text for the file.
const WgSourceFile *wg_record_find_source(const WgRecord *record, const char *file);

// Of the findings that are not suppressed.
size_t wg_record_count_findings(const WgRecord *record, WgSeverity severity);

// Whether it is the finding's kernel, or one of its others.
bool wg_finding_is_in(const WgFinding *finding, const WgKernelRecord *kernel);
// Whether the finding, or one that it stands for, has this fingerprint.
bool wg_finding_has_fingerprint(const WgFinding *finding, uint64_t fingerprint);

// The names that reports use: "async-copy".
const char *wg_site_op_name(WgSiteOp op);
// Why a site with this op can be inexact. Ops with the same reason get the same pointer.
const char *wg_inexact_reason(WgSiteOp op);
const char *wg_inexact_sectors_reason(void);
const char *wg_remark_kind_name(WgRemarkKind kind);
const char *wg_bank_op_name(WgBankOp op);
