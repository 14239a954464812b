#include "server/endpoints/choices.h"

bool choices_parse_weight(struct span text, double *weight)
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

size_t choices_count(struct span text)
{
    size_t count = 1;

    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == ',';
    return count;
}

enum choices_flaw choices_parse(struct span text, choices_reader *read, struct choices *choices)
{
    bool has_weight = false;
    double total = 0;

    choices->count = 0;
    do {
        struct choice *choice = &choices->items[choices->count++];
        struct span rest = span_cut(&text, ',');
        struct span value = span_trim(span_cut(&rest, ':'));
        double weight = 1;

        has_weight = rest.data != NULL;
        if (!read(value, &choice->value) ||
            (has_weight && !choices_parse_weight(span_trim(rest), &weight)))
            return CHOICES_MALFORMED;
        choice->bound = total += weight;
    } while (text.data != NULL);

    if (total == 0)
        return CHOICES_WEIGHTLESS;
    for (size_t i = 0; i < choices->count; i++)
        choices->items[i].bound /= total;
    return choices->count == 1 && has_weight ? CHOICES_LONE_WEIGHT : CHOICES_VALID;
}

size_t choices_find(const struct choices *choices, double at)
{
    size_t low = 0;
    size_t high = choices->count - 1;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (choices->items[middle].bound > at)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}
