/* --user: looked up once in the master, so that a worker needs no name service to start. */
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "server/config/units.h"
#include "server/process/generation.h"

static const struct passwd *find_user(const char *name)
{
    const struct passwd *user = getpwnam(name);
    uint64_t number;

    if (user == NULL && units_parse_count(span_of(name), &number) && number == (uid_t)number)
        user = getpwuid((uid_t)number);
    return user;
}

int account_find(struct account *account, const char *name, struct error *error)
{
    *account = (struct account){.name = name};
    if (name == NULL)
        return 0;

    const struct passwd *user = find_user(name);
    if (user == NULL)
        return error_set(error, "--user '%s': there is no such user", name);
    account->uid = user->pw_uid;
    account->gid = user->pw_gid;

    /* Each call that finds too little room says how much it needs. */
    account->group_count = 1;
    do {
        free(account->groups);
        account->groups = calloc((size_t)account->group_count, sizeof(gid_t));
        if (account->groups == NULL)
            return error_set(error, "out of memory");
    } while (getgrouplist(user->pw_name, user->pw_gid, account->groups, &account->group_count) < 0);
    return 0;
}

int account_enter(const struct account *account, struct error *error)
{
    /* Only root may set groups, so a user who names themselves is left as they are. */
    if (account->name == NULL || (account->uid == getuid() && account->uid == geteuid()))
        return 0;
    if (setgroups((size_t)account->group_count, account->groups) != 0 ||
        setresgid(account->gid, account->gid, account->gid) != 0 ||
        setresuid(account->uid, account->uid, account->uid) != 0)
        return error_set(error, "cannot become --user %s: %m", account->name);
    return 0;
}

void account_free(struct account *account)
{
    free(account->groups);
    account->groups = NULL;
}
