#include "recording.h"

#include "base/bits.h"
#include "base/file.h"
#include "support/unit.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

WgModule *parse_instruction(const char *text, const WgInstruction **instruction) {
    char ptx[512];
    int size = snprintf(ptx, sizeof ptx,
                        ".version 8.8\n.target sm_90a\n.address_size 64\n.entry k() {\n"
                        ".reg .pred %%p<8>; .reg .b8 %%c<8>; .reg .b16 %%h<8>; .reg .b32 %%r<8>;\n"
                        ".reg .b64 %%d<8>, %%address; .reg .b128 %%q<8>;\n%s;\nret;\n}\n",
                        text);
    WgError error;
    WgModule *module =
        wg_module_parse(&(WgPtxSource){.name = "test.ptx", .text = ptx, .size = size}, 1, &error);
    if (!module) {
        fail_msg("%s: %s", text, error.message);
        abort();
    }
    *instruction = module->functions[0]->instructions;
    return module;
}

static bool decode(const WgInstruction *instruction, WgSimdLevel level, WgAluOp *op, WgError *error) {
    if (wg_instruction_is(instruction, WG_OP_ATOM))
        return wg_alu_decode_atomic(instruction, instruction->space == WG_SHARED, op, error);
    return wg_alu_decode(instruction, level, op, error);
}

bool decode_text(const char *text, WgSimdLevel level, WgAluOp *op, WgError *error) {
    const WgInstruction *instruction;
    WgModule *module = parse_instruction(text, &instruction);
    bool decoded = decode(instruction, level, op, error);
    wg_module_free(module);
    return decoded;
}

// Rows are separated by spaces, and the values in a row by commas.
static unsigned read_rows(const char *text, uint64_t rows[][WG_ALU_MAX_OPERANDS]) {
    unsigned row = 0, column = 0;
    for (char *end;; text = end + 1) {
        assert_true(row < MAX_ROWS && column < WG_ALU_MAX_OPERANDS);
        rows[row][column++] = strtoull(text, &end, 16);
        if (*end == ',')
            continue;
        row++;
        column = 0;
        if (*end != ' ')
            return row;
    }
}

static void insert_literal(Recorded *recorded, unsigned column, const WgOperand *literal) {
    for (unsigned row = 0; row < recorded->row_count; row++) {
        uint64_t *at = &recorded->inputs[row][column];
        memmove(at + 1, at, (WG_ALU_MAX_OPERANDS - 1 - column) * sizeof *at);
        *at = wg_literal_bits(literal, recorded->op.input_types[column]);
    }
}

static void apply_operands(Recorded *recorded, const WgInstruction *instruction) {
    unsigned inputs = 0, outputs = 0;
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        const WgOperand *operand = &instruction->operands[i];
        bool several = operand->kind == WG_OPERAND_VECTOR || operand->kind == WG_OPERAND_PAIR;
        for (unsigned j = 0; j < (several ? operand->count : 1); j++) {
            const WgOperand *item = several ? &operand->items[j] : operand;
            if (item->kind == WG_OPERAND_INTEGER || item->kind == WG_OPERAND_FLOAT32)
                insert_literal(recorded, inputs++, item);
            else if (item->kind == WG_OPERAND_REGISTER && item->written)
                recorded->output_masks[outputs++] =
                    wg_low_bits(wg_type_bits(instruction->function->registers[item->index].type));
            else
                inputs++;
        }
    }
}

static bool load(Recorded *recorded, const char *inputs, const char *outputs) {
    const WgInstruction *instruction;
    WgModule *module = parse_instruction(recorded->text, &instruction);
    WgError error;
    bool decoded = decode(instruction, WG_SIMD_PORTABLE, &recorded->op, &error);
    if (decoded) {
        recorded->row_count = read_rows(inputs, recorded->inputs);
        assert_int_equal(read_rows(outputs, recorded->outputs), recorded->row_count);
        apply_operands(recorded, instruction);
    } else {
        print_error("%s\n", error.message);
    }
    wg_module_free(module);
    return decoded;
}

static char *read_recording(void) {
    WgError error;
    WgText packed = {0};
    assert_true(wg_file_read("../../hardware/arithmetic/h200.txt.zst", SIZE_MAX, &packed, &error));
    size_t size = ZSTD_getFrameContentSize(packed.items, packed.count);
    char *text = calloc(size + 1, 1);
    assert_int_equal(ZSTD_decompress(text, size, packed.items, packed.count), size);
    wg_text_free(&packed);
    return text;
}

unsigned check_recorded(bool (*wanted)(const char *text), bool (*agrees)(const Recorded *recorded)) {
    char *text = read_recording(), *rest = text;
    Recorded *recorded = calloc(1, sizeof *recorded);
    const char *inputs = "";
    unsigned count = 0, failures = 0;
    while (rest && *rest) {
        char *rows = strsep(&rest, "\n");
        recorded->text = strsep(&rows, "\t");
        if (strcmp(recorded->text, "inputs") == 0) {
            inputs = rows;
        } else if (wanted(recorded->text)) {
            count++;
            failures += !load(recorded, inputs, rows) || !agrees(recorded);
        }
    }
    free(recorded);
    free(text);
    assert_int_equal(failures, 0);
    return count;
}

void print_difference(const Recorded *recorded, unsigned row, uint64_t expected, uint64_t actual) {
    print_error("%s with", recorded->text);
    for (unsigned i = 0; i < recorded->op.input_count; i++)
        print_error(" %" PRIx64, recorded->inputs[row][i]);
    print_error(": expected %" PRIx64 ", got %" PRIx64 "\n", expected, actual);
}
