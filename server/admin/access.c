/* Who may use /control and /requests. */

#include <nettle/memops.h>
#include <nettle/sha2.h>

#include "proto/ip.h"
#include "server/admin/pages.h"
#include "server/base/digest.h"
#include "server/config/config.h"
#include "server/json/json.h"

static void digest(struct span text, uint8_t out[SHA256_DIGEST_SIZE])
{
    struct sha256_ctx context;

    sha256_init(&context);
    sha256_update(&context, text.size, (const uint8_t *)text.data);
    digest_finish(&nettle_sha256, &context, out);
}

/* Digests are compared, so that the time depends on neither the bytes nor the length that match. */
static bool has_token(const tpoold_request_t *request, const char *token)
{
    struct span value = request_header(request, "Authorization");
    uint8_t digests[2][SHA256_DIGEST_SIZE];

    if (!span_take_prefix_nocase(&value, SPAN("Bearer ")))
        return false;
    digest(span_trim(value), digests[0]);
    digest(span_of(token), digests[1]);
    return memeql_sec(digests[0], digests[1], SHA256_DIGEST_SIZE);
}

/* The owner of any other name can point it at loopback, and so give a page our origin. A browser
 * always names a host. */
static bool is_safe_host(struct span authority)
{
    uint8_t address[16];

    if (authority.size == 0)
        return true;
    if (span_take_prefix(&authority, SPAN("[")))
        return ip_parse(AF_INET6, span_cut(&authority, ']'), address);

    struct span host = span_cut(&authority, ':');
    return span_equals_nocase(host, SPAN("localhost")) || ip_parse(AF_INET, host, address);
}

/* By a browser's own account, which a page cannot forge. "none" is an address that a user typed. */
static bool is_from_other_origin(const tpoold_request_t *request)
{
    struct span site = request_header(request, "Sec-Fetch-Site");
    struct span origin = request_header(request, "Origin");

    if (site.data != NULL && !span_equals(site, SPAN("same-origin")) &&
        !span_equals(site, SPAN("none")))
        return true;
    return origin.data != NULL && !(span_take_prefix(&origin, SPAN("http://")) &&
                                    span_equals_nocase(origin, request_head(request)->authority));
}

bool access_is_trusted(const tpoold_request_t *request)
{
    const char *token = request_config(request)->admin_token;

    if (token != NULL)
        return has_token(request, token);
    return is_safe_host(request_head(request)->authority) && !is_from_other_origin(request);
}

bool access_admits(tpoold_request_t *request, bool is_on, const char *option)
{
    struct error error;

    if (is_on && access_is_trusted(request))
        return true;
    if (!is_on) {
        error_set(&error, "this is off: start the server with %s", option);
        format_error(request, 404, NULL, error.text);
    } else if (request_config(request)->admin_token != NULL) {
        tpoold_add_header(request, "WWW-Authenticate", "Bearer realm=\"tpoold\"");
        format_error(request, 401, NULL, "send --admin-token as Authorization: Bearer TOKEN");
    } else if (!is_safe_host(request_head(request)->authority)) {
        format_error(request, 403, NULL,
                     "without --admin-token, the host must be an IP address or localhost");
    } else {
        format_error(request, 403, NULL, "a page of another origin may not use this");
    }
    return false;
}
