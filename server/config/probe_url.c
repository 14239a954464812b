#include "server/config/probe_url.h"

#include <ctype.h>

#define HTTP_PORT 80
#define HTTPS_PORT 443

static int refuse(struct error *error)
{
    return error_set(error, "expected a URL such as http://127.0.0.1:8080/readyz");
}

static int parse_authority(struct probe_url *url, struct span text, struct error *error)
{
    const char *colon = memrchr(text.data, ':', text.size);
    uint64_t port = url->is_tls ? HTTPS_PORT : HTTP_PORT;

    if (text.size == 0 || span_contains(text, '@'))
        return refuse(error);
    url->host = text;
    if (colon != NULL && text.data[text.size - 1] != ']') {
        url->host = span_between(text.data, colon);
        if (!span_to_number(span_after(text, url->host.size + 1), &port))
            return refuse(error);
    }
    if (port == 0 || port > UINT16_MAX)
        return error_set(error, "a port is from 1 to %d", UINT16_MAX);
    if (url->host.size == 0)
        url->host = SPAN("127.0.0.1");
    url->port = (unsigned)port;
    return 0;
}

int probe_url_parse(struct probe_url *url, const char *text, struct error *error)
{
    struct span rest = span_trim(span_of(text));

    for (size_t i = 0; i < rest.size; i++)
        if (iscntrl((unsigned char)rest.data[i]) || rest.data[i] == ' ')
            return error_set(error, "it must hold no space or control character");
    url->is_tls = span_take_prefix_nocase(&rest, SPAN("https://"));
    if (!url->is_tls)
        span_take_prefix_nocase(&rest, SPAN("http://"));
    rest = span_cut(&rest, '#');

    size_t size = MIN(strcspn(rest.data, "/?"), rest.size);
    url->target = span_after(rest, size);
    return parse_authority(url, (struct span){rest.data, size}, error);
}
