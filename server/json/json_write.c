/* A tree as text. YAJL's writer has neither Jackson's layout nor a way to mend UTF-8. */
#include "proto/utf8.h"
#include "server/json/json_string.h"
#include "server/json/json_tree.h"

#define COMPACT (-1) /* in place of a depth of indentation */

void json_write_string(struct buffer *out, struct span text)
{
    buffer_append_text(out, "\"");
    while (text.size > 0) {
        size_t valid = utf8_valid_size(text);

        json_string_escape(out, (struct span){text.data, valid});
        if (valid == text.size)
            break;
        buffer_append_text(out, UTF8_REPLACEMENT);
        text = span_after(text, valid + 1);
    }
    buffer_append_text(out, "\"");
}

static void write_gap(struct buffer *out, bool new_line, int indent)
{
    if (indent == COMPACT)
        return;
    buffer_append_text(out, new_line ? "\n" : " ");
    for (int i = 0; new_line && i < indent; i++)
        buffer_append_text(out, "  ");
}

static void write_value(struct buffer *out, const struct json_value *value, int indent)
{
    if (value->type == JSON_IS_STRING) {
        json_write_string(out, value->text);
        return;
    }
    if (!json_is_container(value)) {
        buffer_append(out, value->text.data, value->text.size);
        return;
    }

    bool is_object = value->type == JSON_IS_OBJECT;
    int inner = indent + (is_object && indent != COMPACT);

    buffer_append_text(out, is_object ? "{" : "[");
    for (const struct json_value *child = value->first; child != NULL && !out->failed;
         child = child->next) {
        if (child != value->first)
            buffer_append_text(out, ",");
        write_gap(out, is_object, inner);
        if (is_object) {
            json_write_string(out, child->name);
            buffer_append_text(out, indent == COMPACT ? ":" : " : ");
        }
        write_value(out, child, inner);
    }
    write_gap(out, is_object && value->first != NULL, indent);
    buffer_append_text(out, is_object ? "}" : "]");
}

void json_write(struct buffer *out, const struct json_value *value)
{
    write_value(out, value, COMPACT);
}

void json_write_indented(struct buffer *out, const struct json_value *value)
{
    write_value(out, value, 0);
}
