#include "server/stubs/expr/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>

#include "proto/ascii.h"
#include "proto/utf8.h"

#define MAX_HEAP_KIB (16 * 1024) /* for backtracking */

/* PCRE2's own limit counts neither a scan nor, in a search, the tries at earlier starts. So it is
 * made to call out before each item of a pattern, and each call pays for the distance moved. */
#define COMMON_OPTIONS (PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT)
#define WHOLE_OPTIONS (PCRE2_DOTALL | PCRE2_ANCHORED | PCRE2_ENDANCHORED)

struct regex {
    struct span start;
    const pcre2_code *rest; /* what follows `start`; NULL if nothing does */

    /* Where `rest` begins with ".*" and plain text, a search for that spares the backtracking. */
    struct span inside;
    bool needs_no_more; /* `rest` is ".*inside.*", or ".*" */
};

struct regex_matcher {
    struct effort *effort;
    pcre2_match_context *context;
    pcre2_match_data *data;
    size_t position; /* at the last callout */
};

/* ---- Java's dialect ---- */

static bool is_one_of(char byte, const char *bytes)
{
    return byte != '\0' && strchr(bytes, byte) != NULL;
}

static bool take_posix_class(struct span *rest, bool in_class, struct buffer *out)
{
    static const char *const names[] = {"Lower", "Upper",  "ASCII", "Alpha", "Digit",
                                        "Alnum", "Punct",  "Graph", "Print", "Blank",
                                        "Cntrl", "XDigit", "Space"};
    bool negated = span_starts_with(*rest, SPAN("\\P{"));

    if (!negated && !span_starts_with(*rest, SPAN("\\p{")))
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        struct span after = span_after(*rest, strlen("\\p{"));

        if (!span_take_prefix(&after, span_of(names[i])) || !span_take_prefix(&after, SPAN("}")))
            continue;
        buffer_append_text(out, in_class ? "[:" : "[[:");
        buffer_append_text(out, negated ? "^" : "");
        for (const char *letter = names[i]; *letter != '\0'; letter++)
            buffer_append(out, &(char){ascii_lower(*letter)}, 1);
        buffer_append_text(out, in_class ? ":]" : ":]]");
        *rest = after;
        return true;
    }
    return false;
}

static void move_bytes(struct span *rest, size_t count, struct buffer *out)
{
    count = MIN(count, rest->size);
    buffer_append(out, rest->data, count);
    *rest = span_after(*rest, count);
}

static void translate_escape(struct span *rest, bool in_class, struct buffer *out)
{
    bool is_set = rest->size > 1 && is_one_of(rest->data[1], "dDsSwWhHvVpP");

    if (span_starts_with(*rest, SPAN("\\Q"))) {
        const char *end = memmem(rest->data, rest->size, "\\E", 2);
        move_bytes(rest, end != NULL ? (size_t)(end - rest->data) + 2 : rest->size, out);
    } else if (span_take_prefix(rest, SPAN("\\u"))) {
        buffer_append_text(out, "\\x{");
        move_bytes(rest, 4, out);
        buffer_append_text(out, "}");
    } else if (!take_posix_class(rest, in_class, out)) {
        move_bytes(rest, 2, out);
    }
    /* In [\w-.] Java takes the hyphen as itself. */
    if (in_class && is_set && span_take_prefix(rest, SPAN("-")))
        buffer_append_text(out, "\\-");
}

/* Returns why it cannot, or NULL. A class inside a class adds its members, so it loses its
 * brackets. */
static const char *translate(struct span rest, struct buffer *out)
{
    size_t depth = 0;

    while (rest.size > 0) {
        if (rest.data[0] == '\\') {
            translate_escape(&rest, depth > 0, out);
        } else if (depth > 0 &&
                   (span_starts_with(rest, SPAN("&&")) || span_starts_with(rest, SPAN("[^")))) {
            return "&& and [^ are not supported inside a class";
        } else if (span_take_prefix(&rest, SPAN("["))) {
            if (depth++ == 0)
                buffer_append_text(out, span_take_prefix(&rest, SPAN("^")) ? "[^" : "[");
            if (rest.size > 0 && is_one_of(rest.data[0], "]^-:.=")) {
                buffer_append_text(out, "\\");
                move_bytes(&rest, 1, out);
            }
        } else if (depth > 0 && span_take_prefix(&rest, SPAN("]"))) {
            buffer_append_text(out, --depth == 0 ? "]" : "");
        } else {
            move_bytes(&rest, 1, out);
        }
    }
    return NULL;
}

