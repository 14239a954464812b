#include "server/config/cors_origin.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "server/config/units.h"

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
