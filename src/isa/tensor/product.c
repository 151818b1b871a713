// A matrix product, element by element.
#include "isa/tensor/product.h"

#include "base/bits.h"
#include "isa/tensor/dot.h"
#include "isa/tensor/exact.h"

#include <string.h>

typedef WgFastMma *WgFastMmaChoice(const WgMma *mma);
WG_SIMD_DECLARE(WgFastMmaChoice, wg_fast_mma);

static WgTerm read_term(const void *const *registers, WgSpot spot, WgType type) {
    if (spot.bits == 64)
        return wg_term(type, ((const uint64_t *)registers[spot.index])[spot.lane]);
    return wg_term(type, ((const uint32_t *)registers[spot.index])[spot.lane] >> spot.shift &
                             wg_low_bits(spot.bits));
}

static void write_bits(void *registers, WgSpot spot, uint64_t bits) {
    if (spot.bits == 64)
        ((uint64_t *)registers)[spot.index * WG_LANES + spot.lane] = bits;
    else
        ((uint32_t *)registers)[spot.index * WG_LANES + spot.lane] |= bits << spot.shift;
}

// A row of a sparse matrix is cut into chunks of four units, of which two are stored. A unit is 16 bits of a
// floating-point type, or a byte of a narrower one. Each chunk has a nibble of metadata that names its two
// units. With 16-bit units, a lane has four nibbles for a row and four for the row eight below; with bytes,
// it has eight for one row.
static unsigned dense_position(const WgMma *mma, const uint32_t *metadata, unsigned row, unsigned stored) {
    unsigned bits = wg_type_bits(mma->a), unit_bits = bits >= 16 ? 16 : 8;
    unsigned unit = stored * bits / unit_bits, chunk = unit / 2, lane = row % 8 * 4, nibble;
    if (unit_bits == 16) {
        lane += mma->selector * (wg_mma_stored(mma) * bits / 128) + chunk / 4;
        nibble = row / 8 * 4 + chunk % 4;
    } else {
        lane += (mma->selector + chunk / 8) * 2 + row / 8;
        nibble = chunk % 8;
    }
    unsigned dense_unit = chunk * 4 + (metadata[lane] >> (nibble * 4 + unit % 2 * 2) & 3);
    return (dense_unit * unit_bits + stored * bits % unit_bits) / bits;
}

// Eight columns of B, which serve every row of A.
typedef struct Columns {
    unsigned product, first;
    WgTerm terms[8][WG_MAX_K];
} Columns;

static void multiply_row(const WgMma *mma, const WgMmaOperands *operands, const Columns *columns,
                         unsigned row) {
    WgTerm a[WG_MAX_K], chosen[WG_MAX_K / 2];
    unsigned positions[WG_MAX_K / 2], count = wg_mma_stored(mma), product = columns->product;
    bool is_sparse = mma->is_sparse;
    for (unsigned i = 0; i < count; i++) {
        a[i] = read_term(operands->a, wg_mma_spot(mma, WG_ROLE_A, product, row, i), mma->a);
        if (is_sparse)
            positions[i] = dense_position(mma, operands->metadata, row, i);
    }
    for (unsigned column = columns->first; column < columns->first + 8; column++) {
        const WgTerm *b = columns->terms[column % 8];
        for (unsigned i = 0; is_sparse && i < count; i++)
            chosen[i] = b[positions[i]];
        WgTerm c = operands->c
                       ? read_term(operands->c, wg_mma_spot(mma, WG_ROLE_C, product, row, column), mma->c)
                       : wg_term(mma->c, 0);
        write_bits(operands->d, wg_mma_spot(mma, WG_ROLE_D, product, row, column),
                   wg_dot(mma, a, is_sparse ? chosen : b, c));
    }
}

void wg_mma_run_plain(const WgMma *mma, const WgMmaOperands *operands) {
    memset(operands->d, 0, wg_mma_products(mma) * mma->m * mma->n * wg_type_bits(mma->d) / 8);
    Columns columns;
    for (columns.product = 0; columns.product < wg_mma_products(mma); columns.product++) {
        for (columns.first = 0; columns.first < mma->n; columns.first += 8) {
            for (unsigned column = 0; column < 8; column++)
                for (unsigned i = 0; i < mma->k; i++)
                    columns.terms[column][i] = read_term(
                        operands->b, wg_mma_spot(mma, WG_ROLE_B, columns.product, columns.first + column, i),
                        mma->b);
            for (unsigned row = 0; row < mma->m; row++)
                multiply_row(mma, operands, &columns, row);
        }
    }
}

void wg_mma_vectorise(WgMma *mma, WgSimdLevel level) {
    mma->fast = (*WG_SIMD_AT(wg_fast_mma, level))(mma);
    mma->exact = (*WG_SIMD_AT(wg_exact_mma, level))(mma);
}

void wg_mma_run(const WgMma *mma, const WgMmaOperands *operands) {
    if (!mma->fast || !mma->fast(mma, operands))
        wg_mma_run_plain(mma, operands);
}
