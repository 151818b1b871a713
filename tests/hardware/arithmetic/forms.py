"""Candidate spellings of every arithmetic instruction. The recorder keeps those that the assembler accepts."""

import itertools
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass

import values

INTEGERS = "u16,s16,u32,s32,u64,s64"
BITS = "b16,b32,b64"
FLOATS = "f16,bf16,f32,f64"
ALL_FLOATS = FLOATS + ",f16x2,bf16x2"
NUMBERS = f"u8,s8,{INTEGERS},{FLOATS}"
ROUNDING = ",rn,rz,rm,rp"
COMPARISONS = "eq,ne,lt,le,gt,ge,lo,ls,hi,hs,equ,neu,ltu,leu,gtu,geu,num,nan"

# Braces list alternatives. In the operands, T is the first type and S the last, W is twice T, and anything else
# in angle brackets is a kind of value; a `*` marks a result.
TEMPLATES = f"""
{{add,sub}}.{{,sat}}.{{{INTEGERS},u16x2,s16x2}} *T, T, T
{{mul,mul24}}.{{lo,hi}}.{{{INTEGERS}}} *T, T, T
{{mad,mad24}}.{{lo,hi}}.{{,sat}}.{{{INTEGERS}}} *T, T, T, T
mul.wide.{{u16,s16,u32,s32}} *W, T, T
mad.wide.{{u16,s16,u32,s32}} *W, T, T, W
sad.{{{INTEGERS}}} *T, T, T, T
{{div,rem}}.{{{INTEGERS}}} *T, T, T
{{abs,neg}}.{{s16,s32,s64}} *T, T
{{min,max}}.{{,relu}}.{{{INTEGERS},u16x2,s16x2}} *T, T, T
{{dp4a,dp2a.lo,dp2a.hi}}.{{u32,s32}}.{{u32,s32}} *T, T, T, T
{{add.cc,sub.cc,addc,subc,addc.cc,subc.cc}}.{{u32,s32,u64,s64}} *T, T, T
{{mad.lo.cc,mad.hi.cc,madc.lo,madc.hi,madc.lo.cc,madc.hi.cc}}.{{u32,s32,u64,s64}} *T, T, T, T

{{and,or,xor}}.{{pred,{BITS}}} *T, T, T
{{not,cnot}}.{{pred,{BITS}}} *T, T
lop3.b32 *T, T, T, T, {{0,0x1a,0x96,0xe8,0xca,0x01,255}}
lop3.{{and,or}}.b32 *T|*<pred>, T, T, T, 0x80, <pred>
{{shl,shr}}.{{{BITS},{INTEGERS}}} *T, T, <count>
shf.{{l,r}}.{{clamp,wrap}}.b32 *T, T, T, <count>
{{popc,clz}}.{{b32,b64}} *<u32>, T
bfind.{{,shiftamt}}.{{{INTEGERS}}} *<u32>, T
brev.{{b32,b64}} *T, T
fns.b32 *T, T, <position>, <offset>
bfe.{{{INTEGERS}}} *T, T, <count>, <count>
bfi.{{b32,b64}} *T, T, T, <count>, <count>
szext.{{clamp,wrap}}.{{u32,s32}} *T, T, <count>
bmsk.{{clamp,wrap}}.b32 *T, <count>, <count>
prmt.b32.{{,f4e,b4e,rc8,ecl,ecr,rc16}} *T, T, T, T
mov.{{pred,{BITS},{INTEGERS},f32,f64}} *T, T
mov.b32 *T, (<b16>, <b16>)
mov.b32 (*<b16>, *<b16>), T
mov.b64 *T, (<b32>, <b32>)
mov.b64 (*<b32>, *<b32>), T
mov.b64 *T, (<b16>, <b16>, <b16>, <b16>)
mov.b64 (*<b16>, *<b16>, *<b16>, *<b16>), T

{{add,sub,mul}}.{{{ROUNDING}}}.{{,ftz}}.{{,sat}}.{{{ALL_FLOATS}}} *T, T, T
fma.rn.{{,ftz}}.{{,oob}}.{{,sat,relu}}.{{{ALL_FLOATS}}} *T, T, T, T
fma.{{rz,rm,rp}}.{{,ftz}}.{{,sat}}.{{f32,f64}} *T, T, T, T
mad.{{rn,rp}}.{{,ftz}}.{{f32,f64}} *T, T, T, T
div.{{approx,full,rn,rz,rm,rp}}.{{,ftz}}.{{f32,f64}} *T, T, T
{{rcp,sqrt}}.{{rn,rz,rm,rp}}.{{,ftz}}.{{f32,f64}} *T, T
{{rcp,sqrt,rsqrt,sin,cos,lg2,ex2,tanh}}.approx.{{,ftz}}.{{{ALL_FLOATS}}} *T, T
{{neg,abs}}.{{,ftz}}.{{{ALL_FLOATS}}} *T, T
{{min,max}}.{{,ftz}}.{{,NaN}}.{{,xorsign.abs}}.{{{ALL_FLOATS}}} *T, T, T
copysign.{{f32,f64}} *T, T, T
testp.{{finite,infinite,number,notanumber,normal,subnormal}}.{{f32,f64}} *<pred>, T

setp.{{{COMPARISONS}}}.{{,ftz}}.{{{BITS},{INTEGERS},{FLOATS}}} *<pred>, T, T
setp.{{eq,lt,geu}}.{{,ftz}}.{{s32,f32,f16x2,bf16x2}} *<pred>|*<pred>, T, T
setp.{{ne,leu}}.{{and,or,xor}}.{{u32,f64,f16x2}} *<pred>|*<pred>, T, T, <pred>
set.{{lt,neu}}.{{,ftz}}.{{u16,s16,u32,s32,{ALL_FLOATS}}}.{{s16,u32,s64,{ALL_FLOATS}}} *T, S, S
set.ge.{{and,or,xor}}.{{u32,f32,f16x2}}.{{s32,f32,f16x2}} *T, S, S, <pred>
selp.{{{BITS},{INTEGERS},f32,f64}} *T, T, T, <pred>
slct.{{,ftz}}.{{s16,b32,f64}}.{{s32,f32}} *T, T, T, S

cvt.{{{ROUNDING},rni,rzi,rmi,rpi}}.{{,ftz,sat}}.{{{NUMBERS}}}.{{{NUMBERS}}} *T, S
cvt.{{,rn,rzi}}.ftz.sat.{{f16,f32,f64}}.{{f16,f32,f64}} *T, S
cvt.{{rn,rz}}.{{relu,satfinite,relu.satfinite}}.{{f16,bf16}}.f32 *T, S
cvt.{{rn,rz,rna}}.{{,relu}}.{{,satfinite}}.tf32.f32 *T, S
cvt.{{rn,rz}}.{{,relu}}.{{,satfinite}}.{{f16x2,bf16x2,e4m3x2,e5m2x2}}.f32 *T, S, S
cvt.rn.satfinite.{{,relu}}.{{e4m3x2,e5m2x2}}.f16x2 *T, S
cvt.rn.satfinite.{{e4m3x2,e5m2x2}}.f32 *T, 0f3F800000, S
cvt.rn.{{,relu}}.f16x2.{{e4m3x2,e5m2x2}} *T, S
cvt.pack.sat.{{u16,s16}}.s32 *S, S, S
cvt.pack.sat.{{u2,s2,u4,s4,u8,s8}}.s32.b32 *S, S, S, S

atom.{{global,shared}}.{{add,min,max,inc,dec}}.{{u32,s32,u64,s64,f32,f64}} *T, [T], T
atom.{{global,shared}}.{{and,or,xor,exch}}.{{b32,b64}} *T, [T], T
atom.{{global,shared}}.add.noftz.{{f16,f16x2,bf16,bf16x2}} *T, [T], T
atom.global.cas.{{{BITS}}} *T, [T], T, T
"""

