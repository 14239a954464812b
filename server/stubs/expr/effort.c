#include "server/stubs/expr/effort.h"

#include "proto/http_reply.h"

/* An item further along is found by a table, so that a loop over an array's indexes is linear. */
#define NEAR_ITEMS 64
#define TABLES 16 /* the latest, which are all that is searched */

struct item_table {
    struct item_table *next;
    const struct json_value *items[];
};

static bool fail(struct effort *effort, enum effort_failure failure, const char *cause)
{
    if (effort->failure == EFFORT_OK) {
        effort->failure = failure;
        effort->cause = cause;
        effort->steps_left = 0;
    }
    return false;
}

bool effort_refuse(struct effort *effort, const char *cause)
{
    return fail(effort, EFFORT_REFUSED, cause);
}

bool effort_lack_memory(struct effort *effort)
{
    return fail(effort, EFFORT_NO_MEMORY, "out of memory");
}

void *effort_alloc(struct effort *effort, size_t size)
{
    if (!effort_scan(effort, size))
        return NULL;

    void *memory = arena_alloc(effort->arena, size);
    if (memory == NULL)
        effort_lack_memory(effort);
    return memory;
}

struct span effort_copy(struct effort *effort, struct span text)
{
    char *copy = effort_alloc(effort, text.size + 1);
    if (copy == NULL)
        return SPAN("");
    *span_put(copy, text) = '\0';
    return (struct span){copy, text.size};
}

struct span effort_keep(struct effort *effort, struct buffer *buffer)
{
    if (buffer->failed)
        effort_lack_memory(effort);

    struct span text = effort_copy(effort, buffer_span(buffer));
    buffer_free(buffer);
    return text;
}

struct json_value *effort_value(struct effort *effort, enum json_type type, struct span text)
{
    struct json_value *value = effort_alloc(effort, sizeof(*value));
    if (value != NULL)
        *value = (struct json_value){.type = type, .text = text.size > 0 ? text : SPAN("")};
    return value;
}

const struct json_value *effort_integer(struct effort *effort, int64_t integer)
{
    char digits[1 + HTTP_NUMBER_MAX] = "-";
    char *end = http_put_number(digits + (integer < 0),
                                integer < 0 ? -(uint64_t)integer : (uint64_t)integer);

    return effort_value(effort, JSON_IS_NUMBER, effort_copy(effort, span_between(digits, end)));
}

struct effort_list *effort_new_list(struct effort *effort, enum json_type type)
{
    struct effort_list *list = effort_alloc(effort, sizeof(*list));
    if (list != NULL)
        *list = (struct effort_list){.value = {.type = type, .text = SPAN("")}};
    return list;
}

struct json_value *effort_append(struct effort *effort, struct effort_list *list,
                                 const struct json_value *item)
{
    struct json_value *copy = effort_alloc(effort, sizeof(*copy));
    if (copy == NULL)
        return NULL;
    *copy = *item;
    copy->next = NULL;
    *(list->last != NULL ? &list->last->next : &list->value.first) = copy;
    list->value.count++;
    return list->last = copy;
}

const struct json_value *effort_member(struct effort *effort, const struct json_value *object,
                                       struct span name)
{
    if (object == NULL || object->type != JSON_IS_OBJECT || !effort_spend(effort, object->count))
        return NULL;
    return json_member(object, name);
}

static const struct item_table *table_of(struct effort *effort, const struct json_value *array)
{
    struct item_table *table = effort->tables;
    size_t count = 0;

    for (int age = 0; table != NULL && age < TABLES && effort_spend(effort, 1);
         age++, table = table->next) {
        if (table->items[0] == array->first)
            return table;
    }
    table = effort_alloc(effort, sizeof(*table) + array->count * sizeof(struct json_value *));
    if (table == NULL)
        return NULL;
    JSON_EACH (item, array)
        table->items[count++] = item;
    table->next = effort->tables;
    return effort->tables = table;
}

const struct json_value *effort_item(struct effort *effort, const struct json_value *array,
                                     size_t index)
{
    if (array == NULL || array->type != JSON_IS_ARRAY || index >= array->count)
        return NULL;
    if (index < NEAR_ITEMS)
        return effort_scan(effort, index * sizeof(void *)) ? json_item(array, index) : NULL;

    const struct item_table *table = table_of(effort, array);
    return table != NULL ? table->items[index] : NULL;
}

const struct json_value *effort_parse_json(struct effort *effort, struct span text)
{
    struct json_failure failure;

    if (text.size == 0 || !effort_spend(effort, 1 + text.size / 4))
        return NULL;

    const struct json_value *value = json_parse(effort->arena, text, JSON_LENIENT, &failure);
    if (value == NULL && failure.cause == NULL)
        effort_lack_memory(effort);
    return value;
}

struct span effort_write_json(struct effort *effort, const struct json_value *value,
                              void (*write)(struct buffer *out, const struct json_value *value))
{
    if (!effort_spend(effort, 1))
        return SPAN("");

    struct buffer out = {.budget = effort->arena->budget};
    write(&out, value);
    effort_spend(effort, out.size / 4);
    return effort_keep(effort, &out);
}

struct span effort_json_text(struct effort *effort, const struct json_value *value)
{
    return json_is_container(value) ? effort_write_json(effort, value, json_write_indented)
                                    : value->text;
}
