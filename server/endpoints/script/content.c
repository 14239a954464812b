/* The headers and bodies of a script: reading them, and which of them an outcome gets. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/media_type.h"
#include "server/config/config.h"
#include "server/config/units.h"
#include "server/endpoints/script/script.h"
#include "server/endpoints/shared/chosen.h"
#include "server/endpoints/shared/flow.h"
#include "server/handler/dry_run.h"

#define MAX_FILE_BYTES ((off_t)64 << 20)

/* Of the parameters that name an outcome. Each is compared with all the others. */
#define MAX_NAMED 64

enum part {
    PART_HEADER,
    PART_BODY,
    PART_SIZE,
    PART_FILE,
    PARTS,
};

static const char *const part_names[PARTS] = {"header", "body", "size", "file"};

/* One parameter, such as body.429=TEXT. */
struct given {
    enum part part;
    struct span outcome; /* `data` is NULL if it names none */
    struct span value;   /* still encoded */
};

/* Unlike other parameters, a body means something when it is empty. */
static bool next_given(tpoold_request_t *request, struct span *rest, struct given *given)
{
    struct url_pair pair;

    while (url_next_pair(rest, &pair)) {
        struct span outcome = param_decode(request, pair.name, URL_FORM);
        struct span name = span_cut(&outcome, '.');

        for (enum part part = 0; part < PARTS; part++) {
            *given = (struct given){part, outcome, pair.value};
            if (span_equals_nocase(name, span_of(part_names[part])) &&
                (pair.value.size > 0 || part == PART_BODY))
                return true;
        }
    }
    return false;
}

/* ---- Headers ---- */

/* As gRPC has it: '%', and each byte that is not printable ASCII, is percent-encoded. */
static struct span encode_grpc_message(tpoold_request_t *request, struct span text)
{
    static const char digits[] = "0123456789ABCDEF";
    char *start = dry_run_alloc(request, 3 * text.size + 1);
    char *out = start;

    for (size_t i = 0; start != NULL && i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];

        if (byte >= ' ' && byte <= '~' && byte != '%') {
            *out++ = (char)byte;
        } else {
            *out++ = '%';
            *out++ = digits[byte >> 4];
            *out++ = digits[byte & 0xF];
        }
    }
    return start != NULL ? span_between(start, out) : SPAN("");
}

static bool read_header(struct param param, uint64_t outcome, struct script *script)
{
    struct span text = param_keep(param.request, param.text);
    struct http_field field = {.name = span_trim(span_cut(&text, ':'))};

    if (text.data == NULL)
        return param_refuse(param, "Name:value, such as Retry-After:2");
    field.value = span_trim(text);
    if (span_equals_nocase(field.name, SPAN("grpc-message")))
        field.value = encode_grpc_message(param.request, field.value);
    script->headers[script->header_count++] = (struct script_header){outcome, field};
    return chosen_header_check(param.request, field, script->is_clients);
}

/* ---- Bodies ---- */

/* Returns why it cannot, or NULL. */
static const char *load(tpoold_request_t *request, int fd, struct span *content)
{
    struct stat facts;

    if (fd < 0 || fstat(fd, &facts) < 0)
        return strerror(errno);
    if (!S_ISREG(facts.st_mode))
        return "it is not a regular file";
    if (facts.st_size > MAX_FILE_BYTES)
        return "it is larger than 64 MiB";

    char *bytes = dry_run_alloc(request, (size_t)facts.st_size);
    if (bytes == NULL)
        return strerror(ENOMEM);

    ssize_t got = 1;
    *content = (struct span){bytes, 0};
    while ((off_t)content->size < facts.st_size &&
           (got = read(fd, bytes + content->size, (size_t)facts.st_size - content->size)) > 0)
        content->size += (size_t)got;
    return got < 0 ? strerror(errno) : NULL;
}

static bool is_among(const struct buffer *names, struct span name)
{
    for (struct span rest = buffer_span(names); rest.size > 0;) {
        if (span_equals(span_cut(&rest, '\0'), name))
            return true;
    }
    return false;
}

static bool read_file(struct param file, struct script_body *body)
{
    tpoold_request_t *request = file.request;
    const struct dry_run *run = dry_run_of(request);
    bool is_known = run != NULL && is_among(run->files, file.text);

    if (!is_known && (run == NULL || !run->is_configured))
        return param_refuse(file, "given in a flag, the environment or the config file, and never "
                                  "first over the network");
    if (span_contains(file.text, '\0'))
        return param_refuse(file, "a path with no NUL");

    char *path = tpoold_alloc(request, file.text.size + 1);
    if (path == NULL)
        return false;
    memcpy(path, file.text.data, file.text.size);

    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK); /* a FIFO would wait */
    const char *cause = load(request, fd, &body->bytes);
    if (fd >= 0)
        close(fd);
    if (cause == NULL && !is_known && !buffer_append(run->files, path, file.text.size + 1))
        cause = strerror(ENOMEM);
    if (cause != NULL)
        tpoold_error(request, 400, "cannot read the file %s: %s", path, cause);
    body->file_type = media_type_of_file(file.text);
    return cause == NULL;
}

static bool read_size(struct param size, struct script_body *body)
{
    size_t bytes = 0;

    if (!units_parse_size(span_trim(size.text), &bytes) || bytes > FLOW_MAX_BYTES)
        return param_refuse(size, "a number of bytes up to 16G, such as 512, 64k or 1M");
    body->random_size = bytes;
    return true;
}

