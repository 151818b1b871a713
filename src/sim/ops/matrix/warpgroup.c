// wgmma.mma_async. The factors in shared memory are loaded as pieces, and each warp then does an mma on its
// own 16 rows. The result is there at once; the observer keeps the reads pending until a wait covers them.
#include "isa/tensor/descriptor.h"
#include "isa/tensor/pieces.h"
#include "sim/ops/async/ranges.h"
#include "sim/ops/matrix/product.h"

enum { WARPS = 4, A_PIECES = 4, MAX_PIECES = 256 / 8 * 4 };

typedef struct Factor {
    bool is_shared, is_transposed;
    unsigned operand;
    unsigned lines, across; // m or n, and how many pieces a line has
    unsigned stacked;       // a fragment's registers go down this many pieces before they go across
} Factor;

typedef struct Wgmma {
    WgProduct product;
    Factor a, b;
    uint32_t adds_d; // a slot
} Wgmma;

// A factor that was loaded.
typedef struct Pieces {
    _Alignas(64) uint8_t bytes[MAX_PIECES][WG_PIECE_BYTES];
    const void *registers[MAX_PIECES];
    uint32_t rows[MAX_PIECES][WG_PIECE_ROWS]; // their addresses
    bool is_defined;
} Pieces;

static unsigned piece_number(const Factor *factor, unsigned down, unsigned across) {
    return (down / factor->stacked * factor->across + across) * factor->stacked + down % factor->stacked;
}

// Gives the lowest address and, in `end`, that after the highest.
static uint32_t find_rows(const Factor *factor, WgDescriptor matrix, Pieces *pieces, uint32_t *end) {
    uint32_t lowest = UINT32_MAX, highest = 0;
    for (unsigned down = 0; down < factor->lines / 8; down++) {
        for (unsigned across = 0; across < factor->across; across++) {
            uint32_t *rows = pieces->rows[piece_number(factor, down, across)];
            for (unsigned row = 0; row < WG_PIECE_ROWS; row++)
                rows[row] = wg_piece_row_address(&matrix, factor->is_transposed, down, across, row);
            // Each row is in a later span than the one before, and a swizzle keeps it there.
            lowest = WG_MIN(lowest, rows[0]);
            highest = WG_MAX(highest, rows[WG_PIECE_ROWS - 1]);
        }
    }
    *end = highest + WG_PIECE_ROW_BYTES;
    return lowest;
}

static void load_factor(WgBlock *block, const WgOp *op, const Factor *factor, const WgMask *threads,
                        Pieces *pieces) {
    const WgValue *descriptor = wg_operand(block, op, factor->operand, 0);
    if (block->tainted)
        wg_check_use(block, op, WG_USE_ADDRESS, descriptor, UINT64_MAX, threads);
    uint32_t thread = wg_mask_first(threads), end, count = factor->lines / 8 * factor->across;
    uint32_t start = find_rows(factor, wg_descriptor(wg_lane(descriptor, thread)), pieces, &end);
    WgProvenance provenance = wg_provenance(descriptor, thread);
    WgLocation location = wg_locate(
        block, op, thread,
        (WgExtent){WG_SHARED, WG_READ, start, end - start, WG_PIECE_ROW_BYTES, .provenance = provenance});
    pieces->is_defined = true;
    for (unsigned piece = 0; piece < count; piece++)
        pieces->registers[piece] = pieces->bytes[piece];
    if (!location.memory) {
        memset(pieces->bytes, 0, count * sizeof *pieces->bytes);
        return;
    }
    for (unsigned piece = 0; piece < count; piece++) {
        for (unsigned row = 0; row < WG_PIECE_ROWS; row++)
            memcpy(pieces->bytes[piece] + row * WG_PIECE_ROW_BYTES,
                   block->shared.bytes + pieces->rows[piece][row], WG_PIECE_ROW_BYTES);
        if (factor->is_transposed)
            wg_transpose_piece(pieces->bytes[piece]);
    }
    if (!block->observer)
        return;
    pieces->is_defined = wg_is_defined(block, location, end - start);
    WgChunks chunks;
    wg_chunks_begin(&chunks, start, end);
    for (unsigned row = 0; row < WG_PIECE_ROWS; row++) // this way round, neighbours set different words
        for (unsigned piece = 0; piece < count; piece++)
            wg_chunks_add(&chunks, pieces->rows[piece][row]);
    WgTransfer transfer = {.kind = WG_READ, .async = WG_ASYNC_MMA, .mask = threads};
    wg_announce_range(
        block, op, &transfer,
        (WgSharedRange){block, start, end - start, wg_provenance_variable(provenance), chunks.words});
}

// Of `count` lines from the `first`.
static void taint_lines(WgBlock *block, const WgOp *op, const Factor *factor, const Pieces *pieces,
                        uint32_t thread, unsigned first, unsigned count, WgTaint *lines) {
    for (unsigned line = 0; line < count; line++) {
        for (unsigned part = 0; part < factor->across * 8 && !lines[line].bits; part++) {
            const uint32_t *rows = pieces->rows[piece_number(factor, (first + line) / 8, part / 8)];
            uint32_t address =
                factor->is_transposed ? rows[part % 8] + line % 8 * 2 : rows[line % 8] + part % 8 * 2;
            if (!wg_is_defined(block, wg_shared_location(block, address), 2))
                lines[line] = wg_load_taint(block, op, thread, wg_shared_location(block, address), 2);
        }
    }
}

