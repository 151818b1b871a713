// Every instruction that the parser knows. opcodes.h explains the notation.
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
#define CONVERTED "u8|s8|" INTEGERS "|" FLOATS "|tf32|e4m3x2|e5m2x2"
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
#define REFUSED WG_FAMILY_REFUSED, "", "", ""

const WgOpcode wg_opcodes[] = {
    {"abs", WG_FAMILY_ARITHMETIC, "=T T", "{ftz}", "s16|s32|s64|" FLOATS},
    {"add", WG_FAMILY_ARITHMETIC, "=T T T", ROUNDING "{ftz} {sat} {cc}", INTEGERS "|u16x2|s16x2|" FLOATS},
    {"addc", WG_FAMILY_ARITHMETIC, "=T T T", "{cc}", WORDS},
    {"and", WG_FAMILY_ARITHMETIC, "=T T T", "", "pred|" BITS},
    {"bfe", WG_FAMILY_ARITHMETIC, "=T T b32 b32", "", WORDS},
    {"bfi", WG_FAMILY_ARITHMETIC, "=T T T b32 b32", "", "b32|b64"},
    {"bfind", WG_FAMILY_ARITHMETIC, "=b32 T", "{shiftamt}", WORDS},
    {"bmsk", WG_FAMILY_ARITHMETIC, "=T T T", "clamp|wrap", "b32"},
    {"brev", WG_FAMILY_ARITHMETIC, "=T T", "", "b32|b64"},
    {"clz", WG_FAMILY_ARITHMETIC, "=b32 T", "", "b32|b64"},
    {"cnot", WG_FAMILY_ARITHMETIC, "=T T", "", BITS},
    {"copysign", WG_FAMILY_ARITHMETIC, "=T T T", "", "f32|f64"},
    {"cos", WG_FAMILY_ARITHMETIC, "=T T", "approx {ftz}", "f32"},
    {"cvt", WG_FAMILY_ARITHMETIC, "=T+ T1+ T1+? b32?",
     "{rn|rz|rm|rp|rna|rni|rzi|rmi|rpi} {ftz} {sat|satfinite} {relu} {pack} {u2|s2}",
     CONVERTED "|u4|s4 " CONVERTED "|b32 {b32}"},
    {"div", WG_FAMILY_ARITHMETIC, "=T T T", "{approx|full|rn|rz|rm|rp} {ftz}", INTEGERS "|f32|f64"},
    {"dp2a", WG_FAMILY_ARITHMETIC, "=b32 b32 b32 b32", "lo|hi", INT32 " " INT32},
    {"dp4a", WG_FAMILY_ARITHMETIC, "=b32 b32 b32 b32", "", INT32 " " INT32},
    {"ex2", WG_FAMILY_ARITHMETIC, "=T T", "approx {ftz}", HALVES "|f32"},
    {"fma", WG_FAMILY_ARITHMETIC, "=T T T T", "rn|rz|rm|rp {ftz} {sat} {relu} {oob}", FLOATS},
    {"fns", WG_FAMILY_ARITHMETIC, "=T T T T", "", "b32"},
    {"lg2", WG_FAMILY_ARITHMETIC, "=T T", "approx {ftz}", "f32"},
    {"lop3", WG_FAMILY_ARITHMETIC, "=T|pred T T T imm pred@and,or", "{and|or}", "b32"},
    {"mad", WG_FAMILY_ARITHMETIC, "=wide T T wide", "{hi|lo|wide} " ROUNDING "{ftz} {sat} {cc}",
     INTEGERS "|f32|f64"},
    {"mad24", WG_FAMILY_ARITHMETIC, "=T T T T", "hi|lo {sat}", INT32},
    {"madc", WG_FAMILY_ARITHMETIC, "=T T T T", "hi|lo {cc}", WORDS},
    {"max", WG_FAMILY_ARITHMETIC, "=T T T", "{ftz} {NaN} {xorsign} {abs} {relu}",
     INTEGERS "|u16x2|s16x2|" FLOATS},
    {"min", WG_FAMILY_ARITHMETIC, "=T T T", "{ftz} {NaN} {xorsign} {abs} {relu}",
     INTEGERS "|u16x2|s16x2|" FLOATS},
    {"mov", WG_FAMILY_ARITHMETIC, "=packed packed", "", "pred|" SCALARS "|b128"},
    {"mul", WG_FAMILY_ARITHMETIC, "=wide T T", "{hi|lo|wide} " ROUNDING "{ftz} {sat}", INTEGERS "|" FLOATS},
    {"mul24", WG_FAMILY_ARITHMETIC, "=T T T", "hi|lo", INT32},
    {"neg", WG_FAMILY_ARITHMETIC, "=T T", "{ftz}", "s16|s32|s64|" FLOATS},
    {"not", WG_FAMILY_ARITHMETIC, "=T T", "", "pred|" BITS},
    {"or", WG_FAMILY_ARITHMETIC, "=T T T", "", "pred|" BITS},
    {"popc", WG_FAMILY_ARITHMETIC, "=b32 T", "", "b32|b64"},
    {"prmt", WG_FAMILY_ARITHMETIC, "=T T T T", "{f4e|b4e|rc8|ecl|ecr|rc16}", "b32"},
    {"rcp", WG_FAMILY_ARITHMETIC, "=T T", "approx|rn|rz|rm|rp {ftz}", "f32|f64"},
    {"rem", WG_FAMILY_ARITHMETIC, "=T T T", "", INTEGERS},
    {"rsqrt", WG_FAMILY_ARITHMETIC, "=T T", "approx {ftz}", "f32|f64"},
    {"sad", WG_FAMILY_ARITHMETIC, "=T T T T", "", INTEGERS},
    {"selp", WG_FAMILY_ARITHMETIC, "=T T T pred", "", SCALARS},
    {"set", WG_FAMILY_ARITHMETIC, "=T T1 T1 pred@and,or,xor", COMPARISON,
     "u16|s16|u32|s32|" HALVES "|f32 " SCALARS "|" HALVES},
    {"setp", WG_FAMILY_ARITHMETIC, "=pred|pred T T pred@and,or,xor", COMPARISON, SCALARS "|" HALVES},
    {"shf", WG_FAMILY_ARITHMETIC, "=T T T T", "l|r clamp|wrap", "b32"},
    {"shl", WG_FAMILY_ARITHMETIC, "=T T b32", "", BITS},
    {"shr", WG_FAMILY_ARITHMETIC, "=T T b32", "", BITS "|" INTEGERS},
    {"sin", WG_FAMILY_ARITHMETIC, "=T T", "approx {ftz}", "f32"},
    {"slct", WG_FAMILY_ARITHMETIC, "=T T T T1", "{ftz}", SCALARS " s32|f32"},
    {"sqrt", WG_FAMILY_ARITHMETIC, "=T T", "approx|rn|rz|rm|rp {ftz}", "f32|f64"},
    {"sub", WG_FAMILY_ARITHMETIC, "=T T T", ROUNDING "{ftz} {sat} {cc}", INTEGERS "|" FLOATS},
    {"subc", WG_FAMILY_ARITHMETIC, "=T T T", "{cc}", WORDS},
    {"szext", WG_FAMILY_ARITHMETIC, "=T T T", "clamp|wrap", INT32},
    {"tanh", WG_FAMILY_ARITHMETIC, "=T T", "approx", HALVES "|f32"},
    {"testp", WG_FAMILY_ARITHMETIC, "=pred T", "finite|infinite|number|notanumber|normal|subnormal",
     "f32|f64"},
    {"xor", WG_FAMILY_ARITHMETIC, "=T T T", "", "pred|" BITS},

    {"vabsdiff", WG_FAMILY_ARITHMETIC, VIDEO},
    {"vabsdiff2", WG_FAMILY_ARITHMETIC, VIDEO},
    {"vabsdiff4", WG_FAMILY_ARITHMETIC, VIDEO},
    {"vadd", WG_FAMILY_ARITHMETIC, VIDEO},
    {"vadd2", WG_FAMILY_ARITHMETIC, VIDEO},
    {"vadd4", WG_FAMILY_ARITHMETIC, VIDEO},
    {"vavrg2", WG_FAMILY_ARITHMETIC, VIDEO},
    {"vavrg4", WG_FAMILY_ARITHMETIC, VIDEO},
    {"vmad", WG_FAMILY_ARITHMETIC, "=part part part part", "{po} {sat} {shr7|shr15}",
     INT32 " " INT32 " " INT32},
    {"vmax", WG_FAMILY_ARITHMETIC, VIDEO},
    {"vmax2", WG_FAMILY_ARITHMETIC, VIDEO},
    {"vmax4", WG_FAMILY_ARITHMETIC, VIDEO},
    {"vmin", WG_FAMILY_ARITHMETIC, VIDEO},
    {"vmin2", WG_FAMILY_ARITHMETIC, VIDEO},
    {"vmin4", WG_FAMILY_ARITHMETIC, VIDEO},
    {"vset", WG_FAMILY_ARITHMETIC, VIDEO_SET},
    {"vset2", WG_FAMILY_ARITHMETIC, VIDEO_SET},
    {"vset4", WG_FAMILY_ARITHMETIC, VIDEO_SET},
    {"vshl", WG_FAMILY_ARITHMETIC, VIDEO},
    {"vshr", WG_FAMILY_ARITHMETIC, VIDEO},
    {"vsub", WG_FAMILY_ARITHMETIC, VIDEO},
    {"vsub2", WG_FAMILY_ARITHMETIC, VIDEO},
    {"vsub4", WG_FAMILY_ARITHMETIC, VIDEO},

    {"alloca", WG_FAMILY_MEMORY, "=T T imm?", "", "u32|u64"},
    {"atom", WG_FAMILY_MEMORY, "=data addr data T@cas" POLICY,
     "{relaxed|acquire|release|acq_rel} " SCOPE "{global|" ANY_SHARED "} " REDUCTION
     "|cas|exch {noftz} " HINT VECTOR,
     ATOMIC_TYPES},
    {"cvta", WG_FAMILY_MEMORY, "=T T", "{to} " SPACES, "u32|u64"},
    {"getctarank", WG_FAMILY_MEMORY, "=b32 T", "{shared::cluster}", "u32|u64"},
    {"isspacep", WG_FAMILY_MEMORY, "=pred int", SPACES, ""},
    {"ld", WG_FAMILY_MEMORY, "=data addr" POLICY,
     "{weak|volatile|relaxed|acquire} {mmio} " SCOPE "{" SPACES
     "} {ca|cg|cs|lu|cv} {nc} " EVICTION HINT PREFETCH VECTOR,
     STORED},
    {"ldu", WG_FAMILY_MEMORY, "=data addr", "{global} {v2|v4}", STORED},
    {"mapa", WG_FAMILY_MEMORY, "=T T b32", "{shared::cluster}", "u32|u64"},
    {"red", WG_FAMILY_MEMORY, "addr data" POLICY,
     "{relaxed|release} " SCOPE "{global|" ANY_SHARED "} " REDUCTION " {noftz} " HINT VECTOR,
     "b32|b64|" WORDS "|" FLOATS},
    {"st", WG_FAMILY_MEMORY, "addr data" POLICY,
     "{weak|volatile|relaxed|release} {mmio} " SCOPE "{global|local|param|param::func|" ANY_SHARED
     "} {wb|cg|cs|wt} " EVICTION HINT VECTOR,
     STORED},
    {"stackrestore", WG_FAMILY_MEMORY, "T", "", "u32|u64"},
    {"stacksave", WG_FAMILY_MEMORY, "=T", "", "u32|u64"},

    {"bra", WG_FAMILY_CONTROL, "label", "{uni}", ""},
    {"brkpt", WG_FAMILY_CONTROL, "", "", ""},
    {"brx.idx", WG_FAMILY_CONTROL, "b32 labels", "{uni}", ""},
    {"call", WG_FAMILY_CONTROL, "call", "{uni}", ""},
    {"exit", WG_FAMILY_CONTROL, "", "", ""},
    {"nanosleep", WG_FAMILY_CONTROL, "T", "", "u32"},
    {"ret", WG_FAMILY_CONTROL, "", "{uni}", ""},
    {"trap", WG_FAMILY_CONTROL, "", "", ""},

    {"bar", WG_FAMILY_SYNC, BLOCK_BARRIER},
    {"barrier", WG_FAMILY_SYNC, BLOCK_BARRIER},
    {"barrier.cluster", WG_FAMILY_SYNC, "", "arrive|wait {relaxed|acquire|release} {aligned}", ""},
    {"fence", WG_FAMILY_SYNC, "addr? imm?",
     "{sc|acq_rel|acquire|release} " SCOPE
     "{mbarrier_init} {sync_restrict::shared::cta|sync_restrict::shared::cluster} "
     "{proxy} {alias|async|async::generic|tensormap::generic} {global|" ANY_SHARED "}",
     ""},
    {"membar", WG_FAMILY_SYNC, "", "cta|gl|sys|proxy {alias|async} {global|" ANY_SHARED "}", ""},

    {"activemask", WG_FAMILY_WARP, "=T", "", "b32"},
    {"bar.warp.sync", WG_FAMILY_WARP, "b32", "", ""},
    {"elect", WG_FAMILY_WARP, "=b32|pred b32", "sync", ""},
    {"match", WG_FAMILY_WARP, "=int|pred T b32", "any|all sync", "b32|b64"},
    {"redux", WG_FAMILY_WARP, "=T T b32", "sync add|min|max|and|or|xor", "b32|u32|s32"},
    {"shfl", WG_FAMILY_WARP, "=T|pred T b32 b32 b32@sync", "{sync} up|down|bfly|idx", "b32"},
    {"vote", WG_FAMILY_WARP, "=T pred b32@sync", "{sync} all|any|uni|ballot", "pred|b32"},

    {"cp.async", WG_FAMILY_ASYNC, "addr addr imm any?" POLICY, "ca|cg " SHARED " global " HINT PREFETCH, ""},
    {"cp.async.bulk", WG_FAMILY_ASYNC, "addr addr b32 addr@" COUNTS_BYTES " int@multicast::cluster" POLICY,
     BULK "{multicast::cluster}", ""},
    {"cp.async.bulk.commit_group", WG_FAMILY_ASYNC, "", "", ""},
    {"cp.async.bulk.tensor", WG_FAMILY_ASYNC,
     "addr@" COUNTS_BYTES " tensor addr regs@im2col int@multicast::cluster" POLICY,
     DIMENSIONS BULK "{multicast::cluster}", ""},
    {"cp.async.bulk.wait_group", WG_FAMILY_ASYNC, "imm", "{read}", ""},
    {"cp.async.commit_group", WG_FAMILY_ASYNC, "", "", ""},
    {"cp.async.mbarrier.arrive", WG_FAMILY_ASYNC, "addr", "{noinc} {" SHARED "}", "b64"},
    {"cp.async.wait_all", WG_FAMILY_ASYNC, "", "", ""},
    {"cp.async.wait_group", WG_FAMILY_ASYNC, "imm", "", ""},
    {"cp.reduce.async.bulk", WG_FAMILY_ASYNC, "addr addr b32 addr@" COUNTS_BYTES POLICY,
     BULK REDUCTION " {noftz}", "b32|b64|" WORDS "|f16|bf16|f32|f64"},
    {"cp.reduce.async.bulk.tensor", WG_FAMILY_ASYNC, "tensor addr" POLICY, DIMENSIONS BULK REDUCTION, ""},
    {"mbarrier.arrive", WG_FAMILY_ASYNC, "=b64 addr b32?", MBARRIER "{expect_tx|noComplete}", "b64"},
    {"mbarrier.arrive_drop", WG_FAMILY_ASYNC, "=b64 addr b32?", MBARRIER "{expect_tx|noComplete}", "b64"},
    {"mbarrier.complete_tx", WG_FAMILY_ASYNC, "addr b32", MBARRIER, "b64"},
    {"mbarrier.expect_tx", WG_FAMILY_ASYNC, "addr b32", MBARRIER, "b64"},
    {"mbarrier.init", WG_FAMILY_ASYNC, "addr b32", "{" SHARED "}", "b64"},
    {"mbarrier.inval", WG_FAMILY_ASYNC, "addr", "{" SHARED "}", "b64"},
    {"mbarrier.pending_count", WG_FAMILY_ASYNC, "=b32 b64", "", "b64"},
    {"mbarrier.test_wait", WG_FAMILY_ASYNC, "=pred addr int", "{parity} " MBARRIER, "b64"},
    {"mbarrier.try_wait", WG_FAMILY_ASYNC, "=pred addr int b32?", "{parity} " MBARRIER, "b64"},
    {"red.async", WG_FAMILY_ASYNC, "addr T addr",
     "relaxed cluster {shared::cluster} " COUNTS_BYTES " " REDUCTION, "b32|" WORDS},
    {"st.async", WG_FAMILY_ASYNC, "addr data addr",
     "{weak} {cluster} {shared::cluster} " COUNTS_BYTES " {v2|v4}", "b32|b64|" WORDS "|f32|f64"},
    {"tensormap.cp_fenceproxy", WG_FAMILY_ASYNC, "addr addr imm",
     "global " SHARED " tensormap::generic release " SCOPE WARP_WIDE, ""},
    {"tensormap.replace", WG_FAMILY_ASYNC, "addr imm@box_dim,global_dim,global_stride,element_stride T",
     "tile global_address|rank|box_dim|global_dim|global_stride|element_stride|elemtype|interleave_layout|"
     "swizzle_mode|fill_mode {global|" SHARED "} b1024",
     "b32|b64"},

    {"ldmatrix", WG_FAMILY_MATRIX, "=regs addr", WARP_WIDE "m8n8 x1|x2|x4 {trans} {" SHARED "}", "b16"},
    {"mma", WG_FAMILY_MATRIX, "=regs regs regs regs b32@sp,sp::ordered_metadata imm@sp,sp::ordered_metadata",
     "{sp|sp::ordered_metadata} " WARP_WIDE "m#n#k# row|col row|col " ROUNDING "{satfinite} {xor|and} {popc}",
     SUMS " " FACTORS " " FACTORS " " SUMS},
    {"movmatrix", WG_FAMILY_MATRIX, "=b32 b32", WARP_WIDE "m8n8 trans", "b16"},
    {"stmatrix", WG_FAMILY_MATRIX, "addr regs", WARP_WIDE "m8n8 x1|x2|x4 {trans} {" SHARED "}", "b16"},
    {"wgmma.commit_group", WG_FAMILY_MATRIX, "", WARP_WIDE, ""},
    {"wgmma.fence", WG_FAMILY_MATRIX, "", WARP_WIDE, ""},
    {"wgmma.mma_async", WG_FAMILY_MATRIX, "=regs matrix b64 b32@sp imm@sp any imm? imm? imm? imm?",
     "{sp} " WARP_WIDE "m#n#k# {satfinite} {and} {popc}", SUMS " " FACTORS " " FACTORS},
    {"wgmma.wait_group", WG_FAMILY_MATRIX, "imm", WARP_WIDE, ""},
    {"wmma.load", WG_FAMILY_MATRIX, "=regs addr b32?", "a|b|c " FRAGMENT},
    {"wmma.mma", WG_FAMILY_MATRIX, "=regs regs regs regs",
     WARP_WIDE "row|col row|col m#n#k# " ROUNDING "{satfinite} {xor|and} {popc}",
     SUMS " " FACTORS "|f32 {" FACTORS "} {" SUMS "}"},
    {"wmma.store", WG_FAMILY_MATRIX, "addr regs b32?", "d " FRAGMENT},

    {"applypriority", WG_FAMILY_HINT, "addr imm", "{global} L2::evict_normal", ""},
    {"cp.async.bulk.prefetch", WG_FAMILY_HINT, "addr b32" POLICY, "L2 global " HINT, ""},
    {"cp.async.bulk.prefetch.tensor", WG_FAMILY_HINT, "tensor regs@im2col" POLICY,
     DIMENSIONS "L2 global " HINT, ""},
    {"createpolicy", WG_FAMILY_HINT, "=b64 addr@range int? int?",
     "range|fractional|cvt {global} " PRIORITY "|L2 {" PRIORITY "}", "b64"},
    {"discard", WG_FAMILY_HINT, "addr imm", "{global} L2", ""},
    {"griddepcontrol", WG_FAMILY_HINT, "", "launch_dependents|wait", ""},
    {"pmevent", WG_FAMILY_HINT, "imm", "{mask}", ""},
    {"prefetch", WG_FAMILY_HINT, "addr", "{global|local|const|param} L1|L2|tensormap|" PRIORITY, ""},
    {"prefetchu", WG_FAMILY_HINT, "addr", "L1", ""},
    {"setmaxnreg", WG_FAMILY_HINT, "imm", "inc|dec " WARP_WIDE, "u32"},

    {"clusterlaunchcontrol", REFUSED},
    {"istypep", REFUSED},
    {"multimem", REFUSED},
    {"st.bulk", REFUSED},
    {"suld", REFUSED},
    {"suq", REFUSED},
    {"sured", REFUSED},
    {"sust", REFUSED},
    {"tcgen05", REFUSED},
    {"tex", REFUSED},
    {"tld4", REFUSED},
    {"txq", REFUSED},

};
const size_t wg_opcode_count = WG_COUNT(wg_opcodes);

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
