#include "server/handler/problem.h"

#include <stdio.h>

#include "proto/http_reply.h"

#define TEXT_BYTES 256

static bool is_harmless(unsigned char byte)
{
    return byte >= ' ' && byte <= '~' && strchr("\"'\\<>&", byte) == NULL;
}

static void clean_cause(char out[TEXT_BYTES], const char *cause)
{
    for (const char *end = out + TEXT_BYTES - 1; *cause != '\0' && out < end; cause++) {
        if (is_harmless((unsigned char)*cause))
            *out++ = *cause;
    }
    *out = '\0';
}

static void clean_path(char out[TEXT_BYTES], struct span path)
{
    const char *last = out + TEXT_BYTES - sizeof("%XX");

    for (size_t i = 0; i < path.size && out <= last; i++) {
        if (is_harmless((unsigned char)path.data[i]))
            *out++ = path.data[i];
        else
            out += snprintf(out, sizeof("%XX"), "%%%02X", (unsigned char)path.data[i]);
    }
    *out = '\0';
}

/* The route's own module goes first. Probes, admin pages and --tcp keep the server's words. */
static const tpoold_module_t *find_module(const struct request_input *input)
{
    const struct route *route = input->route != NULL ? input->route : &input->router->not_found;
    const struct modules *modules = input->router->modules;

    if ((route->flags & (ROUTE_ON_LOOP | ROUTE_MESSAGE)) != 0)
        return NULL;
    if (route->server != NULL && route->server->declared.format_error != NULL)
        return &route->server->declared;
    for (size_t i = 0; i < modules->count; i++) {
        if (modules->items[i].declared.format_error != NULL)
            return &modules->items[i].declared;
    }
    return NULL;
}

bool problem_format(const struct request_input *input, struct problem problem, struct reply *reply)
{
    const tpoold_module_t *module = find_module(input);
    if (module == NULL)
        return false;

    char cause[TEXT_BYTES];
    char path[TEXT_BYTES];
    char body[TPOOLD_ERROR_BYTES] = "";
    clean_cause(cause, problem.cause);
    clean_path(path, input->head.path);

    const char *type = module->format_error(
        &(tpoold_problem_t){problem.status, problem.reason, cause, path}, body, sizeof(body));
    if (type == NULL)
        return false;
    if (!http_is_field_value(span_of(type))) {
        report_limited(&input->router->modules->bad_types, TPOOL_LOG_ERROR,
                       "a format_error hook returned a Content-Type with a control character");
        return false;
    }
    reply_add_line(&reply->headers, SPAN("Content-Type"), span_of(type));
    buffer_append(&reply->body, body, strnlen(body, sizeof(body)));
    return true;
}