# These have too many spellings to take all, so a seeded few of each row stand for the rest. The assembler
# emulates the scalar ones, and departs from the manual where signs are mixed under .sat, .min or .max, and where a
# result is merged with .sat or into .h1. There Warpgrind follows the manual, so those forms are left out.
SIGNS = "{u32,s32}"
FIELD = "{,.b0,.b3,.h1}"
HALVES = "*T{,.h0,.h1}, T{,.h23}, T{,.h01}, T"
BYTES = "*T{,.b20,.b310}, T{,.b7140}, T{,.b0563}, T"
SCALAR = "{vadd,vsub,vabsdiff,vmin,vmax}"
SHIFT = f"{{vshl,vshr}}.{SIGNS}.{SIGNS}.u32.{{clamp,wrap}}"
SET = f"{SIGNS}.{SIGNS}.{{eq,ne,lt,le,gt,ge}}"
VIDEO_TEMPLATES = f"""
{SCALAR}.{SIGNS}.{SIGNS}.{SIGNS} *T, T{FIELD}, T{FIELD}
{SCALAR}.s32.s32.s32.sat *T, T{FIELD}, T{FIELD}
{SCALAR}.{SIGNS}.{SIGNS}.{SIGNS}.add *T, T{FIELD}, T{FIELD}, T
{{vmin,vmax}}.{{u32.u32.u32,s32.s32.s32}}.{{min,max}} *T, T{FIELD}, T{FIELD}, T
{SCALAR}.{SIGNS}.{SIGNS}.{SIGNS} *T{{.b0,.b2,.h0}}, T{FIELD}, T{FIELD}, T
{SHIFT}.{{,sat}} *T, T{FIELD}, <count>{{,.b0}}
{SHIFT}.add *T, T{FIELD}, <count>, T
vset.{SET} *T, T{FIELD}, T{FIELD}
vset.{SET}.add *T, T{FIELD}, T{FIELD}, T
vmad.{SIGNS}.{SIGNS}.{SIGNS}.{{,po}}.{{,shr7,shr15}} *T, {{,-}}T{FIELD}, T{FIELD}, {{,-}}T
vmad.s32.s32.s32.{{,po}}.sat.{{,shr7,shr15}} *T, T{FIELD}, T{FIELD}, T
{{vadd2,vsub2,vavrg2,vabsdiff2,vmin2,vmax2}}.{SIGNS}.{SIGNS}.{SIGNS}.{{,sat,add}} {HALVES}
{{vadd4,vsub4,vavrg4,vabsdiff4,vmin4,vmax4}}.{SIGNS}.{SIGNS}.{SIGNS}.{{,sat,add}} {BYTES}
vset2.{SET}.{{,add}} {HALVES}
vset4.{SET}.{{,add}} {BYTES}
"""
VIDEO_FORMS_PER_TEMPLATE = 24

