#include "server/handler/dry_run.h"

#include <assert.h>

#include "server/handler/failure.h"

void dry_run_note_name(struct dry_run *run, struct dry_run_name name)
{
    for (size_t i = 0; i < run->name_count; i++) {
        if (strcmp(run->names[i].text, name.text) == 0)
            return;
    }
    assert(run->name_count < DRY_RUN_MAX_NAMES);
    run->names[run->name_count++] = name;
}

void *dry_run_alloc(tpoold_request_t *request, size_t size)
{
    struct dry_run *run = request->input.dry_run;
    void *memory = arena_alloc(run != NULL ? run->arena : &request->arena, size);

    if (memory == NULL)
        failure_set(request, FAILURE_MEMORY);
    return memory;
}
