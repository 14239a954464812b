/* The config file. inih tells headings, comments and keys apart, but its lines are short and it
 * knows nothing of quotes. So it is shown each line only up to the separator, and the value is
 * taken from the whole line here. */
#include <ctype.h>
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/url.h"
#include "proto/utf8.h"
#include "server/base/macros.h"
#include "server/config/sources.h"

#define MAX_FILE_BYTES ((size_t)1024 * 1024)
#define BLANKS " \t"
#define NO_BREAK_SPACE "\xc2\xa0"

struct reader {
    struct config *config;
    struct error *error;
    char *rest;  /* the lines not yet read */
    char *value; /* what follows the current line's separator */
    unsigned line;
    bool failed;
};

static char *take_line(struct reader *reader)
{
    char *line = reader->rest;
    char *end = line + strcspn(line, "\r\n");

    reader->rest = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
    reader->line++;
    *end = '\0';
    /* To inih, an indented line would continue the value before it. */
    return line + strspn(line, BLANKS "\f\v");
}

static bool is_comment(const char *text)
{
    return *text == '#' || *text == ';';
}

static bool is_quote(char letter)
{
    return letter == '"' || letter == '\'';
}

static bool is_end(const char *text)
{
    text += strspn(text, BLANKS);
    return *text == '\0' || is_comment(text);
}

/* inih would drop whatever follows a heading; without its bracket, it reports the line. */
static size_t shown_size(const char *line)
{
    size_t size = strcspn(line, line[0] == '[' ? "]" : "=:");
    if (line[size] == '\0' || (line[0] == '[' && !is_end(line + size + 1)))
        return size;
    return size + 1;
}

/* A line that does not fit is a comment, or loses its separator and so is reported. */
static char *show_line(char *shown, int room, void *context)
{
    struct reader *reader = context;
    if (reader->failed || *reader->rest == '\0')
        return NULL;

    char *line = take_line(reader);
    size_t size = shown_size(line);
    reader->value = line + size;
    (void)snprintf(shown, (size_t)room, "%.*s\n", MIN((int)size, room - 3), line);
    return shown;
}

/* Ends at the first matching quote that only a comment follows, so that quotes need no escape. */
static char *cut_quoted(char *value)
{
    char *end = value;
    do
        end = strchr(end + 1, value[0]);
    while (end != NULL && !is_end(end + 1));

    if (end == NULL)
        return NULL;
    *end = '\0';
    return value + 1;
}

/* Follows the brackets and quotes of a value that is not quoted as a whole. */
struct nesting {
    size_t depth;
    char quote; /* that is open, or NUL */
};

/* Returns the last byte that it took. A quote after a letter or a digit, as in "it's", opens
 * nothing. */
static char *follow_nesting(struct nesting *nesting, char *at)
{
    if (nesting->quote != '\0') {
        if (*at == '\\' && at[1] != '\0')
            return at + 1;
        if (*at == nesting->quote && !(*at == '\'' && isalnum((unsigned char)at[1])))
            nesting->quote = '\0';
    } else if (is_quote(*at) && !isalnum((unsigned char)at[-1])) {
        nesting->quote = *at;
    } else if (strchr("{[(", *at) != NULL) {
        nesting->depth++;
    } else if (strchr("}])", *at) != NULL && nesting->depth > 0) {
        nesting->depth--;
    }
    return at;
}

/* The first mark after a blank that no pair of quotes or brackets holds; or the end of the text. */
static char *find_comment(char *value)
{
    struct nesting nesting = {0};
    char *mark = NULL; /* the first within what is still open */
    char *at = value;

    for (; *at != '\0'; at = follow_nesting(&nesting, at) + 1) {
        bool is_mark = is_comment(at) && isblank((unsigned char)at[-1]);

        if (nesting.depth > 0 || nesting.quote != '\0')
            mark = mark == NULL && is_mark ? at : mark;
        else if (is_mark)
            return at;
        else
            mark = NULL;
    }
    return mark != NULL && (nesting.depth > 0 || nesting.quote != '\0') ? mark : at;
}

/* Cuts off blanks, quotes and a comment. NULL if a quote is left open. `comment` is what follows
 * the mark after a value with no quotes, and otherwise NULL. */
static char *cut_value(char *text, const char **comment)
{
    char *value = text + strspn(text, BLANKS);

    *comment = NULL;
    if (is_quote(*value))
        return cut_quoted(value);

    char *end = find_comment(value);
    if (*end != '\0')
        *comment = end + 1;
    while (end > value && isblank((unsigned char)end[-1]))
        end--;
    *end = '\0';
    return value;
}

