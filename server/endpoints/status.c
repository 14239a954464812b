/* Endpoints that answer with the status that they are asked for. */
#include "server/endpoints/random.h"
#include "server/endpoints/routes.h"
#include "server/endpoints/script.h"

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
