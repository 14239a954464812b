/* Regular expressions as Java writes them, on PCRE2. Text is UTF-8, and a dot takes a newline. A
 * regex lives in its arena, and needs no freeing. Any number of threads may use it at once. */
#ifndef SERVER_STUBS_EXPR_REGEX_H
#define SERVER_STUBS_EXPR_REGEX_H

#include "server/base/error.h"
#include "server/stubs/expr/effort.h"

#define REGEX_MAX_GROUPS 16 /* that regex_find reports, with the match itself */

struct regex;

/* One that matches only a whole text. It keeps no pointer to `pattern`. NULL, with the error set,
 * on failure. */
const struct regex *regex_compile(struct arena *arena, struct span pattern, struct error *error);

/* Whether it matches the whole of `text`. */
bool regex_matches(const struct regex *regex, struct span text, struct effort *effort);

/* Bytes that every text that it matches starts with; perhaps none. */
struct span regex_literal_start(const struct regex *regex);

/* One that may match any part of a text, for regex_find. Here a dot takes no newline. */
const struct regex *regex_compile_search(struct arena *arena, struct span pattern,
                                         struct error *error);

/* Finds the first match in `text`. groups[0] is the match, and a group that took no part is empty.
 * Returns how many it has set, or 0 if there is no match. */
size_t regex_find(const struct regex *regex, struct span text, struct span groups[REGEX_MAX_GROUPS],
                  struct effort *effort);

/* `text` with each match of a searching regex replaced, in the syntax of pcre2_substitute. What
 * replaces a match may be at most twice its size. */
struct span regex_replace(const struct regex *regex, struct span text, const char *replacement,
                          struct effort *effort);

/* A searching regex whose one match is all of a text. */
const struct regex *regex_compile_all(struct arena *arena, struct error *error);

/* The same for texts that differ only in the case of their letters. `all` is the regex above. */
struct span regex_fold_case(const struct regex *all, struct span text, struct effort *effort);

#endif
