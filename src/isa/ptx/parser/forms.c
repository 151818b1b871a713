// Reads the instruction table's notation, which opcodes.def explains.
#include "isa/ptx/parser/forms.h"

#include "base/bits.h"
#include "isa/ptx/opcodes.h"

// Removes from `rest` what comes before the next separator, and the separator.
static WgSlice cut(WgSlice *rest, char separator) {
    const char *found = memchr(rest->start, separator, rest->length);
    WgSlice piece = {rest->start, found ? (size_t)(found - rest->start) : rest->length};
    size_t taken = piece.length + (found != NULL);
    *rest = (WgSlice){rest->start + taken, rest->length - taken};
    return piece;
}

static bool strip_first(WgSlice *text, char c) {
    if (!text->length || text->start[0] != c)
        return false;
    *text = (WgSlice){text->start + 1, text->length - 1};
    return true;
}

static bool strip_last(WgSlice *text, char c) {
    if (!text->length || text->start[text->length - 1] != c)
        return false;
    text->length--;
    return true;
}

static bool strip_one_of(WgSlice *text, const char *characters) {
    for (; *characters; characters++)
        if (strip_first(text, *characters))
            return true;
    return false;
}

bool wg_ptx_matches(WgSlice pattern, WgSlice word) {
    static const char digits[] = "0123456789";
    for (size_t i = 0; i < pattern.length; i++) {
        char c = pattern.start[i];
        if (c == '#' || c == '*' ? !strip_one_of(&word, c == '#' ? digits : "xyzw") : !strip_first(&word, c))
            return false;
        while (c == '#' && strip_one_of(&word, digits))
            continue;
    }
    return !word.length;
}

static bool offers(WgSlice alternatives, const char *word) {
    while (alternatives.length)
        if (wg_ptx_matches(cut(&alternatives, '|'), wg_slice_of(word)))
            return true;
    return false;
}

static bool strip_braces(WgSlice *group) {
    return strip_first(group, '{') && strip_last(group, '}');
}

static bool modifiers_fit(const WgInstruction *pattern) {
    uint32_t unclaimed = (uint32_t)wg_low_bits(pattern->modifier_count);
    for (WgSlice groups = wg_slice_of(pattern->opcode->modifiers); groups.length;) {
        WgSlice group = cut(&groups, ' ');
        bool satisfied = strip_braces(&group);
        WG_EACH_BIT (i, unclaimed) {
            if (offers(group, pattern->modifiers[i])) {
                unclaimed &= ~(1u << i);
                satisfied = true;
                break;
            }
        }
        if (!satisfied)
            return false;
    }
    return !unclaimed;
}

static bool types_fit(const WgInstruction *pattern) {
    unsigned next = 0;
    for (WgSlice groups = wg_slice_of(pattern->opcode->types); groups.length;) {
        WgSlice group = cut(&groups, ' ');
        bool optional = strip_braces(&group);
        if (next < pattern->type_count && offers(group, wg_type_name(pattern->types[next])))
            next++;
        else if (!optional)
            return false;
    }
    return next == pattern->type_count;
}

static const WgOpcode *find_opcode(WgSlice mnemonic) {
    const WgOpcode *best = NULL;
    for (const WgOpcode *opcode = wg_opcodes; opcode < wg_opcodes + WG_OPCODE_COUNT; opcode++) {
        size_t length = strlen(opcode->name);
        if (length <= mnemonic.length && !memcmp(opcode->name, mnemonic.start, length) &&
            (length == mnemonic.length || mnemonic.start[length] == '.') &&
            (!best || length > strlen(best->name)))
            best = opcode;
    }
    return best;
}

static WgSpace space_named(WgSlice modifier) {
    if (wg_slice_is(modifier, "shared::cluster"))
        return WG_SHARED_CLUSTER;
    static const char *const names[] = {[WG_GLOBAL] = "global",
                                        [WG_CONST] = "const",
                                        [WG_LOCAL] = "local",
                                        [WG_PARAM] = "param",
                                        [WG_SHARED] = "shared"};
    WgSlice name = cut(&modifier, ':');
    for (WgSpace space = WG_GLOBAL; space < WG_COUNT(names); space++)
        if (wg_slice_is(name, names[space]))
            return space;
    return WG_GENERIC;
}

