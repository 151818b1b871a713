// Writes the small definitions that an edit adds, in the file's own indentation and line endings.
#include "advice/edit/rewriter.h"
#include "advice/layout/describe.h"
#include "base/bits.h"

#include <stdlib.h>
#include <string.h>

// ---- Where they go ----

static const WgNode *outermost_within(const WgNode *scope, const WgNode *node) {
    while (node->parent != scope)
        node = node->parent;
    return node;
}

static const WgNode *unit_of(const WgNode *node) {
    while (node->kind != WG_NODE_UNIT)
        node = node->parent;
    return node;
}

static bool precedes(const WgNode *node, const WgNode *sibling) {
    while (node && node != sibling)
        node = node->next;
    return node;
}

// The first declaration that needs the helper, in the innermost namespace that holds them all.
static const WgNode *first_user(const WgUsage *usage, const WgNode *scope) {
    const WgNode *own = outermost_within(scope, usage->root), *first = own;
    bool goes_deeper = own->kind == WG_NODE_NAMESPACE;
    for (size_t i = 0; i < usage->elements.count + usage->views.count; i++) {
        const WgNode *use = i < usage->elements.count
                                ? usage->elements.items[i].name
                                : usage->views.items[i - usage->elements.count].declaration;
        bool is_pointer = i >= usage->elements.count &&
                          usage->views.items[i - usage->elements.count].kind == WG_VIEW_POINTER;
        if (is_pointer || !wg_node_contains(scope, use))
            continue;
        const WgNode *user = outermost_within(scope, use);
        goes_deeper &= user == own;
        first = precedes(user, first) ? user : first;
    }
    return goes_deeper ? first_user(usage, own) : first;
}

// Up over the comments that stand directly above a line, which belong to it.
static WgSourceSpot above_comments(WgSourceSpot line) {
    const WgSource *source = line.source;
    const WgSourceToken *token = wg_spot_token(line);
    WgSourceSpot previous = token > source->tokens.items ? wg_token_end(source, token - 1)
                                                         : wg_line_start((WgSourceSpot){source, 3});
    WgSourceLexer lexer = {.cursor = source->text + WG_MIN(previous.offset, line.offset), .line = 1};
    uint32_t last_line = token > source->tokens.items ? 1 : 0; // of the token or comment before
    WgSourceSpot first = line;
    bool in_run = false;
    for (WgSourceToken next;
         (next = wg_source_next(&lexer)).kind == WG_SOURCE_COMMENT && next.text < source->text + line.offset;
         last_line = lexer.line)
        if (next.line > last_line && (!in_run || next.line > last_line + 1)) {
            first = wg_line_start(wg_token_start(source, &next));
            in_run = true;
        }
    return in_run && lexer.line <= last_line + 1 ? first : line;
}

static bool is_name_taken(const WgRewriter *rewriter) {
    const WgHelpers *written = rewriter->names.written;
    for (size_t i = 0; written && i < written->count; i++)
        if (written->items[i].owner != rewriter->usage &&
            strcmp(written->items[i].index, rewriter->names.index) == 0)
            return true;
    return false;
}

// In the same scope and file, and under the same #if.
static bool is_declared_for(const WgHelper *helper, const WgNode *user) {
    if (!precedes(helper->user, user) || helper->user->start.source != user->start.source)
        return false;
    int depth = 0;
    for (const WgSourceToken *token = wg_spot_token(helper->user->start), *end = wg_spot_token(user->start);
         token < end; token++) {
        if (!wg_source_is(token, "#"))
            continue;
        if (!depth && wg_source_is_any(token + 1, "else elif endif"))
            return false;
        depth += wg_source_is_any(token + 1, "if ifdef ifndef") - wg_source_is(token + 1, "endif");
    }
    return true;
}

// Uses the helper of another array, which must have all of this code.
static bool borrow(WgRewriter *rewriter, const WgNode *user, const char *code) {
    const WgHelpers *written = rewriter->names.written;
    for (const WgHelper *helper = written->items; helper < written->items + written->count; helper++)
        if (strstr(helper->code, code) && is_declared_for(helper, user))
            return true;
    return wg_refuse(rewriter, user, "another helper has its name");
}

