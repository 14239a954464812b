#include "server/endpoints/shared/chosen.h"

#include "proto/http_reply.h"
#include "proto/url.h"
#include "server/base/macros.h"
#include "server/config/config.h"
#include "server/endpoints/shared/headers.h"
#include "server/endpoints/shared/prefix.h"

static bool lacks(const tpoold_request_t *request, const char *name)
{
    return reply_find_header(request, name).data == NULL;
}

static void challenge(tpoold_request_t *request, const char *name)
{
    if (lacks(request, name))
        tpoold_add_header(request, name, "Basic realm=\"Fake Realm\"");
}

void chosen_status_set(tpoold_request_t *request, int status)
{
    bool redirects = status >= 301 && status <= 308 && status != 304 && status != 306;

    tpoold_set_status(request, status);
    if (status == 401)
        challenge(request, "WWW-Authenticate");
    else if (status == 407)
        challenge(request, "Proxy-Authenticate");
    else if (redirects && lacks(request, "Location"))
        prefix_locate(request, SPAN("/redirect/1"));
}

bool chosen_status_allows_content(int status)
{
    return http_status_has_body(status) && status != 205;
}

/* ---- Locations ---- */

/* What comes before the first of `stops`. */
static struct span before_any(struct span text, const char *stops)
{
    size_t size = 0;

    while (size < text.size && strchr(stops, text.data[size]) == NULL)
        size++;
    return (struct span){text.data, size};
}

/* Browsers drop tabs, line ends and leading spaces, and read a backslash as a slash. */
static bool is_plain(struct span url)
{
    for (size_t i = 0; i < url.size; i++) {
        if ((unsigned char)url.data[i] < ' ' || url.data[i] == 0x7F)
            return false;
    }
    return url.size > 0 && url.data[0] != ' ' && !span_contains(before_any(url, "?#"), '\\');
}

static bool is_relative(struct span url)
{
    return !span_starts_with(url, SPAN("//")) && !span_contains(before_any(url, "/?#"), ':');
}

/* Empty if the URL is of another scheme, or has none. */
static struct span web_authority(struct span url)
{
    if (!span_take_prefix_nocase(&url, SPAN("http:")))
        span_take_prefix_nocase(&url, SPAN("https:"));
    return span_take_prefix(&url, SPAN("//")) ? before_any(url, "/?#") : SPAN("");
}

static struct span without_port(struct span authority)
{
    return url_cut_host(&authority);
}

static bool is_allowed(const tpoold_request_t *request, struct span authority)
{
    const struct string_list *allowed = &request_config(request)->redirect_hosts;
    struct span host = without_port(authority);

    for (size_t i = 0; i < allowed->count; i++) {
        struct span entry = span_of(allowed->items[i]);
        if (span_equals(entry, SPAN("*")) || span_equals_nocase(entry, host) ||
            span_equals_nocase(entry, authority))
            return true;
    }
    return span_equals_nocase(host, without_port(headers_host(request)));
}

bool chosen_location_check(struct param url)
{
    if (!is_plain(url.text))
        return param_refuse(url, "a URL with no control character, backslash or leading space");
    if (is_relative(url.text))
        return true;

    struct span authority = web_authority(url.text);
    if (authority.size == 0 || !url_is_authority(authority))
        return param_refuse(url, "a path, or an http or https URL with no user name");
    return is_allowed(url.request, authority) ||
           param_refuse(url, "on this host, or on one that --redirect-allow names");
}

/* ---- Headers ---- */

#define FRAMING "the server frames the reply"
#define REDIRECTS "it would get round --redirect-allow"
#define OPENS_TO_PAGES "it would get round --cors-origin"

static const struct header_rule {
    const char *name; /* a prefix, if it ends in '-' */
    const char *reason;
    const char *harmless[2]; /* values that may be set all the same */
    bool binds_all;          /* and not only clients */
} header_rules[] = {
    {"Content-Length", FRAMING, {NULL}, true},
    {"Transfer-Encoding", FRAMING, {NULL}, true},
    {"Connection", FRAMING, {"close", "keep-alive"}, true},
    {"Refresh", REDIRECTS, {NULL}, false},
    {"Alt-Svc", REDIRECTS, {"clear"}, false},
    {"Access-Control-", OPENS_TO_PAGES, {NULL}, false},
    {"Timing-Allow-Origin", OPENS_TO_PAGES, {NULL}, false},
    {"X-Content-Type-Options", "it would let a browser guess the type", {"nosniff"}, false},
};

static bool forbids(const struct header_rule *rule, const struct http_field *header)
{
    struct span name = span_of(rule->name);

    if (!span_starts_with_nocase(header->name, name) ||
        (header->name.size > name.size && name.data[name.size - 1] != '-'))
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(rule->harmless) && rule->harmless[i] != NULL; i++) {
        if (span_equals_nocase(header->value, span_of(rule->harmless[i])))
            return false;
    }
    return true;
}

/* Why the header cannot be set, or NULL. */
static const char *objection(const struct http_field *header, bool is_clients)
{
    if (!http_is_field_value(header->value))
        return "its value holds a control character";
    for (size_t i = 0; i < ARRAY_SIZE(header_rules); i++) {
        if ((is_clients || header_rules[i].binds_all) && forbids(&header_rules[i], header))
            return header_rules[i].reason;
    }
    return NULL;
}

bool chosen_header_check(tpoold_request_t *request, struct http_field header, bool is_clients)
{
    if (!param_check_name(request, "header", header.name))
        return false;

    const char *reason = objection(&header, is_clients);
    if (reason != NULL) {
        tpoold_error(request, 400, "%.*s cannot be set: %s", (int)header.name.size,
                     header.name.data, reason);
        return false;
    }
    return !is_clients || !span_equals_nocase(header.name, SPAN("Location")) ||
           chosen_location_check(
               (struct param){.request = request, .name = "Location", .text = header.value});
}
