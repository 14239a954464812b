#include "server/config/edits.h"

#include <stdlib.h>

/* Each edit is this, its key and its text. */
struct header {
    uint64_t key_size;
    uint64_t text_size;
    uint64_t forgets;
    uint64_t serial;
    uint64_t order;
};

static void append(struct buffer *bytes, const struct edit *edit)
{
    struct header header = {edit->key.size, edit->text.size, edit->forgets, edit->serial,
                            edit->order};

    buffer_append(bytes, &header, sizeof(header));
    buffer_append(bytes, edit->key.data, edit->key.size);
    buffer_append(bytes, edit->text.data, edit->text.size);
}

bool edits_next(struct span *rest, struct edit *edit)
{
    struct header header;

    if (rest->size < sizeof(header))
        return false;
    memcpy(&header, rest->data, sizeof(header));

    struct span after = span_after(*rest, sizeof(header));
    if (header.key_size > after.size || header.text_size > after.size - header.key_size)
        return false;
    *edit = (struct edit){{after.data, header.key_size},
                          {after.data + header.key_size, header.text_size},
                          header.forgets != 0,
                          header.serial,
                          header.order};
    *rest = span_after(after, header.key_size + header.text_size);
    return true;
}

static int compare_edits(const void *one, const void *other)
{
    const struct edit *a = one;
    const struct edit *b = other;
    int order = span_compare(a->key, b->key);

    return order != 0 ? order : (a->serial > b->serial) - (a->serial < b->serial);
}

bool edits_make_call(struct edits *call, struct edit *edits, size_t count)
{
    for (size_t i = 0; i < count; i++)
        edits[i].serial = i;
    if (count > 0)
        qsort(edits, count, sizeof(*edits), compare_edits);
    for (size_t i = 0; i < count; i++) {
        if (i + 1 == count || !span_equals(edits[i].key, edits[i + 1].key))
            append(&call->bytes, &edits[i]);
    }
    call->serials = count + 1;
    return !call->bytes.failed;
}

bool edits_add(const struct edits *sum, const struct edits *call, struct edits *result)
{
    struct span earlier = call->forgets_all ? SPAN("") : buffer_span(&sum->bytes);
    struct span later = buffer_span(&call->bytes);
    struct edit old, new;

    if (!buffer_grow_to(&result->bytes, earlier.size + later.size))
        return false;

    bool has_old = edits_next(&earlier, &old);
    while (edits_next(&later, &new)) {
        for (; has_old && span_compare(old.key, new.key) <= 0;
             has_old = edits_next(&earlier, &old)) {
            if (!span_equals(old.key, new.key))
                append(&result->bytes, &old);
        }
        new.serial += EDITS_FIRST_SERIAL + sum->serials;
        new.order = new.order != 0 ? new.order : new.serial;
        if (!new.forgets)
            append(&result->bytes, &new);
    }
    if (has_old) {
        append(&result->bytes, &old);
        buffer_append(&result->bytes, earlier.data, earlier.size);
    }
    result->serials = sum->serials + call->serials;
    return true;
}