static void taint_result(WgBlock *block, const WgOp *op, uint32_t warp, bool adds_d, const Pieces *a,
                         const Pieces *b) {
    const Wgmma *wgmma = op->detail;
    WgLineTaints lines = {0};
    if (!a->is_defined)
        taint_lines(block, op, &wgmma->a, a, warp * WG_WARP_SIZE, warp % WARPS * 16, 16, lines.rows);
    if (!b->is_defined)
        taint_lines(block, op, &wgmma->b, b, warp * WG_WARP_SIZE, 0, wgmma->b.lines, lines.columns);
    wg_taint_product(block, &wgmma->product, warp, adds_d, &lines);
}

static void multiply_warp(WgBlock *block, const WgOp *op, uint32_t warp, const Pieces *a, const Pieces *b) {
    const Wgmma *wgmma = op->detail;
    const WgProduct *product = &wgmma->product;
    const void *a_lanes[A_PIECES], *c_lanes[WG_MAX_ACCUMULATORS];
    _Alignas(64) uint32_t d[WG_MAX_ACCUMULATORS * WG_WARP_SIZE];
    uint32_t thread = warp * WG_WARP_SIZE + __builtin_ctz(block->mask->lanes[warp]);
    bool adds_d = wg_lane(&block->values[wgmma->adds_d], thread) & 1;
    wg_gather_lanes(block, product->a, warp, 4, a_lanes);
    wg_gather_lanes(block, product->c, warp, 4, c_lanes);
    WgMmaOperands operands = {.a = wgmma->a.is_shared ? a->registers + warp % WARPS * A_PIECES : a_lanes,
                              .b = b->registers,
                              .c = adds_d ? c_lanes : NULL,
                              .d = d};
    if (product->mma.is_sparse)
        operands.metadata = wg_warp_lanes(block, product->metadata, warp, 4);
    wg_multiply_warp(block, product, warp, &operands);
    if (!a->is_defined || !b->is_defined || (block->tainted && wg_product_is_tainted(block, product, warp)))
        taint_result(block, op, warp, adds_d, a, b);
}

static void run_wgmma(WgBlock *block, const WgOp *op) {
    const Wgmma *wgmma = op->detail;
    wg_open_fragment(block, wgmma->product.d);
    for (uint32_t first = 0; first < block->warp_count; first += WARPS) {
        WgMask threads = {0};
        WG_EACH_BIT (warp, block->mask->warps & wg_low_bits(WARPS) << first)
            wg_mask_set_warp(&threads, warp, block->mask->lanes[warp]);
        if (!threads.warps)
            continue;
        Pieces a, b;
        a.is_defined = true;
        if (wgmma->a.is_shared)
            load_factor(block, op, &wgmma->a, &threads, &a);
        load_factor(block, op, &wgmma->b, &threads, &b);
        WG_EACH_BIT (warp, threads.warps)
            multiply_warp(block, op, warp, &a, &b);
    }
}

// What follows scale-d: for floating point the signs of A and B, and for 16 bits whether each factor that
// lies in shared memory is transposed.
static bool read_constants(const WgInstruction *instruction, unsigned first, Wgmma *wgmma) {
    WgMma *mma = &wgmma->product.mma;
    unsigned signs = wg_type_is_float(mma->a) ? 2 : 0;
    unsigned transposes = wg_type_bits(mma->a) == 16 ? 1 + wgmma->a.is_shared : 0;
    if (instruction->operand_count != first + signs + transposes)
        return false;
    const WgOperand *constants = instruction->operands + first;
    for (unsigned index = 0; index < signs + transposes; index++)
        if (constants[index].kind != WG_OPERAND_INTEGER)
            return false;
    mma->negates = signs && (int32_t)constants[0].value != (int32_t)constants[1].value;
    wgmma->a.is_transposed = transposes == 2 && constants[signs].value;
    wgmma->b.is_transposed = transposes && constants[signs + transposes - 1].value;
    return true;
}

bool wg_decode_wgmma(WgDecoder *decoder, WgOp *op) {
    const WgInstruction *instruction = op->instruction;
    Wgmma *wgmma = wg_decode_detail(decoder, op, sizeof *wgmma);
    if (!wgmma)
        return false;
    WgProduct *product = &wgmma->product;
    WgMma *mma = &product->mma;
    *mma = (WgMma){.d = instruction->types[0], .a = instruction->types[1], .b = instruction->types[2]};
    mma->c = mma->d;
    if (!wg_decode_form(decoder, op, WG_WGMMA, 2, product))
        return false;

    bool a_is_shared = instruction->operands[1].kind != WG_OPERAND_VECTOR;
    wgmma->a = (Factor){.is_shared = a_is_shared, .operand = 1, .lines = 64, .across = 2, .stacked = 2};
    wgmma->b = (Factor){
        .is_shared = true, .operand = 2, .lines = mma->n, .across = mma->is_sparse ? 4 : 2, .stacked = 1};
    unsigned scale = mma->is_sparse ? 5 : 3;
    if (!read_constants(instruction, scale + 1, wgmma) || op->operands[scale].count != 1)
        return wg_instruction_fail(instruction, decoder->error,
                                   "the scales and transposes do not fit the types");
    if (!wg_decode_fragment(decoder, op, 0, wg_mma_registers(mma).d, 4) ||
        !wg_decode_fragment(decoder, op, 1, a_is_shared ? 1 : A_PIECES, a_is_shared ? 8 : 4) ||
        !wg_decode_fragment(decoder, op, 2, 1, 8))
        return false;
    product->d = product->c = op->operands[0];
    if (!a_is_shared)
        product->a = op->operands[1];
    wgmma->adds_d = op->operands[scale].slots[0];
    wg_finish_product(op, product, run_wgmma);
    op->collective_warps = WARPS;
    return true;
}
