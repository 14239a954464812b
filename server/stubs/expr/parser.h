/* What the parsers of JSONPath and of templates share. A function of theirs that fails returns NULL
 * or false, with the error set. */
#ifndef SERVER_STUBS_EXPR_PARSER_H
#define SERVER_STUBS_EXPR_PARSER_H

#include "server/base/arena.h"
#include "server/base/error.h"

struct parser {
    struct arena *arena;
    struct span rest;
    struct error *error;
    unsigned nesting;
    unsigned steps;  /* of a JSONPath, so far */
    const char *tag; /* where a template's latest one starts */
};

static inline bool fail(struct parser *parser, const char *cause)
{
    error_set(parser->error, "%s", cause);
    return false;
}

/* Zeroed. */
static inline void *make(struct parser *parser, size_t size)
{
    void *memory = arena_alloc_zeroed(parser->arena, size);

    if (memory == NULL)
        fail(parser, "out of memory");
    return memory;
}

static inline bool is_space(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static inline struct span advance(struct parser *parser, size_t count)
{
    struct span passed = {parser->rest.data, count};

    parser->rest = span_after(parser->rest, count);
    return passed;
}

/* At the end it gives a NUL. */
static inline char peek(const struct parser *parser)
{
    return (char)(parser->rest.size > 0 ? parser->rest.data[0] : '\0');
}

static inline char peek_past_space(struct parser *parser)
{
    while (is_space(peek(parser)))
        advance(parser, 1);
    return peek(parser);
}

/* Up to a space, or one of `stops`, which are no letters. */
static inline struct span take_until(struct parser *parser, const char *stops)
{
    size_t size = 0;

    for (; size < parser->rest.size; size++) {
        char byte = parser->rest.data[size];

        if ((byte < 'a' || byte > 'z') && (is_space(byte) || strchr(stops, byte) != NULL))
            break;
    }
    return advance(parser, size);
}

#endif