static const struct script_body *find_body(const struct script *script, uint64_t outcome)
{
    for (size_t i = 0; i < script->body_count; i++) {
        if (script->bodies[i].outcome == outcome)
            return &script->bodies[i];
    }
    return NULL;
}

static bool read_body(struct param param, enum part part, uint64_t outcome, struct script *script)
{
    if (find_body(script, outcome) != NULL) {
        tpoold_error(param.request, 400,
                     "only one of body, size and file can make the reply's body");
        return false;
    }

    struct script_body *body = &script->bodies[script->body_count++];
    *body = (struct script_body){.outcome = outcome, .bytes = SPAN("")};
    if (part == PART_SIZE)
        return read_size(param, body);
    if (part == PART_FILE)
        return read_file(param, body);
    body->bytes = param_keep(param.request, param.text);
    return true;
}

/* ---- Reading them all ---- */

static bool is_listed(const struct script *script, uint64_t outcome)
{
    for (size_t i = 0; i < script->outcomes.count; i++) {
        if (script->outcomes.items[i].value == outcome)
            return true;
    }
    return script->outcomes.count == 0 && outcome == 200;
}

static bool read_given(tpoold_request_t *request, struct given given, struct script *script)
{
    struct param param = {.request = request,
                          .name = part_names[given.part],
                          .text = param_decode(request, given.value, URL_FORM)};
    uint64_t outcome = SCRIPT_PLAIN;

    if (given.outcome.data != NULL) {
        if (!script_outcome_parse(given.outcome, &outcome) || !script_outcome_is_reply(outcome) ||
            !is_listed(script, outcome))
            return param_refuse(param, "followed after its dot by one of the script's statuses or "
                                       "gRPC codes, as in status=200:9,429:1&body.429=TEXT");
        if (++script->named_count > MAX_NAMED)
            return param_refuse(param, "among at most 64 parameters that name an outcome");
    }
    return given.part == PART_HEADER ? read_header(param, outcome, script)
                                     : read_body(param, given.part, outcome, script);
}

bool content_read(tpoold_request_t *request, struct script *script)
{
    struct span query = {NULL, 0};
    struct given given;
    size_t counts[PARTS] = {0};

    for (enum part part = 0; part < PARTS; part++)
        query = dry_run_params_for(
            request, (struct dry_run_name){part_names[part], part == PART_HEADER, true});
    for (struct span rest = query; next_given(request, &rest, &given);)
        counts[given.part]++;

    size_t bodies = counts[PART_BODY] + counts[PART_SIZE] + counts[PART_FILE];
    for (enum part part = 0; part < PARTS; part++) {
        if ((part == PART_HEADER ? counts[part] : bodies) == 0 &&
            !param_may_default(param_from_query(request, part_names[part])))
            return false;
    }
    if (counts[PART_HEADER] + bodies == 0)
        return true;

    script->headers = dry_run_alloc(request, counts[PART_HEADER] * sizeof(*script->headers));
    script->bodies = dry_run_alloc(request, bodies * sizeof(*script->bodies));
    if (script->headers == NULL || script->bodies == NULL)
        return false;
    while (next_given(request, &query, &given)) {
        if (!read_given(request, given, script))
            return false;
    }
    return true;
}

/* ---- For one reply ---- */

bool content_is_for(const struct script *script, uint64_t outcome)
{
    return !script->has_success || script_outcome_status(outcome) < 400;
}

const struct script_body *content_body(const struct script *script, uint64_t outcome)
{
    static const struct script_body withheld = {.bytes = SPAN_INIT("")};
    const struct script_body *own = find_body(script, outcome);
    if (own != NULL)
        return own;

    const struct script_body *plain = find_body(script, SCRIPT_PLAIN);
    return plain == NULL || content_is_for(script, outcome) ? plain : &withheld;
}

/* A plain type is the plain body's, and may do for a text of the outcome's own. */
static bool describes_another_body(const struct script *script, uint64_t outcome, struct span name)
{
    const struct script_body *body = content_body(script, outcome);
    if (body == NULL || body == find_body(script, SCRIPT_PLAIN))
        return false;

    bool is_own_text = body->outcome == outcome && body->file_type == NULL;
    return span_equals_nocase(name, SPAN("Content-Encoding")) ||
           (span_equals_nocase(name, SPAN("Content-Type")) && !is_own_text);
}

static bool is_among_fields(const struct http_field *const *fields, size_t count, struct span name)
{
    for (size_t i = 0; i < count; i++) {
        if (span_equals_nocase(fields[i]->name, name))
            return true;
    }
    return false;
}

void content_add_headers(tpoold_request_t *request, const struct script *script, uint64_t outcome)
{
    const struct http_field *own[MAX_NAMED];
    size_t own_count = 0;

    for (size_t i = 0; i < script->header_count; i++) {
        if (script->headers[i].outcome == outcome)
            own[own_count++] = &script->headers[i].field;
    }
    for (size_t i = 0; i < script->header_count; i++) {
        const struct script_header *header = &script->headers[i];
        struct span name = header->field.name;

        if (header->outcome == outcome ||
            (header->outcome == SCRIPT_PLAIN && !is_among_fields(own, own_count, name) &&
             !describes_another_body(script, outcome, name)))
            reply_add_header(request, name, header->field.value);
    }
}
