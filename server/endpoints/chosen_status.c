#include "server/endpoints/chosen_status.h"

#include "proto/http_reply.h"
#include "server/endpoints/prefix.h"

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
