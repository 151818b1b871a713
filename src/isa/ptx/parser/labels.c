// Labels and branch tables. They belong to a scope and may be used before they appear, so uses are resolved
// when the body ends.
#include "isa/ptx/parser/parser.h"

#include <stdio.h>

typedef struct Label {
    uint32_t instruction;
    // A branch table is a run of label uses. Its operands are made once, for all who use it.
    uint32_t first_use, use_count;
    const WgOperand *targets;
} Label;

typedef struct Key {
    const WgLexicalScope *scope;
    const char *name;
} Key;

WgOperand wg_ptx_use_label(WgParser *p, WgSlice name, WgOperandKind kind) {
    if (p->body.label_uses.count == WG_PTX_MAX_INSTRUCTIONS)
        wg_ptx_fail_at(p, p->previous_line, "this function has more than the limit of %d branch targets",
                       WG_PTX_MAX_INSTRUCTIONS);
    WgLabelUse use = {wg_ptx_intern(p, name), p->scope, p->previous_line};
    WG_PTX_PUSH(p, &p->body.label_uses, use);
    return (WgOperand){.kind = kind, .index = (uint32_t)p->body.label_uses.count - 1};
}

// `L<3>` is short for L0, L1, L2.
static void parse_targets(WgParser *p) {
    WgSlice name = wg_ptx_word(p, "a label");
    if (!wg_ptx_accept(p, '<')) {
        wg_ptx_use_label(p, name, WG_OPERAND_LABEL);
        return;
    }
    // Each of them needs a definition, which takes text.
    uint64_t count = wg_ptx_integer(p, "a count of labels", p->source->size - p->body.label_uses.count);
    for (uint64_t i = 0; i < count; i++) {
        char numbered[256];
        snprintf(numbered, sizeof numbered, "%.*s%llu", WG_SPAN_ARGS(name), (unsigned long long)i);
        wg_ptx_use_label(p, wg_slice_of(numbered), WG_OPERAND_LABEL);
    }
    wg_ptx_expect(p, '>');
}

static void parse_table(WgParser *p, Label *label) {
    label->first_use = (uint32_t)p->body.label_uses.count;
    do
        parse_targets(p);
    while (wg_ptx_accept(p, ','));
    label->use_count = (uint32_t)p->body.label_uses.count - label->first_use;
    if (!label->use_count)
        wg_ptx_fail_at(p, p->previous_line, "this branch table is empty");
    wg_ptx_expect(p, ';');
}

void wg_ptx_label(WgParser *p, WgSlice name) {
    // Every indirect call is checked as it runs, so what it declares is not needed.
    if (wg_ptx_accept_text(p, ".callprototype") || wg_ptx_accept_text(p, ".calltargets")) {
        wg_ptx_skip_past(p, ';');
        return;
    }
    Key key = {p->scope, wg_ptx_intern(p, name)};
    if (wg_map_get(&p->body.labels, &key, sizeof key))
        wg_ptx_fail_at(p, p->previous_line, "the label `%.*s` appears twice", WG_SPAN_ARGS(name));
    Label *label = wg_ptx_alloc(p, &p->scratch, 1, sizeof *label);
    wg_ptx_put(p, &p->body.labels, &key, sizeof key, label);
    if (wg_ptx_accept_text(p, ".branchtargets")) {
        parse_table(p, label);
    } else {
        label->instruction = (uint32_t)p->body.instructions.count;
        p->body.ends_with_label = true;
    }
}

static Label *find_label(WgParser *p, uint32_t use_index, bool is_table) {
    const WgLabelUse *use = &p->body.label_uses.items[use_index];
    for (Key key = {use->scope, use->name}; key.scope; key.scope = key.scope->parent) {
        Label *label = wg_map_get(&p->body.labels, &key, sizeof key);
        if (label && (label->use_count > 0) == is_table)
            return label;
    }
    wg_ptx_fail_at(p, use->line, "no %s is named `%.200s`", is_table ? "branch table" : "label", use->name);
}

static WgOperand resolve_label(WgParser *p, uint32_t use_index) {
    return (WgOperand){.kind = WG_OPERAND_LABEL, .index = find_label(p, use_index, false)->instruction};
}

static WgOperand resolve_table(WgParser *p, uint32_t use_index) {
    Label *table = find_label(p, use_index, true);
    if (!table->targets) {
        WgOperand *targets = wg_ptx_alloc(p, &p->module->arena, table->use_count, sizeof *targets);
        for (uint32_t i = 0; i < table->use_count; i++)
            targets[i] = resolve_label(p, table->first_use + i);
        table->targets = targets;
    }
    return (WgOperand){.kind = WG_OPERAND_LIST, .count = table->use_count, .items = table->targets};
}

void wg_ptx_resolve_labels(WgParser *p) {
    for (size_t i = 0; i < p->body.instructions.count; i++) {
        const WgInstruction *instruction = &p->body.instructions.items[i];
        WgOperand *operands = (WgOperand *)instruction->operands;
        if (instruction->opcode->family != WG_FAMILY_CONTROL)
            continue;
        if (wg_instruction_is(instruction, WG_OP_BRA))
            operands[0] = resolve_label(p, operands[0].index);
        else if (wg_instruction_is(instruction, WG_OP_BRX_IDX))
            operands[1] = resolve_table(p, operands[1].index);
    }
}
