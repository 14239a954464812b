/* Reading a script. */
#include "server/endpoints/script/script.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/media_type.h"
#include "server/config/config.h"
#include "server/config/units.h"
#include "server/endpoints/script/draws.h"
#include "server/endpoints/shared/chosen.h"
#include "server/endpoints/shared/flow.h"
#include "server/endpoints/shared/random.h"
#include "server/handler/dry_run.h"

#define MAX_FILE_BYTES ((off_t)64 << 20)

/* ---- Headers ---- */

static bool next_value(tpoold_request_t *request, struct span *rest, struct span name,
                       struct span *value)
{
    struct url_pair pair;

    while (url_next_pair(rest, &pair)) {
        *value = pair.value;
        if (span_equals_nocase(param_decode(request, pair.name, URL_FORM), name))
            return true;
    }
    return false;
}

static bool read_header(tpoold_request_t *request, struct script *script, struct span encoded)
{
    struct param param = {.request = request, .name = "header"};
    struct span text = param_keep(request, param_decode(request, encoded, URL_FORM));
    struct http_field *header = &script->headers[script->header_count++];

    header->name = span_trim(span_cut(&text, ':'));
    header->value = span_trim(text);
    if (text.data == NULL)
        return param_refuse(param, "Name:value, such as Retry-After:2");
    return chosen_header_check(request, *header, script->is_clients);
}

static bool read_headers(tpoold_request_t *request, struct script *script)
{
    struct span query = dry_run_params_for(request, (struct dry_run_name){"header", true});
    struct span value;
    size_t count = 0;

    for (struct span rest = query; next_value(request, &rest, SPAN("header"), &value);)
        count += value.size > 0;
    if (count == 0)
        return param_may_default(param_from_query(request, "header"));

    script->headers = dry_run_alloc(request, count * sizeof(*script->headers));
    while (script->headers != NULL && next_value(request, &query, SPAN("header"), &value)) {
        if (value.size > 0 && !read_header(request, script, value))
            return false;
    }
    return script->headers != NULL;
}

/* ---- A file ---- */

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

static bool read_file(struct param file, struct script *script)
{
    tpoold_request_t *request = file.request;

    if (script->is_clients || !dry_run_of(request)->may_name_files)
        return param_refuse(file, "given in a flag, the environment or the config file, and never "
                                  "over the network");
    if (span_contains(file.text, '\0'))
        return param_refuse(file, "a path with no NUL");

    char *path = tpoold_alloc(request, file.text.size + 1);
    if (path == NULL)
        return false;
    memcpy(path, file.text.data, file.text.size);

    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK); /* a FIFO would wait */
    const char *cause = load(request, fd, &script->body);
    if (fd >= 0)
        close(fd);
    if (cause != NULL)
        tpoold_error(request, 400, "cannot read the file %s: %s", path, cause);
    script->type = media_type_of_file(file.text);
    return cause == NULL;
}

/* ---- The body ---- */

static bool read_size(struct param size, struct script *script)
{
    struct span text = span_trim(size.text);
    size_t bytes = 0;

    if (!units_parse_size(text, &bytes) || bytes > FLOW_MAX_BYTES)
        return param_refuse(size, "a number of bytes up to 16G, such as 512, 64k or 1M");
    script->size = bytes;
    script->body = SPAN("");
    return true;
}

/* Unlike other parameters, it means something when it is empty. */
static struct param find_body(tpoold_request_t *request)
{
    struct param body = param_from_query(request, "body");
    struct span query = dry_run_params_for(request, (struct dry_run_name){"body", false});
    struct span value;

    if (body.text.data == NULL && next_value(request, &query, SPAN("body"), &value))
        body.text = SPAN("");
    return body;
}

static bool read_body(tpoold_request_t *request, struct script *script)
{
    struct param body = find_body(request);
    struct param size = param_from_query(request, "size");
    struct param file = param_from_query(request, "file");

    if ((body.text.data != NULL) + (size.text.data != NULL) + (file.text.data != NULL) > 1) {
        tpoold_error(request, 400, "only one of body, size and file can make the reply's body");
        return false;
    }
    if (size.text.data != NULL)
        return read_size(size, script);
    if (file.text.data != NULL)
        return read_file(file, script);
    if (body.text.data == NULL)
        return param_may_default(body) && param_may_default(size) && param_may_default(file);
    script->body = param_keep(request, body.text);
    return true;
}

