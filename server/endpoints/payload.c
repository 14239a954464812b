#include "server/endpoints/payload.h"

#include "proto/http_head.h"
#include "proto/media_type.h"
#include "server/base/macros.h"
#include "server/endpoints/form_parts.h"
#include "server/endpoints/form_url.h"
#include "server/endpoints/unpack.h"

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
    if (is_type(type, SPAN(MEDIA_TYPE_FORM_URL)))
        payload->form = form_url_open(payload->data);
    else if (!is_type(type, SPAN(MEDIA_TYPE_FORM_PARTS)) ||
             !form_parts_open(request, type, payload->data, &payload->form, &payload->files))
        return true;

    payload->data = SPAN("");
    return form_index(&payload->form, request) && form_index(&payload->files, request);
}

uint64_t payload_working_bytes(const struct config *config, struct span fields, uint64_t body_size)
{
    uint64_t unpacked = unpack_most_bytes(config, fields, body_size);
    uint64_t form_size = MIN(unpacked > 0 ? unpacked : body_size, FORM_MAX_BYTES);
    struct span type = SPAN("");

    http_field_find(&fields, SPAN("Content-Type"), &type);
    if (is_type(type, SPAN(MEDIA_TYPE_FORM_URL)))
        return unpacked + form_url_bytes(form_size);
    if (is_type(type, SPAN(MEDIA_TYPE_FORM_PARTS)))
        return unpacked + form_parts_bytes(type, form_size);
    return unpacked;
}
