// Variables, their initial values, frames, and linking.
#include "parsed.h"

#include <string.h>

static void parameters_and_frames_are_laid_out(void **state) {
    (void)state;
    WgModule *module =
        parse(".entry k(.param .u8 a, .param .u64 .ptr.global.align 1 b, .param .align 16 .b8 c[20])"
              ".reqntid 32, 4 .maxnreg 40 .minnctapersm 2 .reqnctapercluster 2 .explicitcluster {"
              ".local .align 8 .b8 depot[12]; { .param .b64 x; } { .param .b32 y; .local .b32 z; }"
              "{ .param .b32 w; } .shared .v4 .f32 tile[2][3]; }");
    const WgFunction *k = wg_module_function(module, "k");
    assert_true(k->parameters[1]->offset == 8 && k->parameters[2]->offset == 16 && k->parameter_bytes == 36);
    assert_true(k->parameters[1]->is_pointer && k->parameters[1]->is_kernel_parameter &&
                k->parameters[1]->owner == k);
    assert_memory_equal(k->required_threads, ((uint32_t[]){32, 4, 1}), sizeof k->required_threads);
    assert_true(k->max_registers == 40 && k->min_blocks == 2 && k->cluster_size[0] == 2 &&
                !k->max_threads[0]);
    assert_int_equal(wg_module_variable(module, "x")->offset, 16);
    assert_int_equal(wg_module_variable(module, "y")->offset, 12);
    assert_int_equal(wg_module_variable(module, "w")->offset, 20);
    assert_true(k->frame_bytes == 24 && k->frame_alignment == 8);
    const WgVariable *tile = wg_module_variable(module, "tile");
    assert_true(tile->size == 96 && tile->alignment == 16 && tile->space == WG_SHARED);
    wg_module_free(module);
}

static void initial_values_fill_rows(void **state) {
    (void)state;
    WgModule *module =
        parse(".global .s16 m[3][2] = {{1}, {-2, 3}}; .const .f32 f[] = {1.0, 0f40000000};"
              ".global .attribute(.managed) .u32 n = 4; .global .texref t = { filter_mode = nearest };");
    const WgVariable *m = wg_module_variable(module, "m"), *f = wg_module_variable(module, "f");
    assert_true(m->size == 12 && m->initial_size == 8 && f->size == 8);
    assert_memory_equal(m->initial, ((int16_t[]){1, 0, -2, 3}), 8);
    assert_memory_equal(f->initial, ((float[]){1, 2}), 8);
    assert_true(wg_module_variable(module, "n")->is_managed);
    wg_module_free(module);
}

static void initial_values_hold_addresses(void **state) {
    (void)state;
    WgModule *module =
        parse(".func f() { ret; } .global .u32 g[4]; .global .u64 table[3] = {0, generic(g)+4, f};"
              ".global .u8 packed[3] = {0xFF00(0x1234), 0xFF(g), 0xFF00(generic(g)+8)};");
    const WgVariable *table = wg_module_variable(module, "table"),
                     *packed = wg_module_variable(module, "packed");
    const WgRelocation *first = table->relocations, *byte = &packed->relocations[1];
    assert_true(first->offset == 8 && first->size == 8 && first->addend == 4 && first->generic);
    assert_ptr_equal(first->variable, wg_module_variable(module, "g"));
    assert_true(first[1].offset == 16 && first[1].function->address_taken);
    assert_true(packed->initial[0] == 0x12 && byte->offset == 2 && byte->size == 1 && byte->shift == 8 &&
                byte->addend == 8);
    wg_module_free(module);
}

static void texts_are_linked(void **state) {
    (void)state;
    WgModule *module = link_texts((const char *[]){
        ".extern .func f(.param .b32 x); .extern .global .u32 g; .global .u32 own; .extern .shared .align 4 "
        ".b8 s[];" KERNEL("ld.global.u32 %r0, [g]; { .param .b32 a; call f, (a); } mov.u64 %rd0, own;"),
        ".visible .global .u32 g = 9; .global .u32 own; .extern .shared .align 16 .b8 s[];"
        ".visible .func f(.param .b32 y) { ret; }",
        NULL});
    const WgInstruction *code = code_of(module);
    const WgVariable *g = code[0].operands[1].items[0].variable;
    const WgFunction *f = code[1].operands[1].function;
    assert_true(!g->is_extern && g->is_public && g->initial[0] == 9);
    assert_true(f->has_body && !f->address_taken && module->function_count == 2);
    assert_string_equal(f->source->name, "b.ptx");
    assert_int_equal(wg_module_variable(module, "s")->alignment, 16);
    assert_int_equal(module->variable_count, 6); // g, s, a, y, and `own` twice
    for (uint32_t i = 0; i < module->variable_count; i++)
        assert_int_equal(module->variables[i]->index, i);
    assert_true(f->instructions[0].id == 0 && code[0].id == 1 && module->instruction_count == 5);
    wg_module_free(module);
}

static void a_strong_definition_beats_weak_ones(void **state) {
    (void)state;
    const char *weak = ".weak .func f() { .shared .b32 s; trap; } .weak .global .u32 g = 1;";
    const char *strong = ".visible .func f() { exit; } .visible .global .u32 g = 2;";
    WgModule *module = link_texts((const char *[]){weak, strong, weak, NULL});
    assert_true(wg_instruction_is(wg_module_function(module, "f")->instructions, WG_OP_EXIT));
    assert_int_equal(wg_module_variable(module, "g")->initial[0], 2);
    assert_null(wg_module_variable(module, "s"));
    wg_module_free(module);
    WgError error;
    assert_null(try_linking((const char *[]){strong, strong, NULL}, &error));
    assert_string_equal(error.message, "b.ptx:1: `f` is defined twice");
}

static void calls_reach_through_aliases_and_pointers(void **state) {
    (void)state;
    WgModule *module =
        parse(".func real() { ret; } .func taken() { ret; } .func unused() { ret; } .func other();"
              ".entry direct() { call other; }" KERNEL("mov.u64 %rd0, taken; P: .callprototype ()_ ();"
                                                       "call %rd0, (), P;") ".alias other, real;");
    bool reached[6] = {0};
    assert_true(wg_module_reach(module, wg_module_function(module, "direct"), reached));
    assert_memory_equal(reached, ((bool[]){1, 0, 0, 0, 1, 0}), sizeof reached);
    memset(reached, 0, sizeof reached);
    assert_true(wg_module_reach(module, wg_module_function(module, "k"), reached));
    assert_memory_equal(reached, ((bool[]){0, 1, 0, 0, 0, 1}), sizeof reached);
    wg_module_free(module);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parameters_and_frames_are_laid_out),
        cmocka_unit_test(initial_values_fill_rows),
        cmocka_unit_test(initial_values_hold_addresses),
        cmocka_unit_test(texts_are_linked),
        cmocka_unit_test(a_strong_definition_beats_weak_ones),
        cmocka_unit_test(calls_reach_through_aliases_and_pointers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
