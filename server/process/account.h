/* --user: looked up once in the master, so that a worker needs no name service to start. */
#ifndef SERVER_PROCESS_ACCOUNT_H
#define SERVER_PROCESS_ACCOUNT_H

#include <sys/types.h>

#include "server/base/error.h"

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

#endif
