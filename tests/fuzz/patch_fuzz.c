/* The input is the body of PATCH /control. It is refused with a reason, or gives a change that
 * reaches another process unaltered. The master reads such bytes too, so they are tried as those.
 */
#include "server/admin/pages.h"
#include "server/config/value.h"
#include "tests/fuzz/fuzz.h"

static void check_crossing(const struct change *change)
{
    struct buffer bytes = {0};
    struct change again = {0};
    struct error error;

    change_encode(change, &bytes);
    assert(change_decode(&again, buffer_span(&bytes), &error) == 0);
    for (const struct option_spec *option = NULL; (option = change_next(option)) != NULL;) {
        assert(change_mark(&again, option).kind == change_mark(change, option).kind);
        assert(value_equal(&again.values, &change->values, option));
    }
    change_clear(&again);
    buffer_free(&bytes);
}

void fuzz_one(struct span input)
{
    struct change change = {0};
    char field[CHANGE_NAME_SIZE];
    struct error error = {""};

    if (patch_parse(&change, input, field, &error) == 0)
        check_crossing(&change);
    else
        assert(error.text[0] != '\0');
    change_clear(&change);

    (void)change_decode(&change, input, &error);
    change_clear(&change);
}
