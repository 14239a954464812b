#include "server/endpoints/form_parts.h"

#include "proto/http_head.h"
#include "proto/multipart.h"
#include "proto/utf8.h"
#include "server/base/macros.h"

#define PAGE_ENTRIES 128
#define NAME_MAX_BYTES 1024

/* What the parser found in a part, kept because parsing is the slowest step. */
struct entry {
    uint32_t content_at; /* in the body */
    uint32_t content_size;
    uint16_t name_back; /* from the content */
    uint16_t name_size : 15;
    uint16_t is_words : 1; /* its name and its content both */
    uint16_t type_back;
    uint16_t type_size;
};

/* A place is twice an entry's number. */
struct entries {
    const char *body;
    struct entry *pages[];
};

static uint64_t most_parts(struct span type, uint64_t body_size)
{
    size_t boundary_size = http_value_parameter(type, SPAN("boundary")).size;
    return body_size / (strlen("--\nContent-Disposition:;name=\n") + boundary_size) + 1;
}

static uint64_t entries_size(uint64_t parts)
{
    return sizeof(struct entries) + howmany(parts, PAGE_ENTRIES) * sizeof(struct entry *);
}

uint64_t form_parts_bytes(struct span type, uint64_t body_size)
{
    uint64_t parts = most_parts(type, body_size);

    return 2 * entries_size(parts) + (parts + 2 * (uint64_t)PAGE_ENTRIES) * sizeof(struct entry) +
           form_index_bytes(2 * parts, parts, parts);
}

/* A name fits in one block. */
static size_t decode_name(struct span *rest, char block[JSON_BLOCK_BYTES])
{
    size_t size = multipart_unescape(block, *rest);

    rest->size = 0;
    return size;
}

static const struct entry *entry_of(const struct form *form, uint32_t number)
{
    const struct entries *entries = form->source;
    return &entries->pages[number / PAGE_ENTRIES][number % PAGE_ENTRIES];
}

/* The `size` bytes that start `back` bytes before an entry's content. */
static struct span text_of(const struct form *form, const struct entry *entry, size_t back,
                           size_t size)
{
    const struct entries *entries = form->source;
    return (struct span){entries->body + entry->content_at - back, size};
}

static uint32_t read_field(const struct form *form, uint32_t place, struct form_field *field)
{
    const struct entry *entry = entry_of(form, place / 2);
    struct span name = text_of(form, entry, entry->name_back, entry->name_size);
    struct span content = text_of(form, entry, 0, entry->content_size);

    if (entry->is_words) {
        json_string_init_word(&field->name, name);
        json_string_init_word(&field->value, content);
    } else {
        json_string_init(&field->name, name, decode_name);
        json_string_init(&field->value, content, NULL);
        field->value.type = text_of(form, entry, entry->type_back, entry->type_size);
    }
    return place + 2;
}

static char *put_words(const struct form *form, struct form_cursor *cursor, char *out,
                       const char *limit)
{
    for (; cursor->number < form->count; cursor->number++, cursor->place += 2) {
        const struct entry *entry = entry_of(form, cursor->number);
        size_t size = (size_t)entry->name_size + entry->content_size + strlen(",'':''");
        if (!entry->is_words || form_link(form, cursor->number) != 0 ||
            size > (size_t)(limit - out))
            break;

        *out++ = ',';
        out = json_put_word(out, text_of(form, entry, entry->name_back, entry->name_size));
        *out++ = ':';
        out = json_put_word(out, text_of(form, entry, 0, entry->content_size));
    }
    return out;
}

static bool fill_entry(struct entry *entry, const struct multipart_part *part, const char *body)
{
    bool has_type = part->filename.data != NULL && part->content_type.size > 0 &&
                    utf8_is_valid(part->content_type);
    struct span name = part->name;
    struct span type = has_type ? part->content_type : (struct span){name.data, 0};
    if (name.data == NULL || name.size > NAME_MAX_BYTES || type.size > JSON_TYPE_MAX)
        return false;

    /* Empty content may not point into the body. */
    const char *content = part->content.size > 0 ? part->content.data : MAX(name.data, type.data);
    *entry = (struct entry){
        .content_at = (uint32_t)(content - body),
        .content_size = (uint32_t)part->content.size,
        .name_back = (uint16_t)(content - name.data),
        .name_size = (uint16_t)name.size,
        .is_words = json_word_size(name) == name.size &&
                    json_word_size(part->content) == part->content.size,
        .type_back = (uint16_t)(content - type.data),
        .type_size = (uint16_t)type.size,
    };
    return content - MIN(name.data, type.data) <= UINT16_MAX;
}

static bool add_part(tpoold_request_t *request, struct form *form, struct entries *entries,
                     const struct multipart_part *part)
{
    struct entry entry;
    if (!fill_entry(&entry, part, entries->body))
        return false;

    struct entry **page = &entries->pages[form->count / PAGE_ENTRIES];
    if (form->count % PAGE_ENTRIES == 0)
        *page = request_alloc(request, PAGE_ENTRIES * sizeof(entry));
    if (*page == NULL)
        return false;
    (*page)[form->count % PAGE_ENTRIES] = entry;
    form->most_names = ++form->count;
    form->end = 2 * form->count;
    return true;
}

bool form_parts_open(tpoold_request_t *request, struct span type, struct span body,
                     struct form *values, struct form *files)
{
    struct entries *entries[2]; /* of values, and of files */
    struct form forms[2];
    struct multipart reader;
    struct multipart_part part;
    enum multipart_result result;

    for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
        entries[i] = request_alloc(request, entries_size(most_parts(type, body.size)));
        if (entries[i] == NULL)
            return false;
        entries[i]->body = body.data;
        forms[i] = (struct form){.read = read_field, .put_words = put_words, .source = entries[i]};
    }

    multipart_start(&reader, type);
    multipart_feed(&reader, body, true);
    while ((result = multipart_next(&reader, &part)) == MULTIPART_PART) {
        bool is_file = part.filename.data != NULL;
        if (!add_part(request, &forms[is_file], entries[is_file], &part))
            return false;
    }
    if (result != MULTIPART_END)
        return false;
    *values = forms[0];
    *files = forms[1];
    return true;
}
