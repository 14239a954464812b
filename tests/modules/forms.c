/* Shows what the calls for forms, cookies and headers give. */
#include <tpoold.h>

static void show(tpoold_request_t *request, const char *text)
{
    tpoold_print(request, text != NULL ? text : "(none)");
}

static void show_field(tpoold_request_t *request)
{
    show(request, tpoold_form(request, tpoold_param(request, "name")));
}

static void show_part(tpoold_request_t *request, const tpoold_part_t *part)
{
    if (part->is_first)
        tpoold_printf(request, "<%s|%s|%s|", part->name, part->filename ? part->filename : "-",
                      part->type ? part->type : "-");
    tpoold_write(request, part->data, part->size);
    if (part->is_last)
        tpoold_printf(request, "|%s>", part->name);
}

static void show_parts_so_far(tpoold_request_t *request, void *state)
{
    for (const tpoold_part_t *part; (part = tpoold_next_part(request)) != NULL;)
        show_part(request, part);
    tpoold_read(request, show_parts_so_far, state);
}

static void show_parts(tpoold_request_t *request)
{
    show_parts_so_far(request, NULL);
}

static void count_so_far(tpoold_request_t *request, void *state)
{
    size_t *count = state;

    for (const tpoold_part_t *part; (part = tpoold_next_part(request)) != NULL;)
        *count += part->is_last;
    if (!tpoold_read(request, count_so_far, count) && !tpoold_cancelled(request))
        tpoold_printf(request, "%zu", *count);
}

static void count_parts(tpoold_request_t *request)
{
    count_so_far(request, tpoold_alloc(request, sizeof(size_t)));
}

static void take_one_part(tpoold_request_t *request, void *state)
{
    tpoold_next_part(request);
    tpoold_continue(request, count_so_far, state, 0);
}

static void neglect_parts(tpoold_request_t *request)
{
    tpoold_read(request, take_one_part, tpoold_alloc(request, sizeof(size_t)));
}

static void swap_cookies(tpoold_request_t *request)
{
    const char *name = tpoold_param(request, "name");

    tpoold_set_cookie(request, name, tpoold_param(request, "value"),
                      tpoold_param(request, "attributes"));
    show(request, tpoold_cookie(request, name));
}

static void set_header(tpoold_request_t *request)
{
    tpoold_add_header(request, "X-A", "1");
    tpoold_add_header(request, "X-AB", "2");
    tpoold_add_header(request, "x-a", "3");
    tpoold_add_header(request, "Content-Type", "a/b");
    tpoold_add_header(request, "Content-Length", "2");
    tpoold_set_header(request, tpoold_param(request, "name"), tpoold_param(request, "value"));
    tpoold_print(request, tpoold_param(request, "body") ? tpoold_param(request, "body") : "ok");
}

static const tpoold_route_t routes[] = {
    {.path = "/field", .handler = show_field},
    {.path = "/parts", .handler = show_parts},
    {.path = "/streamed/field", .handler = show_field, .flags = TPOOLD_STREAM_BODY},
    {.path = "/streamed/parts", .handler = show_parts, .flags = TPOOLD_STREAM_BODY},
    {.path = "/streamed/neglect", .handler = neglect_parts, .flags = TPOOLD_STREAM_BODY},
    {.path = "/streamed/count",
     .handler = count_parts,
     .flags = TPOOLD_STREAM_BODY,
     .max_body = TPOOLD_UNLIMITED},
    {.path = "/cookie", .handler = swap_cookies},
    {.path = "/header", .handler = set_header},
    TPOOLD_ROUTES_END,
};

TPOOLD_MODULE(.routes = routes);