/* Reads header=, body=, size= and file=. False once it has refused one. */
static bool read_content(tpoold_request_t *request, struct script *script)
{
    return read_headers(request, script) && read_body(request, script);
}

/* ---- The script ---- */

static bool make_room(struct param list, struct choices *choices)
{
    choices->items =
        dry_run_alloc(list.request, choices_count(list.text) * sizeof(*choices->items));
    return choices->items != NULL;
}

/* A draw is capped instead, as a curve has no end. */
static bool read_latency(tpoold_request_t *request, struct latency *latency)
{
    struct param time = param_from_path(request, "duration");
    if (!make_room(time, &latency->points))
        return false;

    const char *expected = latency_parse(time.text, latency);
    if (expected != NULL)
        return param_refuse(time, expected);
    return latency->kind != LATENCY_FIXED || param_check_wait(request, time.name, latency->ns);
}

static bool read_outcomes(struct param list, struct script *script,
                          const char *(*parse)(struct span text, struct choices *outcomes))
{
    if (list.text.data == NULL)
        return param_may_default(list);
    if (script->outcomes.count > 0)
        return param_refuse(list, "given without status, as each chooses the outcome");
    if (!make_room(list, &script->outcomes))
        return false;

    const char *expected = parse(list.text, &script->outcomes);
    return expected == NULL || param_refuse(list, expected);
}

static bool read_seed(tpoold_request_t *request, struct script *script)
{
    struct param seed = param_from_query(request, "seed");

    script->has_seed = seed.text.data != NULL;
    return param_seed(seed, &script->seed);
}

static bool read_per(tpoold_request_t *request, struct script *script)
{
    struct param per = param_from_query(request, "per");

    if (per.text.data == NULL)
        return param_may_default(per);
    if (!script->is_sequence && !script->has_seed)
        return param_refuse(per, "given with sequence or seed");
    script->per = param_keep(request, span_trim(per.text));
    return param_check_name(request, "header", script->per);
}

static bool read_query(tpoold_request_t *request, struct script *script)
{
    if (script->is_clients && request_params(request).size == 0)
        return true;

    struct param status = param_from_query(request, "status");
    struct param sequence = param_from_query(request, "sequence");

    script->is_sequence = sequence.text.data != NULL;
    return read_outcomes(status, script, script_outcome_parse_weighted) &&
           read_outcomes(sequence, script, script_outcome_parse_sequence) &&
           read_seed(request, script) && read_per(request, script) && read_content(request, script);
}

static bool read_parts(tpoold_request_t *request, enum script_parts parts, struct script *script)
{
    if (parts == SCRIPT_STATUS)
        return read_outcomes(param_from_path(request, "status"), script,
                             script_outcome_parse_weighted);
    if (!read_latency(request, &script->latency))
        return false;
    return parts == SCRIPT_TIME ? read_seed(request, script) : read_query(request, script);
}

static bool takes_no_time(const struct script *script)
{
    return script->latency.kind == LATENCY_FIXED && script->latency.ns == 0 &&
           script->size <= BUDGET_SMALL_BYTES;
}

static void prepare(tpoold_request_t *request, enum script_parts parts, struct script *script)
{
    struct dry_run *run = dry_run_of(request);
    struct script *kept = dry_run_alloc(request, sizeof(*kept));

    script->key = random_hash_with(run->epoch, span_of(run->label));
    if (kept != NULL)
        *kept = *script;
    run->prepared = kept;
    run->is_quick = parts == SCRIPT_WHOLE && takes_no_time(script);
    tpoold_set_status(request, 200);
}

const struct script *script_of(tpoold_request_t *request, enum script_parts parts,
                               struct script *room)
{
    const struct script *prepared = dry_run_prepared(request);
    if (prepared != NULL)
        return prepared;

    *room = (struct script){.is_clients = dry_run_of(request) == NULL};
    if (!read_parts(request, parts, room))
        return NULL;
    if (!room->is_clients) {
        prepare(request, parts, room);
        return NULL;
    }
    if (room->is_sequence || room->per.size > 0)
        room->key =
            random_hash_with(random_hash_with(0, request_path(request)), request_query(request));
    return room;
}
