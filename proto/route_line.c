#include "proto/route_line.h"

#include "proto/ascii.h"
#include "proto/pattern.h"

#define USAGE "expected [METHOD] PATTERN TARGET, such as 'GET /users/{id} /sleep/20ms'"

static struct span take_word(struct span *rest)
{
    struct span word = {rest->data, 0};

    while (word.size < rest->size && !ascii_is_blank(word.data[word.size]))
        word.size++;
    *rest = span_trim(span_after(*rest, word.size));
    return word;
}

static bool is_method(struct span word)
{
    for (size_t i = 0; i < word.size; i++) {
        if (!ascii_is(word.data[i], ASCII_TOKEN) || word.data[i] == '|' || word.data[i] == '*')
            return false;
    }
    return true;
}

const char *route_line_flaw_of_target(struct span target)
{
    if (!span_starts_with(target, SPAN("/")))
        return "expected a target that starts with /, such as /sleep/50ms";
    if (ascii_find_control(target) < target.size)
        return "it must hold no control character";

    struct span path = span_cut(&target, '?');
    take_word(&path);
    return path.size > 0 ? "the path of its target holds a space; parameters follow a ?" : NULL;
}

const char *route_line_parse(struct span text, struct route_line *line)
{
    text = span_trim(text);
    if (ascii_find_control(text) < text.size)
        return "it must hold no control character";

    line->method = span_starts_with(text, SPAN("/")) ? SPAN("") : take_word(&text);
    line->pattern = take_word(&text);
    line->target = text;
    if (line->target.size == 0)
        return USAGE;
    if (span_equals(line->method, SPAN("*")) || span_equals_nocase(line->method, SPAN("any")))
        line->method = SPAN("");
    if (!is_method(line->method))
        return "it takes one method, or none for any";

    const char *flaw = pattern_flaw(line->pattern);
    return flaw != NULL ? flaw : route_line_flaw_of_target(line->target);
}
