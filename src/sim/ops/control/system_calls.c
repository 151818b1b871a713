// The functions that the system gives to device code: printf, assert, malloc and free.
#include "sim/ops/control/arguments.h"
#include "sim/ops/control/control.h"

#include <stdio.h>

enum { LONGEST_CONVERSION = 32, WIDEST_FIELD = 4096 };

typedef struct Caller {
    WgBlock *block;
    const WgOp *op;
    uint32_t thread;
} Caller;

typedef struct String {
    const char *bytes;
    int length;
} String;

// A string that runs to the end of its memory stops there.
static String string_at(const Caller *caller, uint64_t address) {
    uint64_t available;
    const char *bytes = (const char *)wg_peek(caller->block, caller->op, caller->thread, address, &available);
    if (!bytes)
        return (String){"(null)", sizeof "(null)" - 1};
    return (String){bytes, (int)strnlen(bytes, WG_MIN(available, INT32_MAX))};
}

static String string_argument(const Caller *caller, unsigned position) {
    return string_at(caller, wg_call_argument(caller->block, caller->op, position, caller->thread));
}

typedef struct Printing {
    Caller caller;
    WgText *text;
    const char *format, *format_end;
    uint64_t arguments; // the generic address of the next; each lies at a multiple of its size
    uint32_t argument_count;
} Printing;

static uint64_t next_argument(Printing *printing, uint32_t bytes) {
    WgBlock *block = printing->caller.block;
    const WgOp *op = printing->caller.op;
    uint32_t thread = printing->caller.thread;
    uint64_t address = wg_align_up(printing->arguments, bytes), bits = 0, available;
    printing->arguments = address + bytes;
    printing->argument_count++;
    // On the GPU a missing argument prints as whatever follows the others, and is no fault.
    if (!wg_peek(block, op, thread, address, &available) || available < bytes)
        return 0;
    WgLocation location =
        wg_locate(block, op, thread,
                  (WgExtent){WG_GENERIC, WG_READ, address, bytes, 1, .provenance = WG_NO_PROVENANCE});
    if (!location.memory)
        return 0;
    memcpy(&bits, location.memory, bytes);
    wg_check_taint(block, op, WG_USE_PRINT, thread, wg_load_taint(block, op, thread, location, bytes));
    return bits;
}

static bool take(Printing *printing, const char *characters, char *taken) {
    if (printing->format == printing->format_end || !strchr(characters, *printing->format))
        return false;
    *taken = *printing->format++;
    return true;
}

static int take_number(Printing *printing) {
    char digit;
    if (take(printing, "*", &digit)) {
        int given = (int32_t)next_argument(printing, 4);
        return WG_MAX(WG_MIN(given, WIDEST_FIELD), -WIDEST_FIELD);
    }
    int number = 0;
    while (take(printing, "0123456789", &digit))
        number = WG_MIN(10 * number + digit - '0', WIDEST_FIELD);
    return number;
}

typedef struct Conversion {
    char flags[8];
    int width, precision; // a negative precision is none
    uint32_t bits;
    char letter; // 0 if it is not one that the GPU knows
} Conversion;

static Conversion take_conversion(Printing *printing) {
    Conversion conversion = {.precision = -1, .bits = 32};
    char taken;
    for (size_t count = 0; take(printing, "-+ #0", &taken);)
        if (!strchr(conversion.flags, taken))
            conversion.flags[count++] = taken;
    conversion.width = take_number(printing);
    if (take(printing, ".", &taken))
        conversion.precision = take_number(printing);
    while (take(printing, "hlzjt", &taken))
        conversion.bits = taken == 'h' ? WG_MAX(conversion.bits / 2, 8) : 64;
    take(printing, "diouxXcspeEfFgGaA%", &conversion.letter);
    return conversion;
}

static void print_conversion(Printing *printing, Conversion conversion) {
    WgText *text = printing->text;
    char format[LONGEST_CONVERSION], letter = conversion.letter;
    bool is_integer = strchr("diouxX", letter), has_precision = letter != 'c' && letter != 'p';
    snprintf(format, sizeof format, "%%%s*%s%s%c", conversion.flags, has_precision ? ".*" : "",
             is_integer ? "ll" : "", letter);
    uint64_t bits = next_argument(printing, (is_integer && conversion.bits < 64) || letter == 'c' ? 4 : 8);
    if (is_integer) {
        bool is_signed = letter == 'd' || letter == 'i';
        long long number = is_signed ? wg_sign_extend(bits, conversion.bits)
                                     : (long long)(bits & wg_low_bits(conversion.bits));
        wg_text_printf(text, format, conversion.width, conversion.precision, number);
    } else if (letter == 'c') {
        wg_text_printf(text, format, conversion.width, (int)bits);
    } else if (letter == 'p') {
        wg_text_printf(text, format, conversion.width, (void *)(uintptr_t)bits);
    } else if (letter == 's') {
        String string = string_at(&printing->caller, bits);
        int length = conversion.precision < 0 ? string.length : WG_MIN(string.length, conversion.precision);
        wg_text_printf(text, format, conversion.width, length, string.bytes);
    } else {
        double number;
        memcpy(&number, &bits, sizeof number);
        wg_text_printf(text, format, conversion.width, conversion.precision, number);
    }
}

