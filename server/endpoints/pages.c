/* Pages for crawlers and browsers, which link to other endpoints. */
#include <inttypes.h>
#include <stdio.h>

#include "proto/media_type.h"
#include "server/endpoints/param.h"
#include "server/endpoints/prefix.h"
#include "server/endpoints/routes.h"

#define MAX_LINKS 200

static void write_path(tpoold_request_t *request, const char *path)
{
    struct span prefix = prefix_of(request_config(request));
    tpoold_printf(request, "%.*s%s", (int)prefix.size, prefix.data, path);
}

void pages_robots(tpoold_request_t *request)
{
    tpoold_set_header(request, "Content-Type", "text/plain");
    tpoold_print(request, "User-agent: *\nDisallow: ");
    write_path(request, "/deny\n");
}

void pages_deny(tpoold_request_t *request)
{
    tpoold_set_header(request, "Content-Type", "text/plain");
    reply_borrow(request, SPAN("YOU SHOULDN'T BE HERE: robots.txt forbids this page.\n"));
}

static void write_links(tpoold_request_t *request, uint64_t count, uint64_t current)
{
    tpoold_set_header(request, "Content-Type", MEDIA_TYPE_HTML);
    tpoold_print(request, "<html><head><title>Links</title></head><body>");
    for (uint64_t i = 0; i < count; i++) {
        if (i == current) {
            tpoold_printf(request, "%" PRIu64 " ", i);
            continue;
        }
        tpoold_print(request, "<a href='");
        write_path(request, "/links");
        tpoold_printf(request, "/%" PRIu64 "/%" PRIu64 "'>%" PRIu64 "</a> ", count, i, i);
    }
    tpoold_print(request, "</body></html>");
}

void pages_links(tpoold_request_t *request)
{
    struct param offset = param_from_segment(request, "offset", 1);
    uint64_t count = 0;
    uint64_t current = 0;
    char first_page[32];

    if (!param_count(param_from_path(request, "n"), 1, MAX_LINKS, &count))
        return;
    if (offset.text.size == 0) {
        snprintf(first_page, sizeof(first_page), "/links/%" PRIu64 "/0", count);
        tpoold_set_status(request, 302);
        prefix_locate(request, span_of(first_page));
    } else if (param_count(offset, 0, MAX_LINKS, &current)) {
        write_links(request, count, current);
    }
}

void pages_form(tpoold_request_t *request)
{
    tpoold_set_header(request, "Content-Type", MEDIA_TYPE_HTML);
    tpoold_print(request, "<!DOCTYPE html>\n"
                          "<html lang=\"en\">\n"
                          "<title>A form</title>\n"
                          "<form method=\"post\" action=\"");
    write_path(request, "/post");
    tpoold_print(request, "\">\n"
                          "  <p><label>First name <input name=\"firstname\"></label></p>\n"
                          "  <p><label>Last name <input name=\"lastname\"></label></p>\n"
                          "  <p><button>Send</button></p>\n"
                          "</form>\n"
                          "</html>\n");
}
