/* /requests: the record, as JSON. */
#include <inttypes.h>

#include "proto/media_type.h"
#include "server/admin/entry.h"
#include "server/admin/filter.h"
#include "server/admin/format.h"
#include "server/admin/guard.h"
#include "server/admin/pages.h"
#include "server/base/clock.h"
#include "server/exchange/exchange.h"
#include "server/work/service.h"

/* A long list goes out in steps, so that it holds neither much memory nor the loop. */
#define STEP_BYTES ((size_t)256 * 1024)
#define STEP_PAUSE_NS NS_PER_US

struct listing {
    struct filter filter;
    struct record_range range; /* what is left of it */
    bool has_entry;
};

static struct record *admitted_record(tpoold_request_t *request)
{
    struct record *record = request_service(request)->record;

    return guard_admits(request, record != NULL, "--record N") ? record : NULL;
}

static void list_some(tpoold_request_t *request, void *state)
{
    struct record *record = request_service(request)->record;
    struct listing *listing = state;
    struct record_range *range = &listing->range;
    struct record_entry entry;
    char text[RECORD_TEXT_BYTES];

    while (range->after < range->last && !tpoold_cancelled(request)) {
        if (reply_body(request)->size >= STEP_BYTES) {
            tpoold_continue(request, list_some, listing, STEP_PAUSE_NS);
            return;
        }
        if (!record_read(record, ++range->after, &entry, text))
            continue;
        range->kept--;
        if (filter_matches(&listing->filter, &entry)) {
            tpoold_print(request, listing->has_entry ? "," : "");
            entry_write(request, range->after, &entry);
            listing->has_entry = true;
        }
    }

    /* Those still counted as kept were overwritten before the list got to them. */
    tpoold_printf(request, "],\"dropped\":%" PRIu64 "}\n", range->dropped + range->kept);
}

/* Narrows the range to the filter's `after`, and to its newest `limit` matches. */
static void narrow(struct record *record, struct listing *listing)
{
    const struct filter *filter = &listing->filter;
    uint64_t floor = MAX(listing->range.after, filter->after);
    uint64_t after = listing->range.last;
    uint64_t kept = 0;
    struct record_entry entry;
    char text[RECORD_TEXT_BYTES];

    if (floor == listing->range.after && filter->limit == UINT64_MAX)
        return;
    for (uint64_t matches = 0; after > floor && matches < filter->limit; after--) {
        if (record_read(record, after, &entry, text)) {
            kept++;
            matches += filter_matches(filter, &entry);
        }
    }
    if (after == listing->range.after)
        return;
    listing->range.after = after;
    listing->range.kept = kept;
}

void requests_serve(tpoold_request_t *request)
{
    struct record *record = admitted_record(request);
    struct listing *listing = record != NULL ? tpoold_alloc(request, sizeof(*listing)) : NULL;

    if (listing == NULL || !filter_read(&listing->filter, request))
        return;
    listing->range = record_survey(record);
    narrow(record, listing);
    format_begin_reply(request, MEDIA_TYPE_JSON);
    tpoold_print(request, "{\"requests\":[");
    list_some(request, listing);
}

void requests_forget(tpoold_request_t *request)
{
    struct record *record = admitted_record(request);

    if (record == NULL)
        return;
    if (request_query(request).size > 0) {
        guard_refuse(request, 400, NULL, "DELETE forgets every request, and takes no filter");
        return;
    }
    record_clear(record);
    format_begin_reply(request, MEDIA_TYPE_JSON);
    tpoold_print(request, "{\"requests\":[],\"dropped\":0}\n");
}