static void print_formatted(Printing *printing) {
    while (printing->format < printing->format_end) {
        const char *start = printing->format++;
        Conversion conversion = *start == '%' ? take_conversion(printing) : (Conversion){0};
        if (conversion.letter == '%')
            wg_text_add(printing->text, "%");
        else if (conversion.letter)
            print_conversion(printing, conversion);
        else
            wg_text_append(printing->text, start, (size_t)(printing->format - start));
    }
}

// Its result is the number of arguments, not of characters.
static void run_vprintf(WgBlock *block, const WgOp *op) {
    uint64_t results[WG_MAX_THREADS];
    WG_EACH_THREAD (thread, block->mask) {
        Printing printing = {.caller = {block, op, thread}, .text = &block->cluster->printed};
        results[thread] = UINT64_MAX;
        if (!wg_call_argument(block, op, 0, thread))
            continue;
        String format = string_argument(&printing.caller, 0);
        printing.format = format.bytes;
        printing.format_end = format.bytes + format.length;
        printing.arguments = wg_call_argument(block, op, 1, thread);
        print_formatted(&printing);
        results[thread] = printing.argument_count;
    }
    wg_set_call_result(block, op, results);
}

static void run_assertfail(WgBlock *block, const WgOp *op) {
    WgDim3 size = block->worker->launch->block;
    WG_EACH_THREAD (thread, block->mask) {
        Caller caller = {block, op, thread};
        String message = string_argument(&caller, 0), file = string_argument(&caller, 1),
               function = string_argument(&caller, 3);
        wg_text_printf(&block->cluster->asserted,
                       "%.*s:%u: %.*s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%.*s` failed.\n",
                       file.length, file.bytes, (uint32_t)wg_call_argument(block, op, 2, thread),
                       function.length, function.bytes, block->index.x, block->index.y, block->index.z,
                       thread % size.x, thread / size.x % size.y, thread / (size.x * size.y), message.length,
                       message.bytes);
    }
    wg_block_outcome(block, op, WG_ASSERT_FAILED);
    wg_run_exit(block, op);
}

static void run_malloc(WgBlock *block, const WgOp *op) {
    const WgHost *host = block->worker->program->host;
    uint64_t results[WG_MAX_THREADS];
    bool is_aligned = op->operands[2].count > 1;
    WG_EACH_THREAD (thread, block->mask)
        results[thread] = host->allocate(host->context, wg_call_argument(block, op, 0, thread),
                                         is_aligned ? wg_call_argument(block, op, 1, thread) : 1);
    wg_set_call_result(block, op, results);
}

static void run_free(WgBlock *block, const WgOp *op) {
    const WgHost *host = block->worker->program->host;
    WG_EACH_THREAD (thread, block->mask) {
        uint64_t address = wg_call_argument(block, op, 0, thread);
        if (address)
            host->release(host->context, address);
    }
}

bool wg_decode_system_call(WgDecoder *decoder, WgOp *op, const WgFunction *callee) {
    static const struct {
        const char *name;
        uint32_t arguments;
        WgHandler *handler;
    } calls[] = {
        {"vprintf", 2, run_vprintf}, {"__assertfail", 5, run_assertfail},
        {"malloc", 1, run_malloc},   {"__cuda_syscall_aligned_malloc", 2, run_malloc},
        {"free", 1, run_free},
    };
    for (size_t i = 0; i < WG_COUNT(calls); i++) {
        if (!strcmp(callee->name, calls[i].name) && op->operands[2].count == calls[i].arguments) {
            op->handler = calls[i].handler;
            decoder->program->frees |= op->handler == run_free;
            return true;
        }
    }
    bool launches = strstr(callee->name, "cudaLaunchDevice") || strstr(callee->name, "cudaCDP") ||
                    strstr(callee->name, "cudaGetParameterBuffer");
    return wg_instruction_fail(
        op->instruction, decoder->error, "the call of `%s` is not supported: %s", callee->name,
        launches ? "kernels cannot launch kernels or call the runtime" : "the program holds no PTX for it");
}
