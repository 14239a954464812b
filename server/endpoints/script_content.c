#include "server/endpoints/script_content.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/media_type.h"
#include "server/config/units.h"
#include "server/endpoints/flow.h"
#include "server/endpoints/response_headers.h"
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
    return response_headers_check(request, *header, script->is_clients);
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

bool script_content_read(tpoold_request_t *request, struct script *script)
{
    return read_headers(request, script) && read_body(request, script);
}
