// Mnemonics, operands, scopes and calls.
#include "base/bits.h"
#include "isa/ptx/opcodes.h"
#include "parsed.h"

#include <stdio.h>
#include <string.h>

static void a_mnemonic_is_taken_apart(void **state) {
    (void)state;
    WgModule *module = parse(KERNEL("\n@!%p1   ld.volatile.shared::cluster\t.v2.u32\n {%r1, _}, [%r2+-8];"));
    const WgInstruction *load = code_of(module);
    assert_true(wg_instruction_is(load, WG_OP_LD) && wg_instruction_has(load, WG_MOD_VOLATILE));
    assert_false(wg_instruction_has(load, WG_MOD_SHARED_CTA) || wg_instruction_has(load, WG_MOD_RELAXED));
    assert_true(load->space == WG_SHARED_CLUSTER && load->vector_size == 2 && load->guard->negated);
    assert_true(load->type_count == 1 && load->types[0] == WG_U32 && load->ptx_line == 2);
    assert_string_equal(load->text, "@!%p1 ld.volatile.shared::cluster .v2.u32 {%r1, _}, [%r2+-8]");
    const WgOperand *data = &load->operands[0], *address = &load->operands[1];
    assert_true(data->written && data->items[0].written && data->items[1].kind == WG_OPERAND_SINK);
    assert_true(!address->written && !address->items[0].written && address->value == (uint64_t)-8);
    assert_true(wg_instruction_is(&load[1], WG_OP_RET));
    wg_module_free(module);
}

static void the_longest_name_wins(void **state) {
    (void)state;
    WgModule *module =
        parse(KERNEL("bar.warp.sync -1; bar.sync 0; cp.async.bulk.tensor.2d.global.shared::cta.bulk_group"
                     " [%rd0, {%r0, 5}], [%r1];"));
    const WgInstruction *code = code_of(module);
    assert_string_equal(code[0].opcode->name, "bar.warp.sync");
    assert_string_equal(code[1].opcode->name, "bar");
    assert_string_equal(code[2].opcode->name, "cp.async.bulk.tensor");
    assert_true(code[2].space == WG_GLOBAL && code[2].operands[0].count == 3 &&
                code[2].operands[0].items[2].value == 5);
    wg_module_free(module);
}

static void braces_around_one_register_get_one_shape(void **state) {
    (void)state;
    WgModule *module =
        parse(KERNEL("ld.global.b32 { %r1 }, [ %rd1 + 0 ]; ldmatrix.sync.aligned.m8n8.x1.b16 %r1, [%rd1];"
                     ".reg .v2 .b32 v; ld.v2.b32 v, [%rd1]; mov.b32 %r1, v.y;"));
    const WgInstruction *code = code_of(module);
    assert_int_equal(code[0].operands[0].kind, WG_OPERAND_REGISTER);
    assert_int_equal(code[1].operands[0].kind, WG_OPERAND_VECTOR);
    assert_int_equal(code[2].operands[0].items[1].index, code[3].operands[1].index);
    assert_int_not_equal(code[2].operands[0].items[0].index, code[3].operands[1].index);
    wg_module_free(module);
}

static void the_carry_flag_is_an_operand(void **state) {
    (void)state;
    WgModule *module =
        parse(KERNEL("add.cc.u32 %r0, %r1, %r2; addc.cc.u32 %r0, %r1, %r2; addc.u32 %r0, 0, 0;"));
    const WgInstruction *code = code_of(module);
    assert_true(code[0].operand_count == 4 && code[0].operands[3].written);
    assert_true(code[1].operand_count == 5 && !code[1].operands[3].written && code[1].operands[4].written);
    assert_true(code[2].operand_count == 4 && code[2].operands[3].index == code[0].operands[3].index);
    assert_int_equal(code->function->registers[code[0].operands[3].index].type, WG_PRED);
    wg_module_free(module);
}

static void video_operands_keep_their_selectors(void **state) {
    (void)state;
    WgModule *module = parse(KERNEL("vmad.s32.s32.u32 %r0, %r1.h1, -%r2.b0, %r3;"));
    const WgOperand *operands = code_of(module)->operands;
    assert_string_equal(operands[1].name, "h1");
    assert_true(operands[2].negated && !operands[1].negated && !operands[3].name);
    wg_module_free(module);
}

static void constants_follow_the_manual(void **state) {
    (void)state;
    static const struct {
        const char *text;
        WgType type;
        uint64_t bits;
    } cases[] = {
        {"0x1F", WG_U32, 31},
        {"017", WG_U32, 15},
        {"0b101U", WG_U32, 5},
        {"-1", WG_U16, 0xffff},
        {"WARP_SZ * 2 + 1", WG_U32, 65},
        {"1 << 4 | 3 & 2", WG_U32, 18},
        {"10 - 3 - 2", WG_U32, 5},
        {"-8 >> 1", WG_S64, (uint64_t)-4},
        {"(.u64)-8 >> 60", WG_U64, 15},
        {"-7 / 2", WG_S32, 0xfffffffd},
        {"-1 < 0 ? 4 : 5", WG_U32, 4},
        {"-1 < 0U ? 4 : 5", WG_U32, 5},
        {"7 % 4", WG_U32, 3},
        {"0f7FA00001", WG_F32, 0x7fa00001},
        {"-0f3F800000", WG_F32, 0xbf800000},
        {"1.5", WG_F32, 0x3fc00000},
        {".5e1 / 2.", WG_F64, 0x4004000000000000},
        {"0f3F800000", WG_F64, 0x3ff0000000000000},
        {"0d3FF0000000000000", WG_B64, 0x3ff0000000000000},
    };
    for (size_t i = 0; i < WG_COUNT(cases); i++) {
        char text[200];
        snprintf(text, sizeof text, ".entry k() { .reg .b64 r; mov.b64 r, %s; }", cases[i].text);
        WgModule *module = parse(text);
        if (wg_literal_bits(&code_of(module)->operands[1], cases[i].type) != cases[i].bits)
            fail_msg("wrong value for %s", cases[i].text);
        wg_module_free(module);
    }
}

