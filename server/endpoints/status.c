#include "server/endpoints/status.h"

#include "proto/http_reply.h"
#include "server/endpoints/prefix.h"
#include "server/endpoints/random.h"
#include "server/endpoints/routes.h"

struct choice {
    uint64_t status;
    double weight;
};

/* "70", "0.7" or ".7". */
static bool parse_weight(struct span text, double *weight)
{
    struct span whole = span_cut(&text, '.');
    uint64_t units = 0;
    uint64_t decimals = 0;

    if (whole.size + text.size == 0 || (whole.size > 0 && !span_to_number(whole, &units)) ||
        (text.size > 0 && !span_to_number(text, &decimals)))
        return false;

    *weight = (double)decimals;
    for (size_t i = 0; i < text.size; i++)
        *weight /= 10;
    *weight += (double)units;
    return true;
}

static bool parse_choice(struct span text, struct choice *choice)
{
    struct span code = span_trim(span_cut(&text, ':'));

    choice->weight = 1;
    return span_to_number(code, &choice->status) && choice->status >= STATUS_MIN &&
           choice->status <= STATUS_MAX &&
           (text.data == NULL || parse_weight(span_trim(text), &choice->weight));
}

bool status_draw(struct param list, int *status)
{
    if (list.text.data == NULL)
        return param_may_default(list);

    double total = 0;
    for (struct span rest = list.text; rest.data != NULL;) {
        struct choice choice;
        if (!parse_choice(span_cut(&rest, ','), &choice))
            return param_refuse(list, "a code from 200 to 599, or a list such as 200:70,503:30");

        /* One pass is enough if each choice displaces the winner with its share of the total. */
        total += choice.weight;
        if (random_fraction() * total < choice.weight)
            *status = (int)choice.status;
    }
    return total > 0 || param_refuse(list, "a list with some weight above 0");
}

void status_set(tpoold_request_t *request, int status)
{
    tpoold_set_status(request, status);
    if (status == 401)
        tpoold_add_header(request, "WWW-Authenticate", "Basic realm=\"Fake Realm\"");
    else if (status == 407)
        tpoold_add_header(request, "Proxy-Authenticate", "Basic realm=\"Fake Realm\"");
    else if (status >= 301 && status <= 308 && status != 304 && status != 306)
        prefix_locate(request, SPAN("/redirect/1"));
}

bool status_allows_content(int status)
{
    return http_status_has_body(status) && status != 205;
}

void status_reply(tpoold_request_t *request)
{
    int status = 200;

    if (!status_draw(param_from_path(request, "status"), &status))
        return;
    status_set(request, status);
    if (status == 418)
        tpoold_print(request, "I'm a teapot\n");
}

void status_unstable(tpoold_request_t *request)
{
    struct param rate = param_from_query(request, "failure_rate");
    uint64_t seed = random_next();
    double share = 0.5;

    if (rate.text.data == NULL && !param_may_default(rate))
        return;
    if (rate.text.data != NULL && (!parse_weight(span_trim(rate.text), &share) || share > 1))
        param_refuse(rate, "a number from 0 to 1");
    else if (param_seed(param_from_query(request, "seed"), &seed))
        tpoold_set_status(request, random_fraction_of(seed) < share ? 500 : 200);
}
