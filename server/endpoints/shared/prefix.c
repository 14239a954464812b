#include "server/endpoints/shared/prefix.h"

#include "proto/http_reply.h"
#include "server/config/config.h"

struct span prefix_of(const struct config *config)
{
    struct span prefix = span_of(config->prefix != NULL ? config->prefix : "");

    if (prefix.size > 0 && prefix.data[prefix.size - 1] == '/')
        prefix.size--;
    return prefix;
}

struct span prefix_path(tpoold_request_t *request, struct span path)
{
    struct span prefix = prefix_of(request_config(request));
    if (prefix.size == 0)
        return path;

    char *whole = request_alloc(request, prefix.size + path.size);
    return whole != NULL ? span_between(whole, span_put(span_put(whole, prefix), path)) : SPAN("");
}

void prefix_locate(tpoold_request_t *request, struct span path)
{
    reply_add_header(request, SPAN("Location"), prefix_path(request, path));
}
