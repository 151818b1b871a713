// Shapes and element names recovered from source text. Each expectation is what C++ says of the declaration.
#include "results/finish/element.h"
#include "results/finish/finish.h"
#include "support/unit.h"

#include "base/bits.h"
#include "base/hash.h"

#include <string.h>

typedef struct Case {
    const char *source;
    uint32_t bytes;
    const char *declaration;
    int64_t offset;
    const char *element; // of a 2-byte access at `offset`
    const char *kernel_name, *symbol;
} Case;

static void check(const Case *test) {
    WgRecord record = {0};
    WgError error;
    WgKernelRecord *kernel = wg_record_kernel(&record, "_Z1kv", test->kernel_name ? test->kernel_name : "k()",
                                              (WgSourcePlace){"a.cu", 1, 0});
    const char *symbol = test->symbol ? test->symbol : "_ZZ1kvE1t";
    WgSharedVariable *variable = wg_record_variable(
        &record, kernel,
        &(WgSharedVariable){
            .name = "t", .symbol = symbol, .bytes = test->bytes, .dynamic = !strcmp(symbol, "t")});
    assert_true(wg_record_source(&record, "a.cu", test->source, strlen(test->source)));
    assert_true(wg_record_finish(&record, &error));
    WgText declaration = {0}, element = {0};
    wg_declaration_text(&declaration, variable);
    wg_element_text(&element, variable, test->offset, 2);
    if (test->declaration) {
        assert_string_equal(wg_text_string(&declaration), test->declaration);
        assert_string_equal(wg_text_string(&element), test->element);
    }
    wg_text_free(&declaration);
    wg_text_free(&element);
    wg_record_free(&record);
}

#define KERNEL(body) "__global__ void k() {" body "}"
#define CASE(...) \
    { .source = __VA_ARGS__ }

static const Case cases[] = {
    CASE(KERNEL("__shared__ int t[32][32 + 1];"), 4224, "int t[32][33]", 136, "t[1][1]"),
    CASE(KERNEL("__shared__ int t[4][4];"), 64, "int t[4][4]", 64, "t[4][0]"),
    CASE(KERNEL("__shared__ int t[4][4];"), 64, "int t[4][4]", -4, "t[-1][3]"),
    CASE(KERNEL("__shared__ int t[4];"), 16, "int t[4]", 6, "byte 2 of t[1]"),
    CASE(KERNEL("__shared__ int t;"), 4, "int t", 0, "t"),
    CASE(KERNEL("__shared__ int t;"), 4, "int t", 4, "byte 4 of t"),
    CASE(KERNEL("volatile __shared__ __align__(16) unsigned long long int a[2], t[2][3][4] "
                "__attribute__((unused));"),
         192, "unsigned long long int t[2][3][4]", 136, "t[1][1][1]"),
    CASE(KERNEL("__shared__ float *t[4];"), 32, "float * t[4]", 8, "t[1]"),
    CASE(KERNEL("__shared__ float3 t[4];"), 48, "float3 t[4]", 20, "t[1].z"),
    CASE(KERNEL("extern __shared__ double t[];"), 100, "double t[12]", 96, "t[12]", NULL, "t"),

    // Names.
    CASE("#define N 8\n#define M (N << 1) \\\n / 4 // rows\n" KERNEL("__shared__ Unknown t[M][N];"), 96,
         "Unknown t[4][8]", 27, "t[1][1]"),
    CASE("constexpr int A = 2, B = A * 3; enum { C = sizeof(short) };" KERNEL(
             "const int D = B % 4; __shared__ char t[B][C][D];"),
         24, "char t[6][2][2]", 7, "t[1][1][1]"),
    CASE("typedef double real; using cell = real;" KERNEL("__shared__ cell t[f(2)][4];"), 96, "cell t[3][4]",
         40, "t[1][1]"),
    CASE("template <typename T, int R, unsigned C = 2> __launch_bounds__(32) " KERNEL(
             "__shared__ T t[R][C + 1];"),
         24, "short t[3][4]", 10, "t[1][1]", "void k<short, 3, 3u>()"),

    // Structs.
    CASE("struct P { char a; float b, c[2]; };" KERNEL("__shared__ P t[2];"), 32, "P t[2]", 28, "t[1].c[1]"),
    CASE("typedef struct __align__(16) { short a, b; } P;" KERNEL("__shared__ P t[2];"), 32, "P t[2]", 18,
         "t[1].b"),
    CASE("struct P { int a; int f() { return a; } };" KERNEL("__shared__ P t[2];"), 8, "P t[2]", 4, "t[1]"),
    CASE(KERNEL("__shared__ union { A a; B b; } t;"), 512, "union t", 128, "byte 128 of t"),
    CASE(KERNEL("__shared__ typename Scan<int, 4>::Storage t;"), 512, "Scan<int, 4>::Storage t", 8,
         "byte 8 of t"),

    // Which declaration.
    CASE("__global__ void other() { __shared__ int t[8][2]; }\n" KERNEL("__shared__ int t[2][8];"), 64,
         "int t[2][8]", 32, "t[1][0]"),
    CASE("__device__ void f() { __shared__ int t[8][2]; }\n" KERNEL("__shared__ int t[2][8]; f();"), 64,
         "int t[8][2]", 32, "t[4][0]", NULL, "_ZZ1fvE1t"),
    CASE(KERNEL("/* __shared__ int t[8][2]; */ puts(\"__shared__ int t[4][4];\"); __shared__ int t[2][8];"),
         64, "int t[2][8]", 32, "t[1][0]"),
    CASE("\xef\xbb\xbf#define N 8\r\n// caf\xe9\r\n" KERNEL("__shared__ int t[2][N];"), 64, "int t[2][8]", 32,
         "t[1][0]"),

    // A shape that the size does not confirm is not believed.
    CASE("#ifndef N\n#define N 8\n#endif\n" KERNEL("__shared__ int t[N][N];"), 64, "int t[16]", 32, "t[8]"),
    CASE("#define A B\n#define B A\n" KERNEL("__shared__ int t[A][B];"), 64, "int t[16]", 32, "t[8]"),
    CASE(KERNEL("DECLARE(t);"), 64, "t", 32, "byte 32 of t"),
};

static void declarations_give_shapes_and_names(void **state) {
    (void)state;
    for (size_t i = 0; i < WG_COUNT(cases); i++)
        check(&cases[i]);
}

// The sanitizers do the asserting here, beside the check that finishing succeeds.
static void any_text_can_be_read(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 10000; round++) {
        Case test = cases[wg_random(&seed) % WG_COUNT(cases)];
        const char *other = cases[wg_random(&seed) % WG_COUNT(cases)].source;
        size_t cut = wg_random(&seed) % strlen(test.source), from = wg_random(&seed) % strlen(other);
        WgText spliced = {0};
        wg_text_append(&spliced, test.source, cut);
        wg_text_printf(&spliced, "%.*s", (int)(wg_random(&seed) % 24), other + from);
        wg_text_add(&spliced,
                    test.source + cut + wg_random(&seed) % (strlen(test.source) - cut) * (round % 2));
        test.source = spliced.items;
        test.declaration = NULL;
        check(&test);
        wg_text_free(&spliced);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(declarations_give_shapes_and_names),
        cmocka_unit_test(any_text_can_be_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
