#include "server/handler/dry_run.h"

#include <assert.h>

#include "server/handler/failure.h"

struct dry_run *dry_run_of(const tpoold_request_t *request)
{
    return request->input.dry_run;
}

const void *dry_run_prepared(const tpoold_request_t *request)
{
    return request->input.route->prepared;
}

static void note_name(struct dry_run *run, struct dry_run_name name)
{
    for (size_t i = 0; i < run->name_count; i++) {
        if (strcmp(run->names[i].text, name.text) == 0)
            return;
    }
    assert(run->name_count < DRY_RUN_MAX_NAMES);
    run->names[run->name_count++] = name;
}

struct span dry_run_params_for(const tpoold_request_t *request, struct dry_run_name name)
{
    if (request->input.dry_run != NULL)
        note_name(request->input.dry_run, name);
    return request_routed_query(&request->input);
}

void *dry_run_alloc(tpoold_request_t *request, size_t size)
{
    struct dry_run *run = request->input.dry_run;
    void *memory = arena_alloc(run != NULL ? run->arena : &request->arena, size);

    if (memory == NULL)
        failure_set(request, FAILURE_MEMORY);
    return memory;
}
