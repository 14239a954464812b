#include "server/endpoints/payload.h"

#include "proto/multipart.h"
#include "proto/utf8.h"

struct census {
    size_t values;
    size_t files;
    size_t name_bytes;
};

/* False if some part would be lost: the body is malformed, or a part has no name. */
static bool count_parts(struct multipart reader, struct census *census)
{
    struct multipart_part part;
    enum multipart_result result;

    while ((result = multipart_next(&reader, &part)) == MULTIPART_PART && part.name.data != NULL) {
        census->files += part.filename.data != NULL;
        census->values += part.filename.data == NULL;
        census->name_bytes += part.name.size;
    }
    return result == MULTIPART_END;
}

static void add_part(struct payload *payload, struct span name, const struct multipart_part *part)
{
    if (part->filename.data == NULL) {
        fields_add(&payload->form, name, part->content);
        return;
    }

    bool has_type = part->content_type.size > 0 && utf8_is_valid(part->content_type);
    payload->files.types[payload->files.count] = has_type ? part->content_type : SPAN(BINARY_TYPE);
    fields_add(&payload->files, name, part->content);
}

static struct payload read_multipart(tpoold_request_t *request, struct span type)
{
    struct multipart reader;
    struct multipart_part part;
    struct census census = {0};

    multipart_start(&reader, type, request_body(request));
    if (!count_parts(reader, &census))
        return (struct payload){.data = request_body(request)};

    struct payload payload = {.form = fields_new(request, census.values),
                              .files = fields_new(request, census.files)};
    char *names = request_alloc(request, census.name_bytes);
    payload.files.types = request_alloc(request, census.files * sizeof(struct span));
    if (names == NULL || payload.files.types == NULL)
        return (struct payload){0};

    for (; multipart_next(&reader, &part) == MULTIPART_PART; names += part.name.size)
        add_part(&payload, (struct span){names, multipart_unescape(names, part.name)}, &part);
    return payload;
}

struct payload payload_read(tpoold_request_t *request)
{
    struct payload payload = {.data = request_body(request)};
    if (payload.data.size == 0)
        return payload;

    struct span type = request_header(request, "Content-Type");
    struct span base = http_value_base(type);
    if (span_equals_nocase(base, SPAN("application/x-www-form-urlencoded")))
        payload = (struct payload){.form = fields_from_form(request, payload.data, 0)};
    else if (span_equals_nocase(base, SPAN("multipart/form-data")))
        payload = read_multipart(request, type);

    fields_link(&payload.form, request);
    fields_link(&payload.files, request);
    return payload;
}
