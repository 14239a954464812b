#include "server/config/urls.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "server/config/units.h"

/* ---- --cors-origin ---- */

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"

/* `host` starts at the bracket. Returns its end, or NULL unless it is in its shortest form. */
static char *skip_ipv6(char *host)
{
    char written[INET6_ADDRSTRLEN];
    char shortest[INET6_ADDRSTRLEN];
    struct in6_addr address;
    char *end = strchr(host, ']');

    if (end == NULL || end - host > INET6_ADDRSTRLEN)
        return NULL;
    (void)snprintf(written, sizeof(written), "%.*s", (int)(end - host - 1), host + 1);
    if (strchr(written, '.') != NULL || inet_pton(AF_INET6, written, &address) != 1 ||
        inet_ntop(AF_INET6, &address, shortest, sizeof(shortest)) == NULL)
        return NULL;
    /* inet_ntop ends some addresses in IPv4's form, which browsers never do. */
    return strcmp(written, shortest) == 0 || strchr(shortest, '.') != NULL ? end + 1 : NULL;
}

static unsigned default_port(const char *origin)
{
    if (strncmp(origin, "http:", strlen("http:")) == 0)
        return 80;
    return strncmp(origin, "https:", strlen("https:")) == 0 ? 443 : 0;
}

static int normalize_port(const char *origin, char *colon, struct error *error)
{
    size_t size = strlen(colon);
    uint64_t port;

    if (!units_parse_count(span_of(colon + 1), &port) || port == 0 || port > UINT16_MAX)
        return error_set(error, "expected a port from 1 to %d", UINT16_MAX);
    if (port == default_port(origin))
        *colon = '\0';
    else
        (void)snprintf(colon, size + 1, ":%u", (unsigned)port);
    return 0;
}

static int normalize_authority(const char *origin, char *host, struct error *error)
{
    char *path = host + strcspn(host, "/?#");

    if (*path != '\0' && strcmp(path, "/") != 0)
        return error_set(error, "an origin ends after its host and port, and has no path");
    *path = '\0';

    char *end = *host == '[' ? skip_ipv6(host) : host + strspn(host, LETTERS_AND_DIGITS "-._");
    if (end == NULL)
        return error_set(error, "expected an IPv6 address in its shortest form, such as [::1]");
    if (end == host || (*end != '\0' && *end != ':'))
        return error_set(error, "expected a host name in ASCII (xn--), with no wildcard or user");
    return *end == ':' ? normalize_port(origin, end, error) : 0;
}

int cors_origin_normalize(char *text, struct error *error)
{
    for (char *at = text; *at != '\0'; at++)
        *at = (char)tolower((unsigned char)*at);
    if (strcmp(text, "*") == 0 || strcmp(text, "null") == 0)
        return 0;

    char *scheme_end = text + strspn(text, LETTERS_AND_DIGITS "+-.");
    if (!isalpha((unsigned char)text[0]) || strncmp(scheme_end, "://", strlen("://")) != 0)
        return error_set(error, "expected an origin such as https://app.example:8443, or *");
    return normalize_authority(text, scheme_end + strlen("://"), error);
}

/* ---- --probe ---- */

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
