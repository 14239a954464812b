#include "server/endpoints/status.h"

#include "proto/http_reply.h"
#include "server/endpoints/prefix.h"
#include "server/endpoints/random.h"
#include "server/endpoints/routes.h"
#include "server/endpoints/script.h"

static bool lacks(const tpoold_request_t *request, const char *name)
{
    return reply_find_header(request, name).data == NULL;
}

static void challenge(tpoold_request_t *request, const char *name)
{
    if (lacks(request, name))
        tpoold_add_header(request, name, "Basic realm=\"Fake Realm\"");
}

void status_set(tpoold_request_t *request, int status)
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

bool status_allows_content(int status)
{
    return http_status_has_body(status) && status != 205;
}

void status_reply(tpoold_request_t *request)
{
    struct script room;
    const struct script *script = script_of(request, SCRIPT_STATUS, &room);
    if (script == NULL)
        return;

    struct script_draw draw = script_draw(request, script);
    script_reply(request, script, &draw, draw.outcome == 418 ? SPAN("I'm a teapot\n") : SPAN(""));
}

void status_unstable(tpoold_request_t *request)
{
    struct param rate = param_from_query(request, "failure_rate");
    uint64_t seed = random_next();
    double share = 0.5;

    if (rate.text.data == NULL && !param_may_default(rate))
        return;
    if (rate.text.data != NULL &&
        (!choices_parse_weight(span_trim(rate.text), &share) || share > 1))
        param_refuse(rate, "a number from 0 to 1");
    else if (param_seed(param_from_query(request, "seed"), &seed))
        tpoold_set_status(request, random_fraction_of(seed) < share ? 500 : 200);
}