/* Whether a target ends in free text that nothing closes, or its comment holds more parameters. */
static bool may_be_cut(const char *target, const char *comment)
{
    struct span query = span_of(target);
    struct url_pair last = {SPAN(""), SPAN("")};

    span_cut(&query, '?');
    if (query.data == NULL)
        return false;
    for (struct url_pair pair; url_next_pair(&query, &pair);)
        last = pair;

    struct span name = span_cut(&last.name, '.');
    const char *more = strchr(comment, '&');
    if (more != NULL && more[strcspn(more, BLANKS "=")] == '=')
        return true;
    return (span_equals_nocase(name, SPAN("body")) || span_equals_nocase(name, SPAN("header"))) &&
           strchr("}]\"", target[strlen(target) - 1]) == NULL;
}

static int note_line(const struct reader *reader, const struct option_spec *option,
                     const char *value, const char *comment)
{
    struct config *config = reader->config;
    bool has_target = option == options_find("route") || option == options_find("fallback");

    if (!has_target || config->origins[option - options].source != CONFIG_FILE)
        return 0;

    struct config_line *lines = reallocarray(config->lines, config->line_count + 1, sizeof(*lines));
    if (lines == NULL)
        return error_set(reader->error, "out of memory");
    config->lines = lines;
    lines[config->line_count++] =
        (struct config_line){option, reader->line, comment != NULL && may_be_cut(value, comment)};
    return 0;
}

static int refuse_key(const struct reader *reader, const char *key)
{
    const struct option_spec *meant = options_suggest(key + strspn(key, "-"));

    error_set(reader->error, "%s:%u: unknown key '%s'", reader->config->file, reader->line, key);
    if (meant != NULL && !(meant->traits & OPTION_NOT_IN_FILE))
        error_set(reader->error, "%s; did you mean %s?", reader->error->text, meant->name);
    return -1;
}

/* Text that was copied from a web page has them, and no other error would let the user see why. */
static int refuse_no_break_space(const struct reader *reader, const char *key)
{
    return error_set(reader->error,
                     "%s:%u: %s: there is a no-break space (U+00A0); use a plain one, or quote it",
                     reader->config->file, reader->line, key);
}

static int read_key(const struct reader *reader, const char *key)
{
    const struct option_spec *option = options_find(key);
    if (option == NULL)
        return (strstr(key, NO_BREAK_SPACE) ? refuse_no_break_space : refuse_key)(reader, key);
    if (option->traits & OPTION_NOT_IN_FILE)
        return error_set(reader->error, "%s:%u: %s works as a flag, not in this file",
                         reader->config->file, reader->line, key);

    const char *comment;
    const char *value = cut_value(reader->value, &comment);
    if (value == NULL)
        return error_set(reader->error, "%s:%u: %s: the value must end with its closing quote",
                         reader->config->file, reader->line, key);
    if (!is_quote(value[-1]) && strstr(value, NO_BREAK_SPACE) != NULL)
        return refuse_no_break_space(reader, key);
    if (sources_set(reader->config, option, value,
                    (struct config_origin){CONFIG_FILE, reader->line}, reader->error) != 0)
        return -1;
    return note_line(reader, option, value, comment);
}

static int on_key(void *context, const char *section, const char *key, const char *empty)
{
    struct reader *reader = context;

    (void)section; /* headings are for people */
    (void)empty;
    reader->failed = read_key(reader, key) != 0;
    return !reader->failed;
}

static int parse(struct config *config, char *text, struct error *error)
{
    struct reader reader = {.config = config, .error = error, .rest = text};

    if (strncmp(text, UTF8_BYTE_ORDER_MARK, strlen(UTF8_BYTE_ORDER_MARK)) == 0)
        reader.rest += strlen(UTF8_BYTE_ORDER_MARK);

    int bad_line = ini_parse_stream(show_line, &reader, on_key, &reader);
    if (bad_line < 0)
        return error_set(error, "out of memory");
    if (bad_line > 0 && !(reader.failed && (unsigned)bad_line == reader.line))
        return error_set(error, "%s:%d: expected KEY = VALUE, a [heading] or a comment",
                         config->file, bad_line);
    return reader.failed ? -1 : 0;
}

/* `text` has room for MAX_FILE_BYTES + 1. */
static int load(const char *path, char *text, struct error *error)
{
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return error_set(error, "cannot open the config file %s: %m", path);

    int result = 0;
    size_t size = fread(text, 1, MAX_FILE_BYTES + 1, file);
    if (ferror(file))
        result = error_set(error, "cannot read the config file %s: %m", path);
    else if (size > MAX_FILE_BYTES)
        result = error_set(error, "%s: a config file has at most %zu bytes", path, MAX_FILE_BYTES);
    else if (memchr(text, '\0', size) != NULL)
        result = error_set(error, "%s holds NUL bytes, as UTF-16 does: save it as UTF-8", path);
    text[MIN(size, MAX_FILE_BYTES)] = '\0';
    (void)fclose(file);
    return result;
}

int file_read(struct config *config, struct error *error)
{
    char *text = malloc(MAX_FILE_BYTES + 1);
    if (text == NULL)
        return error_set(error, "out of memory");

    int result = load(config->file, text, error) == 0 ? parse(config, text, error) : -1;
    free(text);
    return result;
}