/* Whether a '|' may stand outside all groups. Where that is hard to tell, it may. */
static bool may_alternate(struct span pattern)
{
    size_t depth = 0;
    bool in_class = false;

    if (!span_contains(pattern, '|'))
        return false;
    for (size_t i = 0; i < pattern.size; i++) {
        char byte = pattern.data[i], next = i + 1 < pattern.size ? pattern.data[i + 1] : '\0';

        if (byte == '#' || (byte == '\\' && is_one_of(next, "Qc")) || (byte == '[' && in_class))
            return true;
        if (byte == '\\')
            i++;
        else if (in_class || byte == '[')
            in_class = byte != ']';
        else if (byte == '|' && depth == 0)
            return true;
        else
            depth += byte == '(' ? 1 : byte == ')' ? SIZE_MAX : 0;
    }
    return false;
}

/* Moves the plain characters that a pattern starts with to `out`, and returns their end there. */
static char *take_literal(struct span *pattern, char *out)
{
    struct span rest = *pattern;

    while (rest.size > 0) {
        bool escaped = span_take_prefix(&rest, SPAN("\\"));
        char byte = rest.size > 0 ? rest.data[0] : '\0';

        if (escaped ? !is_one_of(byte, "\\^$.[]|()?*+{}/-_:=&%@,\"' ")
                    : byte < ' ' || byte > '~' || is_one_of(byte, "^$.[|()?*+{"))
            break;
        rest = span_after(rest, 1);
        if ((rest.size > 0 && is_one_of(rest.data[0], "?*+{")) ||
            span_starts_with(rest, SPAN("\\Q")) || span_starts_with(rest, SPAN("\\E")))
            break;
        *out++ = byte;
        *pattern = rest;
    }
    return out;
}

static bool take_anything(struct span *pattern)
{
    return span_take_prefix(pattern, SPAN(".*?")) || span_take_prefix(pattern, SPAN(".*"));
}

/* Fills in the regex's texts, which go to `out`, and returns what follows its start. */
static struct span find_literals(struct regex *regex, struct span pattern, char *out)
{
    struct span rest = pattern;

    span_take_prefix(&rest, SPAN("^"));
    regex->start = span_between(out, take_literal(&rest, out));
    out += regex->start.size;
    if (regex->start.size > 0)
        pattern = rest;
    if (take_anything(&rest)) {
        regex->inside = span_between(out, take_literal(&rest, out));
        regex->needs_no_more = (regex->inside.size == 0 || take_anything(&rest)) && rest.size == 0;
    }
    return pattern;
}

/* ---- Compiling ---- */

/* PCRE2's working memory comes from the heap, and only the finished code goes to the arena. */
struct compiler_memory {
    struct arena *arena; /* set for that last step */
};

static void *compiler_take(size_t size, void *context)
{
    const struct compiler_memory *memory = context;
    return memory->arena != NULL ? arena_alloc(memory->arena, size) : malloc(size);
}

static void compiler_leave(void *block, void *context)
{
    (void)context;
    free(block);
}

static const pcre2_code *compile_code(struct arena *arena, struct span pattern, uint32_t options,
                                      int *cause)
{
    struct compiler_memory memory = {0};
    pcre2_general_context *general =
        pcre2_general_context_create(compiler_take, compiler_leave, &memory);
    pcre2_compile_context *context = general != NULL ? pcre2_compile_context_create(general) : NULL;
    pcre2_code *code = NULL, *kept = NULL;
    size_t offset;

    if (context != NULL) {
        pcre2_set_newline(context, PCRE2_NEWLINE_ANYCRLF);
        code = pcre2_compile((PCRE2_SPTR)(pattern.size > 0 ? pattern.data : ""), pattern.size,
                             COMMON_OPTIONS | options, cause, &offset, context);
    }
    if (code != NULL || context == NULL)
        *cause = PCRE2_ERROR_HEAP_FAILED;
    if (code != NULL) {
        memory.arena = arena;
        kept = pcre2_code_copy(code);
    }
    pcre2_code_free(code);
    pcre2_compile_context_free(context);
    pcre2_general_context_free(general);
    return kept;
}