static void remember(WgRewriter *rewriter, const WgNode *user, const char *code) {
    WgHelper helper = {rewriter->usage, rewriter->names.index, user, strdup(code)};
    if (!helper.code || !WG_PUSH(rewriter->names.written, helper)) {
        free(helper.code);
        rewriter->patch->failed = true;
    }
}

// In `code`, "\t" stands for one level of indentation.
static void insert(WgRewriter *rewriter, const WgNode *user, const char *code) {
    const WgNode *declaration = rewriter->usage->root;
    WgSourceSpot line = wg_line_start(user->start);
    int margin = (int)wg_line_indent(line);
    WgSourceSpot inner = wg_line_start(
        rewriter->usage->elements.count ? rewriter->usage->elements.items->name->start : declaration->start);
    if (wg_node_function(declaration))
        inner = wg_line_start(declaration->start);
    int level = (int)wg_line_indent(inner) - margin;
    WgText text = {0};
    for (const char *at = code; *at; at += strcspn(at, "\n") + 1) {
        wg_text_append(&text, line.source->text + line.offset, margin);
        if (*at == '\t')
            wg_text_printf(&text, "%.*s", level > 0 ? level : 4,
                           level > 0 ? inner.source->text + inner.offset + margin : "    ");
        at += *at == '\t';
        wg_text_printf(&text, "%.*s%s", (int)strcspn(at, "\n"), at, wg_line_ending(line));
    }
    WgSourceSpot place = line.offset + margin == user->start.offset ? above_comments(line) : user->start;
    wg_patch_replace(rewriter->patch, place, place, "%s%s", wg_text_string(&text), wg_line_ending(line));
    rewriter->patch->failed |= text.failed;
    wg_text_free(&text);
}

// Frees the code.
static bool define(WgRewriter *rewriter, WgText *code) {
    const WgNode *declaration = rewriter->usage->root,
                 *user = first_user(rewriter->usage, unit_of(declaration));
    bool done =
        user->start.source || wg_refuse(rewriter, declaration, "there is no place for a helper before it");
    if (done && is_name_taken(rewriter)) {
        done = borrow(rewriter, user, wg_text_string(code));
    } else if (done) {
        insert(rewriter, user, wg_text_string(code));
        if (rewriter->names.written)
            remember(rewriter, user, wg_text_string(code));
    }
    rewriter->patch->failed |= code->failed;
    wg_text_free(code);
    return done;
}

// ---- What they say ----

// "`ping` and `pong`"
static void add_array_names(WgText *code, const WgUsage *usage) {
    wg_text_printf(code, "`%s`", usage->root->name);
    for (const WgView *view = usage->views.items + 1; view < usage->views.items + usage->views.count; view++)
        if (view->declaration->is_shared && strcmp(view->declaration->name, usage->root->name) != 0)
            wg_text_printf(code, " and `%s`", view->declaration->name);
}

bool wg_define_index_helper(WgRewriter *rewriter) {
    const WgUsage *usage = rewriter->usage;
    WgText code = {0};
    wg_text_printf(&code, "// Where element i of %s", usage->reading == WG_READ_AS_ROWS ? "a row of " : "");
    add_array_names(&code, usage);
    wg_text_printf(&code, " is kept: %s to avoid bank conflicts.\n",
                   rewriter->layout->kind == WG_LAYOUT_SKEW ? "skewed" : "swizzled");
    // A pointer to a row may be indexed backwards, into the rows before it.
    const char *type = usage->reading == WG_READ_AS_ROWS ? "int" : "unsigned";
    wg_text_printf(&code, "__host__ __device__ constexpr %s %s(%s i) {\n\treturn ", type,
                   rewriter->names.index, type);
    wg_layout_index_text(&code, rewriter->layout);
    wg_text_add(&code, ";\n}\n");
    const char *index = rewriter->names.index;
    uint32_t run = rewriter->joined_run;
    if (rewriter->has_steps)
        wg_text_printf(
            &code,
            "// The same for first + step, so that the compiler still sees %u neighbours as one access.\n"
            "__host__ __device__ constexpr %s %s(unsigned first, unsigned step) {\n"
            "\treturn first %% %u ? %s(first + step) : %s(first + step / %u * %u) + step %% %u;\n}\n",
            run, type, index, run, index, index, run, run, run);
    if (rewriter->has_parts)
        wg_text_printf(&code,
                       "// The same, for an element of an array that is carved from it.\n"
                       "template <class T, class Element>\n"
                       "__device__ Element &%s(T *whole, Element *element) {\n"
                       "\treturn *(Element *)&whole[%s((T *)element - whole)];\n}\n",
                       rewriter->names.element, rewriter->names.index);
    return define(rewriter, &code);
}

