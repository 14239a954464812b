#include "server/stubs/stubs.h"

#include <stdlib.h>
#include <unistd.h>

#include "server/config/config.h"
#include "server/endpoints/shared/random.h"
#include "server/stubs/folder.h"

/* An edit that has been read. */
struct adopted {
    struct span id;
    uint64_t serial;
    struct stub_list *list; /* NULL if it only hides */
};

/* A set, and where its stubs came from. */
struct version {
    struct stub_set set;
    struct stub_list *folder;
    uint64_t folder_serial;  /* 0 for the configured one */
    struct adopted *adopted; /* in the order of their ids */
    size_t adopted_count;
};

struct stubs {
    struct router *router;
    struct stub_list *configured;
    uint64_t configured_hash;
    struct version *version;
};

struct reader stubs_reader(const struct stubs *stubs, struct error *error)
{
    const struct config *config = stubs->router->config;

    return (struct reader){.error = error,
                           .files = folder_open_files(config),
                           .all_are_templates = config->stub_templates};
}

/* ---- Versions ---- */

static void free_version(struct router_stubs *hook)
{
    struct version *version = CONTAINER_OF(hook, struct version, set.hook);

    for (size_t i = 0; i < version->adopted_count; i++)
        mapping_release(version->adopted[i].list);
    mapping_release(version->folder);
    if (version->set.files >= 0)
        close(version->set.files);
    arena_free(&version->set.arena);
    free(version);
}

static int compare_with_id(const void *id, const void *adopted)
{
    return span_compare(*(const struct span *)id, ((const struct adopted *)adopted)->id);
}

static const struct adopted *find_adopted(const struct version *version, struct span id)
{
    if (version == NULL || version->adopted_count == 0)
        return NULL;
    return bsearch(&id, version->adopted, version->adopted_count, sizeof(*version->adopted),
                   compare_with_id);
}

static void adopt_folder(const struct stubs *stubs, struct version *version,
                         const struct edit *edit, struct reader *reader)
{
    mapping_release(version->folder);
    version->folder_serial = edit->serial;
    if (stubs->version != NULL && stubs->version->folder_serial == edit->serial)
        version->folder = mapping_hold(stubs->version->folder);
    else
        version->folder = mapping_read_folder(reader, edit->text);
    reader->file = NULL;
}

static void adopt_stub(const struct stubs *stubs, struct version *version, const struct edit *edit,
                       struct reader *reader)
{
    const struct adopted *earlier = find_adopted(stubs->version, edit->key);
    struct adopted *adopted = &version->adopted[version->adopted_count];
    char *id = arena_copy(&version->set.arena, edit->key);

    if (id == NULL) {
        reader_lack_memory(reader);
        return;
    }
    *adopted = (struct adopted){{id, edit->key.size}, edit->serial, NULL};
    version->adopted_count++;
    if (edit->text.size == 0)
        return;
    if (earlier != NULL && earlier->serial == edit->serial)
        adopted->list = mapping_hold(earlier->list);
    else
        adopted->list = mapping_read_one(reader, edit->text, edit->key, edit->order);
}

static void adopt_edits(const struct stubs *stubs, struct version *version, struct span edits,
                        struct reader *reader)
{
    struct edit edit;
    size_t count = 0;

    for (struct span rest = edits; edits_next(&rest, &edit);)
        count++;
    version->adopted = arena_alloc(&version->set.arena, count * sizeof(*version->adopted));
    if (version->adopted == NULL) {
        reader_lack_memory(reader);
        return;
    }
    while (!reader->has_failed && edits_next(&edits, &edit)) {
        if (span_equals(edit.key, STUBS_FOLDER_KEY))
            adopt_folder(stubs, version, &edit, reader);
        else
            adopt_stub(stubs, version, &edit, reader);
    }
}

static bool build_index(struct version *version)
{
    const struct stub_list *folder = version->folder;
    struct index *index = &version->set.index;

    index->entries = arena_alloc(&version->set.arena, (folder->count + version->adopted_count) *
                                                          sizeof(*index->entries));
    if (index->entries == NULL)
        return false;
    for (size_t i = 0; i < folder->count; i++) {
        if (find_adopted(version, folder->stubs[i]->id) == NULL)
            index->entries[index->count++].stub = folder->stubs[i];
    }
    for (size_t i = 0; i < version->adopted_count; i++) {
        if (version->adopted[i].list != NULL)
            index->entries[index->count++].stub = version->adopted[i].list->stubs[0];
    }
    return index_build(index, &version->set.arena);
}

int stubs_adopt(struct stubs *stubs, const struct edits *sum, struct error *error)
{
    struct version *version = calloc(1, sizeof(*version));
    if (version == NULL)
        return error_set(error, "cannot load the stubs: out of memory");

    struct reader reader = stubs_reader(stubs, error);
    struct router_stubs *hook = &version->set.hook;

    serve_open(&version->set);
    hook->holds = 1;
    hook->free = free_version;
    version->set.files = reader.files;
    version->folder = mapping_hold(stubs->configured);
    adopt_edits(stubs, version, buffer_span(&sum->bytes), &reader);
    if (!reader.has_failed && !build_index(version))
        reader_lack_memory(&reader);
    if (reader.has_failed) {
        router_release_stubs(hook);
        return -1;
    }

    bool is_needed = version->set.index.count > 0 || stubs->router->config->stubs != NULL;
    router_use_stubs(stubs->router, is_needed ? hook : NULL);
    if (stubs->version != NULL)
        router_release_stubs(&stubs->version->set.hook);
    stubs->version = version;
    return 0;
}

struct stubs *stubs_open(struct router *router, struct span copy, void (*warn)(const char *text),
                         struct error *error)
{
    struct stubs *stubs = calloc(1, sizeof(*stubs));
    if (stubs == NULL) {
        error_set(error, "cannot load the stubs: out of memory");
        return NULL;
    }
    stubs->router = router;

    struct reader reader = stubs_reader(stubs, error);
    reader.warn = warn;
    stubs->configured = mapping_read_folder(&reader, copy);
    stubs->configured_hash = random_hash_with(0, copy);
    if (reader.files >= 0)
        close(reader.files);
    if (stubs->configured != NULL && stubs_adopt(stubs, &(struct edits){0}, error) == 0)
        return stubs;
    stubs_close(stubs);
    return NULL;
}

void stubs_close(struct stubs *stubs)
{
    if (stubs == NULL)
        return;
    if (stubs->version != NULL)
        router_release_stubs(&stubs->version->set.hook);
    mapping_release(stubs->configured);
    free(stubs);
}

/* ---- For those who make edits ---- */

const struct index *stubs_in_force(const struct stubs *stubs)
{
    return &stubs->version->set.index;
}

const struct stub *stubs_find(const struct stubs *stubs, struct span id)
{
    const struct adopted *adopted = find_adopted(stubs->version, id);

    if (adopted == NULL)
        return mapping_find(stubs->version->folder, id);
    return adopted->list != NULL ? adopted->list->stubs[0] : NULL;
}

struct edit stubs_removal(const struct stubs *stubs, const struct stub *stub)
{
    return (struct edit){stub->id,
                         .forgets = mapping_find(stubs->version->folder, stub->id) == NULL};
}

bool stubs_are_configured(const struct stubs *stubs, struct span copy)
{
    return !stubs->configured->has_read_files &&
           random_hash_with(0, copy) == stubs->configured_hash;
}