static const struct regex *compile(struct arena *arena, struct span pattern, bool whole,
                                   struct error *error)
{
    struct buffer translated = {0};
    const char *flaw = translate(pattern, &translated);
    struct regex *regex = arena_alloc(arena, sizeof(*regex) + translated.size);
    int cause = regex == NULL || translated.failed ? PCRE2_ERROR_HEAP_FAILED : 0;

    if (flaw == NULL && regex != NULL && cause == 0) {
        struct span rest = buffer_span(&translated);

        *regex = (struct regex){.start = SPAN("")};
        if (whole && !may_alternate(rest))
            rest = find_literals(regex, rest, (char *)(regex + 1));
        if (rest.size > 0 || !whole)
            regex->rest = compile_code(arena, rest, whole ? WHOLE_OPTIONS : 0, &cause);
        if (regex->rest != NULL)
            cause = 0;
    }
    buffer_free(&translated);
    if (flaw == NULL && cause == 0)
        return regex;

    PCRE2_UCHAR message[128];
    pcre2_get_error_message(cause, message, sizeof(message));
    if (cause == PCRE2_ERROR_HEAP_FAILED)
        error_set(error, "out of memory");
    else
        error_set(error, "the regex \"%.*s\" is not valid: %s", ERROR_QUOTE(pattern),
                  flaw != NULL ? flaw : (const char *)message);
    return NULL;
}

const struct regex *regex_compile(struct arena *arena, struct span pattern, struct error *error)
{
    return compile(arena, pattern, true, error);
}

const struct regex *regex_compile_search(struct arena *arena, struct span pattern,
                                         struct error *error)
{
    return compile(arena, pattern, false, error);
}

const struct regex *regex_compile_all(struct arena *arena, struct error *error)
{
    return compile(arena, SPAN("(?s).+"), false, error);
}

struct span regex_literal_start(const struct regex *regex)
{
    return regex->start;
}

/* ---- Matching ---- */

static void *matcher_take(size_t size, void *matcher)
{
    return effort_alloc(((struct regex_matcher *)matcher)->effort, size);
}

static void matcher_leave(void *block, void *matcher)
{
    (void)block;
    (void)matcher;
}

static int pay(pcre2_callout_block *call, void *context)
{
    struct regex_matcher *matcher = context;
    size_t from = matcher->position, to = call->current_position;

    matcher->position = to;
    return effort_spend(matcher->effort, 2 + (to > from ? to - from : 0) / 4) ? 0
                                                                              : PCRE2_ERROR_CALLOUT;
}

static struct regex_matcher *matcher_of(struct effort *effort)
{
    if (effort->matcher != NULL) {
        effort->matcher->effort = effort;
        return effort->matcher;
    }

    struct regex_matcher *matcher = effort_alloc(effort, sizeof(*matcher));
    if (matcher == NULL)
        return NULL;
    matcher->effort = effort;

    pcre2_general_context *general =
        pcre2_general_context_create(matcher_take, matcher_leave, matcher);
    if (general == NULL)
        return NULL;
    matcher->context = pcre2_match_context_create(general);
    matcher->data = pcre2_match_data_create(REGEX_MAX_GROUPS, general);
    if (matcher->context == NULL || matcher->data == NULL)
        return NULL;
    pcre2_set_callout(matcher->context, pay, matcher);
    pcre2_set_heap_limit(matcher->context, MAX_HEAP_KIB);
    pcre2_set_match_limit(matcher->context, EFFORT_STEPS);
    return effort->matcher = matcher;
}