bool wg_define_pitch_helper(WgRewriter *rewriter) {
    bool follows_unpadded = rewriter->pitches->before_start == WG_BEFORE_UNPADDED;
    WgText code = {0};
    wg_text_printf(&code,
                   "// Where element i is kept, in rows that are padded to avoid bank conflicts.\n"
                   "// A negative i is %s.\n"
                   "__device__ constexpr int %s(int i, int width, int pad = 1) {\n"
                   "\treturn width ? i + (i < 0 ? %s : i) / width * pad : i;\n}\n",
                   follows_unpadded ? "before the first row" : "in the rows before", rewriter->names.index,
                   follows_unpadded ? "0" : "i - width + 1");
    return define(rewriter, &code);
}

uint32_t wg_helper_subscripts(const WgRewriter *rewriter) {
    uint32_t row_bits = wg_layout_read_bits(rewriter->layout) >> rewriter->layout->column_bits;
    for (size_t i = 0; i < rewriter->array->instance_count; i++) {
        const WgArrayInstance *instance = &rewriter->array->instances[i];
        if (instance->rank > 2 && row_bits >= wg_lowest_bit(instance->dimensions[instance->rank - 2]))
            return 3;
    }
    return 2;
}

// Instances with shorter rows take what fits of the swizzle, which `% Columns` does if they are powers of
// two.
static bool choose_wrapping(WgRewriter *rewriter, bool *wraps) {
    const WgLayout *layout = rewriter->layout;
    bool all_powers = true;
    *wraps = false;
    for (size_t i = 0; i < rewriter->array->instance_count; i++) {
        const WgArrayInstance *instance = &rewriter->array->instances[i];
        uint32_t columns = wg_instance_columns(instance) + layout->pad;
        *wraps |= (wg_layout_changed_bits(layout) & ~wg_layout_changeable_bits(layout, instance)) != 0;
        all_powers &= columns == wg_lowest_bit(columns);
    }
    return !*wraps || (all_powers && !layout->moves_rows) ||
           wg_refuse(rewriter, rewriter->usage->declaration, "its instances would need different swizzles");
}

static void add_assertion(WgText *code, const char *dimension, uint32_t changed_bits) {
    uint32_t run = 1u << wg_bits_to_count(changed_bits + 1);
    if (changed_bits)
        wg_text_printf(code, "\tstatic_assert(%s %% %u == 0, \"the swizzle must stay inside the array\");\n",
                       dimension, run);
}