REGISTER_PREFIX = {1: "%p", 16: "%h", 32: "%r", 64: "%d"}


@dataclass(frozen=True)
class Operand:
    register: str
    kind: str


@dataclass(frozen=True)
class Form:
    """An atomic instruction's first input and only output are the memory's value, before and after."""

    text: str
    inputs: tuple[Operand, ...]
    outputs: tuple[Operand, ...]


def expand(template: str) -> Iterator[str]:
    pieces = re.split(r"\{(.*?)\}", template)
    for choice in itertools.product(*(piece.split(",") if i % 2 else [piece] for i, piece in enumerate(pieces))):
        yield "".join(choice)


def kind_of(placeholder: str, types: list[str]) -> str:
    if placeholder == "W":
        return f"u{2 * values.width(types[0])}"
    kind = {"T": types[0], "S": types[-1]}.get(placeholder, placeholder.strip("<>"))
    kind = {"e4m3x2": "f8x2", "e5m2x2": "f8x2"}.get(kind, kind)
    return f"u{values.width(kind)}" if re.fullmatch(r"[usb]\d+", kind) else kind


def make_form(spelling: str) -> Form:
    dotted, operands = spelling.split(" ", 1)
    parts = [part for part in dotted.split(".") if part]
    types = [part for part in parts if re.fullmatch(r"pred|(([usbf]|bf|tf)\d+|e\dm\d)(x2)?", part)]
    inputs: list[Operand] = []
    outputs: list[Operand] = []

    def name_register(match: re.Match[str]) -> str:
        kind = kind_of(match[2], types)
        operand = Operand(f"{REGISTER_PREFIX[values.width(kind)]}{len(inputs) + len(outputs)}", kind)
        (outputs if match[1] else inputs).append(operand)
        return operand.register

    operands = re.sub(r"(\*?)([TSW]|<\w+>)", name_register, operands).replace("(", "{").replace(")", "}")
    operands = re.sub(r"\[.*\]", "[%address]", operands)
    if parts[0] in ("addc", "subc", "madc"):
        inputs.append(Operand("carry", "pred"))
    if "cc" in parts:
        outputs.append(Operand("carry", "pred"))
    return Form(f"{'.'.join(parts)} {operands}", tuple(inputs), tuple(outputs))


def candidates() -> list[Form]:
    spellings = [spelling for line in TEMPLATES.splitlines() if line for spelling in expand(line)]
    for line in VIDEO_TEMPLATES.strip().splitlines():
        spellings += random.Random(line).sample(list(expand(line)), VIDEO_FORMS_PER_TEMPLATE)
    return [make_form(spelling) for spelling in spellings]
