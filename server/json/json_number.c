/* A tree's numbers stay text, so that none loses a digit. */
#include <stdio.h>
#include <stdlib.h>

#include "proto/ascii.h"
#include "server/base/macros.h"
#include "server/json/json_tree.h"

#define MAX_EXPONENT (INT64_C(1) << 48) /* a larger one counts as this */
#define FIXED_DIGITS 18
#define DOUBLE_DIGITS 40

/* Its digits are those of `whole` and then `fraction`. */
struct decimal {
    bool negative;
    struct span whole, fraction;
    int64_t exponent;
    size_t zeros; /* that its digits start with */
};

static struct span take_digits(struct span *rest)
{
    struct span digits = {rest->data, 0};

    while (digits.size < rest->size && ascii_is_digit(rest->data[digits.size]))
        digits.size++;
    *rest = span_after(*rest, digits.size);
    return digits;
}

static size_t digit_count(const struct decimal *number)
{
    return number->whole.size + number->fraction.size;
}

static char digit_at(const struct decimal *number, size_t index)
{
    if (index < number->whole.size)
        return number->whole.data[index];
    return index < digit_count(number) ? number->fraction.data[index - number->whole.size] : '0';
}

static bool read_decimal(struct span rest, struct decimal *number)
{
    *number = (struct decimal){.negative = span_take_prefix(&rest, SPAN("-"))};
    number->whole = take_digits(&rest);
    if (span_take_prefix(&rest, SPAN(".")) && (number->fraction = take_digits(&rest)).size == 0)
        return false;
    if (span_take_prefix(&rest, SPAN("e")) || span_take_prefix(&rest, SPAN("E"))) {
        bool down = !span_take_prefix(&rest, SPAN("+")) && span_take_prefix(&rest, SPAN("-"));
        struct span digits = take_digits(&rest);

        if (digits.size == 0)
            return false;
        for (size_t i = 0; i < digits.size; i++)
            number->exponent = MIN(number->exponent * 10 + (digits.data[i] - '0'), MAX_EXPONENT);
        number->exponent *= down ? -1 : 1;
    }
    while (number->zeros < digit_count(number) && digit_at(number, number->zeros) == '0')
        number->zeros++;
    return number->whole.size > 0 && rest.size == 0;
}

static int sign_of(const struct decimal *number)
{
    return number->zeros == digit_count(number) ? 0 : number->negative ? -1 : 1;
}

/* How many places its first significant digit is left of the point. */
static int64_t magnitude_of(const struct decimal *number)
{
    return (int64_t)number->whole.size - (int64_t)number->zeros + number->exponent;
}

bool json_is_number(struct span text)
{
    struct decimal number;
    return read_decimal(text, &number);
}

int json_compare_numbers(struct span a, struct span b)
{
    struct decimal x, y;

    read_decimal(a, &x);
    read_decimal(b, &y);

    int sign = sign_of(&x);
    if (sign != sign_of(&y) || sign == 0)
        return sign - sign_of(&y);
    if (magnitude_of(&x) != magnitude_of(&y))
        return magnitude_of(&x) > magnitude_of(&y) ? sign : -sign;
    for (size_t i = 0; i < MAX(digit_count(&x), digit_count(&y)); i++) {
        int order = digit_at(&x, x.zeros + i) - digit_at(&y, y.zeros + i);
        if (order != 0)
            return order * sign;
    }
    return 0;
}

uint64_t json_hash_number(struct span text)
{
    uint64_t digits = 0, significant = 0;

    for (size_t i = 0; i < text.size && ascii_lower(text.data[i]) != 'e'; i++) {
        if (ascii_is_digit(text.data[i]))
            digits = digits * 10 + (uint64_t)(text.data[i] - '0');
        if (text.data[i] > '0')
            significant = digits;
    }
    return significant;
}

bool json_to_fixed(struct span text, int64_t *units, int *scale)
{
    struct decimal number;
    if (!read_decimal(text, &number))
        return false;

    int64_t places = MAX((int64_t)number.fraction.size - number.exponent, 0);
    int64_t digits = magnitude_of(&number) + places;
    if (places > FIXED_DIGITS || digits > FIXED_DIGITS)
        return false;
    *scale = (int)places;
    *units = 0;
    for (int64_t i = 0; i < digits; i++)
        *units = *units * 10 + (digit_at(&number, number.zeros + (size_t)i) - '0');
    *units *= number.negative ? -1 : 1;
    return true;
}

bool json_to_integer(const struct json_value *value, int64_t *integer)
{
    if (value == NULL || value->type != JSON_IS_NUMBER)
        return false;

    struct span digits = value->text;
    bool negative = span_take_prefix(&digits, SPAN("-"));
    uint64_t size;
    if (!span_to_number(digits, &size))
        return false;
    *integer = negative ? -(int64_t)size : (int64_t)size;
    return true;
}

bool json_to_double(const struct json_value *value, double *number)
{
    struct decimal decimal;
    char text[DOUBLE_DIGITS + 32];

    if (value == NULL || value->type != JSON_IS_NUMBER || !read_decimal(value->text, &decimal))
        return false;

    /* Without a point, which strtod would want in the locale's spelling. */
    text[0] = decimal.negative ? '-' : '+';
    for (size_t i = 0; i < DOUBLE_DIGITS; i++)
        text[1 + i] = digit_at(&decimal, decimal.zeros + i);
    snprintf(text + 1 + DOUBLE_DIGITS, sizeof(text) - 1 - DOUBLE_DIGITS, "e%lld",
             (long long)(magnitude_of(&decimal) - DOUBLE_DIGITS));
    *number = strtod(text, NULL);
    return true;
}
