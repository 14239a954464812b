#include "server/endpoints/shared/payload.h"

#include "proto/http_head.h"
#include "proto/media_type.h"
#include "proto/multipart.h"
#include "proto/utf8.h"
#include "server/base/macros.h"
#include "server/config/config.h"
#include "server/endpoints/shared/unpack.h"
#include "server/handler/failure.h"

#define FORM_MAX_BYTES ((size_t)INT32_MAX - 1)
#define PART_NAME_MAX_BYTES 1024

/* Gives the body, unpacked if it can be. False once the request has failed or has its reply. */
static bool unpack_body(tpoold_request_t *request, struct span *body)
{
    size_t limit = request_config(request)->max_body_bytes;
    struct unpacked unpacked =
        unpack(&request->arena, request_fields(request), request_body(request), limit);

    if (unpacked.result == UNPACK_TOO_LARGE)
        tpoold_error(request, 413, "the body unpacks to more than %zu bytes (--max-body)", limit);
    else if (unpacked.result == UNPACK_CORRUPT)
        tpoold_error(request, 400, "the body is not in its Content-Encoding: %s", unpacked.flaw);
    else if (unpacked.result == UNPACK_NO_MEMORY)
        failure_set(request, FAILURE_MEMORY);
    *body = unpacked.body;
    return unpacked.result == UNPACK_DONE;
}

/* ---- Multipart ---- */

struct census {
    size_t values;
    size_t files;
    size_t name_bytes;
};

static struct span type_of_file(const struct multipart_part *part)
{
    return part->filename.data != NULL && utf8_is_valid(part->content_type) ? part->content_type
                                                                            : SPAN("");
}

/* False if some part would be lost: the body is malformed, or a part has no name, or headers of
 * great length. */
static bool count_parts(struct span type, struct span body, struct census *census)
{
    struct multipart reader;
    struct multipart_part part;
    enum multipart_result result;

    multipart_start(&reader, type);
    multipart_feed(&reader, body, true);
    while ((result = multipart_next(&reader, &part)) == MULTIPART_PART) {
        if (part.name.data == NULL || part.name.size > PART_NAME_MAX_BYTES ||
            type_of_file(&part).size > JSON_TYPE_MAX)
            return false;
        census->values += part.filename.data == NULL;
        census->files += part.filename.data != NULL;
        census->name_bytes += part.name.size;
    }
    return result == MULTIPART_END;
}

static void read_parts(tpoold_request_t *request, struct span type, struct census census,
                       struct payload *payload)
{
    char *names = request_alloc(request, census.name_bytes);
    struct multipart reader;
    struct multipart_part part;

    payload->form = fields_new(request, census.values);
    payload->files = fields_new(request, census.files);
    payload->file_types = request_alloc(request, census.files * sizeof(*payload->file_types));
    if (failure_noticed(request))
        return;

    multipart_start(&reader, type);
    multipart_feed(&reader, payload->data, true);
    while (multipart_next(&reader, &part) == MULTIPART_PART) {
        struct span name = {names, multipart_unescape(names, part.name)};
        bool is_file = part.filename.data != NULL;

        names += name.size;
        if (is_file)
            payload->file_types[payload->files.count] = type_of_file(&part);
        fields_add(is_file ? &payload->files : &payload->form, name, part.content);
    }
}

/* A name's copy may be as long as the name, so a part costs the most for its size either when it is
 * the shortest possible, or when it is all name. */
static uint64_t parts_bytes(struct span type, uint64_t body_size)
{
    size_t boundary_size = http_value_parameter(type, SPAN("boundary")).size;
    uint64_t parts = body_size / (strlen("--\nContent-Disposition:;name=\n") + boundary_size) + 1;

    return MAX(fields_bytes(parts) + parts * sizeof(struct span), body_size);
}

/* ---- The payload ---- */

static bool is_type(struct span type, struct span wanted)
{
    return span_equals_nocase(http_value_base(type), wanted);
}

bool payload_read(tpoold_request_t *request, struct payload *payload)
{
    if (!unpack_body(request, &payload->data))
        return false;
    if (payload->data.size == 0 || payload->data.size > FORM_MAX_BYTES)
        return true;

    struct span type = request_header(request, "Content-Type");
    struct census census = {0};
    if (is_type(type, SPAN(MEDIA_TYPE_FORM_URL)))
        payload->form = fields_from_form(request, payload->data, 0);
    else if (is_type(type, SPAN(MEDIA_TYPE_FORM_PARTS)) &&
             count_parts(type, payload->data, &census))
        read_parts(request, type, census, payload);
    else
        return true;

    payload->data = SPAN("");
    fields_link(&payload->form, request);
    fields_link(&payload->files, request);
    return !failure_noticed(request);
}

uint64_t payload_working_bytes(const struct config *config, struct span fields, uint64_t body_size)
{
    uint64_t unpacked = unpack_most_bytes(fields, body_size, config->max_body_bytes);
    uint64_t form_size = MIN(unpacked > 0 ? unpacked : body_size, FORM_MAX_BYTES);
    struct span type = SPAN("");

    http_field_find(&fields, SPAN("Content-Type"), &type);
    if (is_type(type, SPAN(MEDIA_TYPE_FORM_URL)))
        return unpacked + form_size + fields_bytes(form_size / strlen("a&") + 1);
    if (is_type(type, SPAN(MEDIA_TYPE_FORM_PARTS)))
        return unpacked + parts_bytes(type, form_size);
    return unpacked;
}
