#include "server/endpoints/location.h"

#include "server/config/config.h"
#include "server/endpoints/headers.h"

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
    const char *colon = memrchr(authority.data, ':', authority.size);

    if (colon == NULL || authority.data[authority.size - 1] == ']')
        return authority;
    return span_between(authority.data, colon);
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

bool location_check(struct param url)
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
