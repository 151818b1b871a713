// The rows of opcodes.def, and the names of modifiers and special registers.
#include "isa/ptx/opcodes.h"

#include "base/bits.h"

#define BITS "b16|b32|b64"
#define INTEGERS "u16|u32|u64|s16|s32|s64"
#define WORDS "u32|u64|s32|s64"
#define INT32 "u32|s32"
#define HALVES "f16|f16x2|bf16|bf16x2"
#define FLOATS HALVES "|f32|f64"
#define SCALARS BITS "|" INTEGERS "|f32|f64"
#define STORED "b8|u8|s8|" SCALARS "|b128"
#define CONVERTED "u8|s8|" INTEGERS "|" FLOATS "|tf32|e4m3x2|e5m2x2|e2m1x2|e2m3x2|e3m2x2|ue8m0x2|ue5m3x2"
#define PACKED_INTEGERS "u16x2|s16x2|u8x4|s8x4"
#define OR_MIXED "|f32x2 {f16|bf16}" // the second is that of the operands that are widened to the first
#define ATOMIC_TYPES "b16|b32|b64|b128|" WORDS "|" FLOATS
#define FACTORS "f16|bf16|tf32|f64|e4m3|e5m2|u8|s8|u4|s4|b1"
#define SUMS "f16|f32|f64|s32"

#define ROUNDING "{rn|rz|rm|rp} "
#define COMPARISON "eq|ne|lt|le|gt|ge|lo|ls|hi|hs|equ|neu|ltu|leu|gtu|geu|num|nan {and|or|xor} {ftz}"
#define SCOPE "{cta|cluster|gpu|sys} "
#define SHARED "shared|shared::cta"
#define ANY_SHARED SHARED "|shared::cluster"
#define SPACES "global|const|local|param|param::entry|param::func|" ANY_SHARED
#define EVICTION                                                                             \
    "{L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate} " \
    "{L2::evict_normal|L2::evict_first|L2::evict_last} "
#define PRIORITY "L2::evict_normal|L2::evict_first|L2::evict_last|L2::evict_unchanged"
#define HINT "{L2::cache_hint} "
#define POLICY " b64@L2::cache_hint"
#define PREFETCH "{L2::64B|L2::128B|L2::256B} "
#define VECTOR "{v2|v4|v8}"
#define REDUCTION "and|or|xor|add|inc|dec|min|max"
#define COUNTS_BYTES "mbarrier::complete_tx::bytes"
#define BULK "global|" ANY_SHARED " global|" SHARED " bulk_group|" COUNTS_BYTES " " HINT
#define DIMENSIONS "1d|2d|3d|4d|5d {tile|im2col|im2col_no_offs} "
#define MBARRIER "{relaxed|acquire|release} {cta|cluster} {" ANY_SHARED "} "
#define WARP_WIDE "sync {aligned} "

#define BLOCK_BARRIER \
    "=T@red b32 b32? pred@red", "{cta} sync|arrive|red {popc|and|or} {aligned}", "{u32|pred}"
#define VIDEO "=part part part part?", "{sat} {clamp|wrap} {add|min|max}", INT32 " " INT32 " " INT32
#define VIDEO_SET "=part part part part?", "eq|ne|lt|le|gt|ge {add|min|max}", INT32 " " INT32
#define FRAGMENT WARP_WIDE "row|col m#n#k# {global|" SHARED "}", FACTORS "|f32|s32"

const WgOpcode wg_opcodes[WG_OPCODE_COUNT] = {
#define OPCODE(ID, NAME, FAMILY, DECODER, ...) \
    {.id = WG_OP_##ID, .name = NAME, .family = WG_FAMILY_##FAMILY, .operands = __VA_ARGS__},
#include "isa/ptx/opcodes.def"
#undef OPCODE
};

const char *const wg_modifier_names[WG_MODIFIER_COUNT] = {
#define MODIFIER(ID, NAME) NAME,
#include "isa/ptx/modifiers.def"
#undef MODIFIER
};

const char *const wg_special_registers[] = {
    "tid.*",
    "ntid.*",
    "ctaid.*",
    "nctaid.*",
    "laneid",
    "warpid",
    "nwarpid",
    "smid",
    "nsmid",
    "gridid",
    "clusterid.*",
    "nclusterid.*",
    "cluster_ctaid.*",
    "cluster_nctaid.*",
    "cluster_ctarank",
    "cluster_nctarank",
    "is_explicit_cluster",
    "lanemask_eq",
    "lanemask_le",
    "lanemask_lt",
    "lanemask_ge",
    "lanemask_gt",
    "clock",
    "clock_hi",
    "clock64",
    "globaltimer",
    "globaltimer_lo",
    "globaltimer_hi",
    "pm#",
    "pm#_64",
    "envreg#",
    "total_smem_size",
    "aggr_smem_size",
    "dynamic_smem_size",
    "reserved_smem_offset_begin",
    "reserved_smem_offset_end",
    "reserved_smem_offset_cap",
    "reserved_smem_offset_#",
    "current_graph_exec",
};
const size_t wg_special_register_count = WG_COUNT(wg_special_registers);
