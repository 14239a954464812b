/* One worker's stubs: those of the folder, and the edits that calls have made to them. Only the
 * loop's thread calls these.
 *
 * An edit's key is a stub's id, and its text is the mapping; with no text, it hides the folder's
 * stub of that id. Under STUBS_FOLDER_KEY, the text is a copy of the folder to use in place of the
 * configured one. */
#ifndef SERVER_STUBS_STUBS_H
#define SERVER_STUBS_STUBS_H

#include "server/config/edits.h"
#include "server/stubs/set.h"

#define STUBS_FOLDER_KEY SPAN("")

struct stubs;

/* Loads a copy of the folder, and has the router serve it. `warn` may be NULL. The router must
 * outlive the stubs. NULL on failure. */
struct stubs *stubs_open(struct router *router, struct span copy, void (*warn)(const char *text),
                         struct error *error);

/* Takes NULL too. */
void stubs_close(struct stubs *stubs);

/* Puts a sum of edits into effect, and reads only the mappings that are new in it. On failure
 * nothing has changed. */
int stubs_adopt(struct stubs *stubs, const struct edits *sum, struct error *error);

/* ---- For those who make edits. What these give lasts until the next stubs_adopt. ---- */

const struct index *stubs_in_force(const struct stubs *stubs);

/* NULL if none in force has that id. */
const struct stub *stubs_find(const struct stubs *stubs, struct span id);

/* The edit that takes a stub out of force. */
struct edit stubs_removal(const struct stubs *stubs, const struct stub *stub);

/* Whether to load that copy of the folder would give just the configured stubs. */
bool stubs_are_configured(const struct stubs *stubs, struct span copy);

/* A reader on the terms by which the stubs are read. The caller closes its `files`, unless -1. */
struct reader stubs_reader(const struct stubs *stubs, struct error *error);

#endif