bool wg_define_element_helper(WgRewriter *rewriter) {
    const WgLayout *layout = rewriter->layout;
    const char *name = rewriter->usage->root->name;
    bool takes_plane = wg_helper_subscripts(rewriter) == 3, wraps;
    if (!choose_wrapping(rewriter, &wraps))
        return false;
    uint32_t changed = wg_layout_changed_bits(layout), changed_rows = changed >> layout->column_bits;
    const char *plane = takes_plane ? "[plane]" : "",
               *source_row = takes_plane ? "(plane * Rows + row)" : "row";
    const char *shape = takes_plane    ? "(*array)[Rows][Columns]"
                        : changed_rows ? "(&array)[Rows][Columns]"
                                       : "(*array)[Columns]";
    uint32_t run = rewriter->joined_run;
    WgText code = {0};
    wg_text_printf(&code, "// %s%s[row][column%s], swizzled to avoid bank conflicts.\n", name, plane,
                   rewriter->has_steps ? " + step" : "");
    if (rewriter->has_steps)
        wg_text_printf(&code, "// With `step` apart, the compiler still sees %u neighbours as one access.\n",
                       run);
    wg_text_printf(&code, "template <class T, %ssize_t Columns>\n",
                   takes_plane || changed_rows ? "size_t Rows, " : "");
    wg_text_printf(&code, "__device__ T &%s(T %s, %sunsigned row, unsigned column%s) {\n",
                   rewriter->names.element, shape, takes_plane ? "unsigned plane, " : "",
                   rewriter->has_steps ? ", unsigned step = 0" : "");
    add_assertion(&code, "Rows", changed_rows);
    if (wraps)
        wg_text_add(
            &code,
            "\tstatic_assert((Columns & (Columns - 1)) == 0, \"the swizzle needs a power of two\");\n");
    else
        add_assertion(&code, "Columns", changed & (uint32_t)wg_low_bits(layout->column_bits));
    if (rewriter->has_steps)
        wg_text_printf(&code,
                       "\tunsigned within = column %% %u ? 0 : step %% %u;\n\tcolumn += step - within;\n",
                       run, run);
    wg_text_printf(&code, "\treturn array%s[", plane);
    wg_swizzle_row_text(&code, layout, source_row);
    wg_text_add(&code, wraps || rewriter->has_steps ? "][(" : "][");
    wg_swizzle_column_text(&code, layout, source_row);
    wg_text_add(&code, wraps ? ") % Columns" : rewriter->has_steps ? ")" : "");
    wg_text_add(&code, rewriter->has_steps ? " + within];\n}\n" : "];\n}\n");
    return define(rewriter, &code);
}

bool wg_define_linear_helper(WgRewriter *rewriter) {
    const WgLayout *layout = rewriter->layout;
    WgText code = {0};
    wg_text_printf(&code, "// Where element i of `%s` is kept, counting row after row.\n",
                   rewriter->usage->root->name);
    wg_text_add(&code, "template <class T, size_t Rows, size_t Columns>\n");
    wg_text_printf(&code, "__device__ unsigned %s(T (&array)[Rows][Columns], unsigned i) {\n",
                   rewriter->names.index);
    wg_text_printf(&code,
                   layout->pad ? "\tconstexpr unsigned used = Columns - %u;\n"
                               : "\tconstexpr unsigned used = Columns;\n",
                   layout->pad);
    if (layout->kind == WG_LAYOUT_SWIZZLE)
        wg_text_printf(&code, "\treturn &%s(array, i / used, i %% used) - array[0];\n}\n",
                       rewriter->names.element);
    else
        wg_text_add(&code, "\treturn &array[i / used][i % used] - array[0];\n}\n");
    return define(rewriter, &code);
}

bool wg_define_row_helper(WgRewriter *rewriter) {
    WgText code = {0};
    wg_text_printf(&code,
                   "// The same, for an element that is reached through a pointer to its row.\n"
                   "template <class T, size_t Rows, size_t Columns, class Element>\n"
                   "__device__ Element &%s(T (&array)[Rows][Columns], Element *element) {\n"
                   "\tunsigned i = element - array[0];\n"
                   "\treturn %s(array, i / Columns, i %% Columns);\n}\n",
                   rewriter->names.element, rewriter->names.element);
    return define(rewriter, &code);
}

bool wg_define_padded_struct(WgRewriter *rewriter) {
    WgText code = {0};
    wg_text_printf(&code, "// An element of `%s`, padded to avoid bank conflicts.\n",
                   rewriter->usage->root->name);
    wg_text_printf(&code,
                   "template <class T> struct %s : T {\n\tusing T::operator=;\n\tchar padding[%u];\n};\n",
                   rewriter->names.padded, rewriter->layout->pad);
    return define(rewriter, &code);
}
