/* One configuration, with all that is opened for it before its workers are forked. A reload makes
 * a new generation beside the one that serves, so a failure changes nothing. */
#ifndef SERVER_PROCESS_GENERATION_H
#define SERVER_PROCESS_GENERATION_H

#include <sys/types.h>

#include "server/base/buffer.h"
#include "server/base/error.h"
#include "server/process/listeners.h"
#include "server/process/logs.h"

/* ---- account.c: --user ---- */

struct account {
    const char *name; /* NULL: stay as we are */
    uid_t uid;
    gid_t gid;
    gid_t *groups;
    int group_count;
};

/* `name` is a user's name or number, or NULL, and must outlive the account. */
int account_find(struct account *account, const char *name, struct error *error);

/* Takes on the user and its groups, for good. */
int account_enter(const struct account *account, struct error *error);

void account_free(struct account *account);

/* ---- generation.c ---- */

struct generation {
    struct config *config;
    struct account account;
    struct logs logs;
    struct module_files *modules; /* NULL under --no-master */
    struct buffer stubs;          /* a copy of their folder */
    struct sequences *sequences;
    struct topics *topics; /* the same in every generation */
    struct listeners listeners;
    struct record *record;   /* NULL without --record */
    struct tls_context *tls; /* NULL without an HTTPS listener */
};

/* Takes `config`, even on failure (NULL). It shares what it can with `previous`, which at the
 * start has no config, and holds only the sockets from systemd. */
struct generation *generation_open(struct config *config, const struct generation *previous,
                                   struct error *error);

/* For --check: tries the user, the certificates, the modules and the stubs. It binds no socket,
 * writes no file and runs no hook, so it is safe beside a running server. */
int generation_check(const struct config *config, void (*warn)(const char *text),
                     struct error *error);

/* Once its workers are ready: logs what is new since `previous`, and writes the files that tell
 * clients where and whom to connect to. */
int generation_publish(struct generation *generation, const struct generation *previous,
                       struct error *error);

/* Removes the socket files that `kept` does not share, and frees it. */
void generation_discard(struct generation *generation, const struct generation *kept);

/* Touches no file, so a worker may call it. Takes NULL too. */
void generation_free(struct generation *generation);

#endif