/* As Java would have decoded it. */
static struct span as_utf8(struct span text, struct effort *effort)
{
    if (text.size == 0 || !effort_scan(effort, text.size))
        return SPAN("");
    if (utf8_is_valid(text))
        return text;

    char *start = effort_alloc(effort, text.size * strlen(UTF8_REPLACEMENT)), *out = start;
    if (start == NULL)
        return SPAN("");
    while (text.size > 0) {
        size_t size = utf8_char_size(text);

        out = span_put(out, size > 0 ? (struct span){text.data, size} : SPAN(UTF8_REPLACEMENT));
        text = span_after(text, MAX(size, 1));
    }
    return span_between(start, out);
}

/* Returns how many groups the matcher's data has. `text` is UTF-8. */
static size_t run(const struct regex *regex, struct span text, struct effort *effort)
{
    struct regex_matcher *matcher = matcher_of(effort);
    if (matcher == NULL || effort->failure != EFFORT_OK)
        return 0;
    matcher->position = regex->start.size;

    int count = pcre2_match(regex->rest, (PCRE2_SPTR)text.data, text.size, regex->start.size,
                            PCRE2_NO_UTF_CHECK, matcher->data, matcher->context);
    if (count >= 0)
        return count > 0 ? (size_t)count : REGEX_MAX_GROUPS;
    if (count != PCRE2_ERROR_NOMATCH)
        effort_refuse(effort, "a regex reached the limit on backtracking");
    return 0;
}

bool regex_matches(const struct regex *regex, struct span text, struct effort *effort)
{
    if (!effort_spend(effort, 1) || !span_starts_with(text, regex->start))
        return false;
    if (regex->rest == NULL)
        return text.size == regex->start.size;
    if (regex->inside.size > 0 &&
        !effort_contains(effort, span_after(text, regex->start.size), regex->inside))
        return false;
    return regex->needs_no_more || run(regex, as_utf8(text, effort), effort) > 0;
}

size_t regex_find(const struct regex *regex, struct span text, struct span groups[REGEX_MAX_GROUPS],
                  struct effort *effort)
{
    if (regex->rest == NULL) {
        groups[0] = text;
        return regex_matches(regex, text, effort);
    }
    text = as_utf8(text, effort);

    size_t count = span_starts_with(text, regex->start) ? run(regex, text, effort) : 0;
    if (count == 0)
        return 0;

    const size_t *offsets = pcre2_get_ovector_pointer(effort->matcher->data);
    uint32_t declared;
    pcre2_pattern_info(regex->rest, PCRE2_INFO_CAPTURECOUNT, &declared);

    size_t all = MIN(declared + 1, REGEX_MAX_GROUPS);
    for (size_t i = 0; i < all; i++) {
        bool is_set = i < count && offsets[2 * i] < offsets[2 * i + 1];
        groups[i] = is_set
                        ? span_between(text.data + offsets[2 * i], text.data + offsets[2 * i + 1])
                        : SPAN("");
    }
    if (regex->start.size > 0)
        groups[0] = text;
    return all;
}

struct span regex_replace(const struct regex *regex, struct span text, const char *replacement,
                          struct effort *effort)
{
    text = as_utf8(text, effort);

    struct regex_matcher *matcher = matcher_of(effort);
    size_t size = 2 * text.size + 1;
    char *out = effort_alloc(effort, size);
    if (matcher == NULL || out == NULL)
        return SPAN("");

    matcher->position = 0;
    if (pcre2_substitute(regex->rest, (PCRE2_SPTR)text.data, text.size, 0,
                         PCRE2_NO_UTF_CHECK | PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_EXTENDED,
                         matcher->data, matcher->context, (PCRE2_SPTR)replacement,
                         PCRE2_ZERO_TERMINATED, (PCRE2_UCHAR *)out, &size) >= 0)
        return (struct span){out, size};
    effort_refuse(effort, "a regex could not replace its matches");
    return SPAN("");
}

/* Through upper case, as a letter may have two lower ones. */
struct span regex_fold_case(const struct regex *all, struct span text, struct effort *effort)
{
    return regex_replace(all, regex_replace(all, text, "\\U$0", effort), "\\L$0", effort);
}