static void inner_scopes_hide_registers_and_labels(void **state) {
    (void)state;
    WgModule *module =
        parse(KERNEL("mov.b32 %r1, 0; { .reg .b64 %r<2>; mov.b64 %r1, 0; mov.b32 %r2, 0; bra L; L: }"
                     "{ bra L; mov.b32 %r1, %r2; L: bra OUT; } OUT:"));
    const WgInstruction *code = code_of(module);
    assert_int_not_equal(code[0].operands[0].index, code[1].operands[0].index);
    assert_int_equal(code[0].operands[0].index, code[5].operands[0].index);
    assert_int_equal(code[2].operands[0].index, code[5].operands[1].index);
    assert_int_equal(code->function->register_count, 3);
    assert_true(code[3].operands[0].index == 4 && code[4].operands[0].index == 6 &&
                code[6].operands[0].index == 7);
    assert_true(wg_instruction_is(&code[7], WG_OP_RET));
    wg_module_free(module);
}

static void a_branch_table_may_follow_its_use(void **state) {
    (void)state;
    WgModule *module =
        parse(KERNEL("brx.idx %r0, T; T: .branchtargets E, N<2>; N0: trap; N1: exit; E: ret;"));
    const WgOperand *table = &code_of(module)->operands[1];
    assert_int_equal(table->count, 3);
    assert_true(table->items[0].index == 3 && table->items[1].index == 1 && table->items[2].index == 2);
    wg_module_free(module);
}

static void registers_pass_through_the_frame(void **state) {
    (void)state;
    WgModule *module =
        parse(".func (.reg .b32 y) f(.reg .b32 x) { add.u32 y, x, 1; ret; }" KERNEL("call (%r1), f, (7);"));
    const WgFunction *f = wg_module_function(module, "f");
    assert_true(f->instruction_count == 4 && f->frame_bytes == 8);
    assert_ptr_equal(f->instructions[0].operands[1].items[0].variable, f->parameters[0]);
    assert_ptr_equal(f->instructions[2].operands[0].items[0].variable, f->results[0]);
    const WgInstruction *store = code_of(module), *call = store + 1, *load = store + 2;
    assert_int_equal(store->operands[1].value, 7);
    assert_ptr_equal(store->operands[0].items[0].variable, call->operands[2].items[0].variable);
    assert_ptr_equal(load->operands[1].items[0].variable, call->operands[0].items[0].variable);
    wg_module_free(module);
}

static void what_is_known_but_unsupported_is_kept_by_name(void **state) {
    (void)state;
    WgModule *module =
        parse(KERNEL("tex.2d.v4.f32.f32 {a, b, c, d}, [t, {x, y}]; cvt.rn.satfinite.s2f6x2.f32 %h0, %r0, %r1;"
                     "shfl.sync.b32 %r0, %r0, 1, 31, -1; add.rn.rz.f32 %r0, %r0, %r0;"));
    static const char *const names[] = {"tex", "cvt.rn.satfinite.s2f6x2.f32", "shfl.sync.b32",
                                        "add.rn.rz.f32"};
    for (size_t i = 0; i < WG_COUNT(names); i++) {
        assert_int_equal(code_of(module)[i].opcode->family, WG_FAMILY_REFUSED);
        assert_string_equal(code_of(module)[i].opcode->name, names[i]);
    }
    wg_module_free(module);
}

static bool is_kind(const char *word) {
    static const char *const kinds[] = {"T",      "T1",     "wide",   "int",  "any",    "part",
                                        "imm",    "packed", "data",   "regs", "matrix", "addr",
                                        "tensor", "label",  "labels", "call", "last"};
    for (size_t i = 0; i < WG_COUNT(kinds); i++)
        if (!strcmp(word, kinds[i]))
            return true;
    return wg_type_named(word, strlen(word));
}

static void the_table_is_well_formed(void **state) {
    (void)state;
    for (const WgOpcode *row = wg_opcodes; row < wg_opcodes + WG_OPCODE_COUNT; row++) {
        char copy[1024], *rest;
        snprintf(copy, sizeof copy, "%s", row->types);
        for (char *type = strtok_r(copy, " |{}", &rest); type; type = strtok_r(NULL, " |{}", &rest))
            assert_true(wg_type_named(type, strlen(type)));
        snprintf(copy, sizeof copy, "%s", row->operands);
        for (char *word = strtok_r(copy, " =", &rest); word; word = strtok_r(NULL, " =", &rest)) {
            word[strcspn(word, "+|?@")] = '\0';
            assert_true(is_kind(word));
        }
        for (const WgOpcode *earlier = wg_opcodes; earlier < row; earlier++)
            assert_string_not_equal(earlier->name, row->name);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mnemonic_is_taken_apart),
        cmocka_unit_test(the_longest_name_wins),
        cmocka_unit_test(braces_around_one_register_get_one_shape),
        cmocka_unit_test(the_carry_flag_is_an_operand),
        cmocka_unit_test(video_operands_keep_their_selectors),
        cmocka_unit_test(constants_follow_the_manual),
        cmocka_unit_test(inner_scopes_hide_registers_and_labels),
        cmocka_unit_test(a_branch_table_may_follow_its_use),
        cmocka_unit_test(registers_pass_through_the_frame),
        cmocka_unit_test(what_is_known_but_unsupported_is_kept_by_name),
        cmocka_unit_test(the_table_is_well_formed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