static void note_modifier(WgMnemonic *form, WgSlice modifier) {
    WgSpace space = space_named(modifier);
    if (space != WG_GENERIC && !form->space_count++)
        form->pattern.space = space;
    if (offers(wg_slice_of("v2|v4|v8"), modifier.start))
        form->pattern.vector_size = (uint8_t)(modifier.start[1] - '0');
    if (offers(wg_slice_of("1d|2d|3d|4d|5d"), modifier.start))
        form->tensor_rank = (unsigned)(modifier.start[0] - '0');
}

// False when there are more than any instruction has.
static bool split_suffixes(WgParser *p, WgMnemonic *form, WgSlice suffixes) {
    WgInstruction *pattern = &form->pattern;
    const char **modifiers = wg_ptx_alloc(p, &p->module->arena, WG_PTX_MAX_MODIFIERS, sizeof *modifiers);
    strip_first(&suffixes, '.');
    while (suffixes.length) {
        if (pattern->type_count == WG_COUNT(pattern->types) ||
            pattern->modifier_count == WG_PTX_MAX_MODIFIERS)
            return false;
        WgSlice suffix = cut(&suffixes, '.');
        WgType type = wg_type_named(suffix.start, suffix.length);
        if (type != WG_NO_TYPE) {
            pattern->types[pattern->type_count++] = type;
        } else {
            const char *modifier = modifiers[pattern->modifier_count++] = wg_ptx_intern(p, suffix);
            note_modifier(form, wg_slice_of(modifier));
        }
    }
    wg_instruction_set_modifiers(pattern, modifiers, pattern->modifier_count);
    return true;
}

static bool has_any(const WgInstruction *pattern, WgSlice modifiers) {
    while (modifiers.length) {
        WgSlice wanted = cut(&modifiers, ',');
        for (unsigned i = 0; i < pattern->modifier_count; i++)
            if (wg_slice_is(wanted, pattern->modifiers[i]))
                return true;
    }
    return false;
}

static WgOperandSlot slot_of_kind(const WgInstruction *pattern, WgSlice kind) {
    bool at_least = strip_last(&kind, '+');
    unsigned which = wg_slice_is(kind, "last") ? pattern->type_count - 1 : wg_slice_is(kind, "T1");
    unsigned bits = wg_type_bits(pattern->types[which]);
    unsigned wide = wg_instruction_has(pattern, WG_MOD_WIDE) ? 2 * bits : bits;
    const struct {
        const char *name;
        WgSlotKind kind;
        unsigned min_bits, max_bits;
    } kinds[] = {
        {"T", WG_TAKES_SCALAR, bits, at_least ? 64 : bits},
        {"T1", WG_TAKES_SCALAR, bits, at_least ? 64 : bits},
        {"last", WG_TAKES_SCALAR, bits, bits},
        {"wide", WG_TAKES_SCALAR, wide, wide},
        {"int", WG_TAKES_SCALAR, 8, 64},
        {"any", WG_TAKES_SCALAR, 1, 64},
        {"part", WG_TAKES_PART, 32, 32},
        {"imm", WG_TAKES_CONSTANT, 0, 0},
        {"packed", WG_TAKES_PACKED, bits, bits},
        {"data", WG_TAKES_DATA, bits, WG_MAX(bits, 64)},
        {"regs", WG_TAKES_REGISTERS, 16, 64},
        {"matrix", WG_TAKES_MATRIX, 32, 64},
        {"addr", WG_TAKES_ADDRESS, 16, 64},
        {"tensor", WG_TAKES_TENSOR, 16, 64},
        {"label", WG_TAKES_LABEL, 0, 0},
        {"labels", WG_TAKES_LABELS, 0, 0},
        {"call", WG_TAKES_CALL, 0, 0},
    };
    for (size_t i = 0; i < WG_COUNT(kinds); i++)
        if (wg_slice_is(kind, kinds[i].name))
            return (WgOperandSlot){
                .kind = kinds[i].kind, .min_bits = kinds[i].min_bits, .max_bits = kinds[i].max_bits};
    bits = wg_type_bits(wg_type_named(kind.start, kind.length));
    return (WgOperandSlot){.kind = WG_TAKES_SCALAR, .min_bits = bits, .max_bits = bits};
}

static void add_slots(WgMnemonic *form) {
    for (WgSlice words = wg_slice_of(form->pattern.opcode->operands); words.length;) {
        WgSlice condition = cut(&words, ' '), word = cut(&condition, '@');
        if (condition.length && !has_any(&form->pattern, condition))
            continue;
        bool written = strip_first(&word, '='), optional = strip_last(&word, '?');
        WgOperandSlot slot = slot_of_kind(&form->pattern, cut(&word, '|'));
        slot.written = written;
        slot.optional = optional;
        slot.may_pair = word.length > 0;
        form->slots[form->slot_count++] = slot;
        form->required_count += !optional;
    }
}

static const WgOpcode *refusal(WgParser *p, const char *name) {
    WgOpcode row = {WG_OP_UNKNOWN_FORM, name,       WG_FAMILY_REFUSED, .operands = "",
                    .modifiers = "",    .types = ""};
    return wg_ptx_keep(p, &row, 1, sizeof row);
}

// The table lists spaces, types and vector sizes apart, but not every combination exists.
static void limit_vector_access(WgMnemonic *form) {
    const WgInstruction *access = &form->pattern;
    WgType type = access->types[0];
    unsigned bits = wg_type_bits(type), bytes = bits / 8 * access->vector_size;
    bool may_be_global = access->space == WG_GLOBAL || access->space == WG_GENERIC;
    if (access->opcode->access == WG_UPDATES) {
        form->first_sm = 90;
        form->illegal = !may_be_global                         ? "only global memory has vector atomics"
                        : !wg_type_is_float(type) || bits > 32 ? "vector atomics take f16, bf16 and f32"
                        : bytes > 16                           ? "an atomic has at most 16 bytes"
                                                               : NULL;
    } else if (bytes > 16) {
        form->first_sm = 100;
        form->illegal = !may_be_global || !offers(wg_slice_of("ld|st"), access->opcode->name)
                            ? "only ld and st in global memory move more than 16 bytes"
                        : bits > 64 || bytes > 32 ? "the widest vectors are 8 times 32 bits and 4 times 64"
                                                  : NULL;
    }
}

static WgMnemonic *make_form(WgParser *p, WgSlice mnemonic) {
    const WgOpcode *opcode = find_opcode(mnemonic);
    if (!opcode)
        wg_ptx_fail_at(p, p->previous_line, "unknown instruction `%.*s`", WG_SPAN_ARGS(mnemonic));
    WgMnemonic *form = wg_ptx_alloc(p, &p->scratch, 1, sizeof *form);
    form->name = wg_ptx_intern(p, mnemonic);
    form->pattern = (WgInstruction){.opcode = opcode, .vector_size = 1};
    if (opcode->family == WG_FAMILY_REFUSED)
        return form;
    if (!split_suffixes(p, form, wg_slice_of(form->name + strlen(opcode->name))) ||
        !modifiers_fit(&form->pattern) || !types_fit(&form->pattern)) {
        form->pattern = (WgInstruction){.opcode = refusal(p, form->name), .vector_size = 1};
        return form;
    }
    add_slots(form);
    if (form->pattern.vector_size > 1)
        limit_vector_access(form);
    form->reads_carry = wg_instruction_does(&form->pattern, WG_READS_CARRY);
    form->writes_carry = wg_instruction_has(&form->pattern, WG_MOD_CC);
    form->returns = wg_instruction_is(&form->pattern, WG_OP_RET);
    return form;
}

// A newer PTX may have gained the access, so there it stops only the kernels that hold it.
static const WgMnemonic *check_legal(WgParser *p, const WgMnemonic *form) {
    if (!form->illegal && p->source->sm >= form->first_sm)
        return form;
    if (!p->is_newer_ptx && form->illegal)
        wg_ptx_fail_at(p, p->previous_line, "`%s` is not valid PTX: %s", form->name, form->illegal);
    if (!p->is_newer_ptx)
        wg_ptx_fail_at(p, p->previous_line, "`%s` needs `.target sm_%u` or later", form->name,
                       form->first_sm);
    WgMnemonic *refused = wg_ptx_alloc(p, &p->scratch, 1, sizeof *refused);
    refused->name = form->name;
    refused->pattern = (WgInstruction){.opcode = refusal(p, form->name), .vector_size = 1};
    return refused;
}

const WgMnemonic *wg_ptx_form(WgParser *p, WgSlice mnemonic) {
    const WgMnemonic *form = wg_map_get(&p->mnemonics, mnemonic.start, mnemonic.length);
    if (!form) {
        form = make_form(p, mnemonic);
        wg_ptx_put(p, &p->mnemonics, mnemonic.start, mnemonic.length, form);
    }
    return check_legal(p, form);
}
