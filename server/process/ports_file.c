/* --ports-file: a list for each kind, as in {"http": ["127.0.0.1:8080"], "https": [], ...}. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "server/process/listeners.h"

static void print_address(FILE *file, const struct address *address)
{
    char text[ADDRESS_TEXT_SIZE];

    (void)fputc('"', file);
    for (const char *at = address_format(address, text); *at != '\0'; at++) {
        if (*at == '"' || *at == '\\' || (unsigned char)*at < ' ')
            (void)fprintf(file, "\\u%04x", (unsigned)*at);
        else
            (void)fputc(*at, file);
    }
    (void)fputc('"', file);
}

static void print_kind(FILE *file, const struct listeners *listeners, enum listener_kind kind)
{
    const char *separator = "";

    (void)fprintf(file, "\"%s\": [", listener_kind_name(kind));
    for (size_t i = 0; i < listeners->count; i++) {
        if (listeners->items[i].kind != kind)
            continue;
        (void)fputs(separator, file);
        print_address(file, &listeners->items[i].bound);
        separator = ", ";
    }
    (void)fputc(']', file);
}

static int write_to(const char *path, const char *mode, const struct listeners *listeners)
{
    FILE *file = fopen(path, mode);
    if (file == NULL)
        return -1;

    for (enum listener_kind kind = 0; kind < LISTENER_KINDS; kind++) {
        (void)fputs(kind == 0 ? "{" : ", ", file);
        print_kind(file, listeners, kind);
    }
    (void)fputs("}\n", file);

    bool failed = ferror(file);
    return fclose(file) != 0 || failed ? -1 : 0;
}

static int replace(const char *path, const struct listeners *listeners)
{
    char draft[PATH_MAX + sizeof(".2147483647")];

    (void)snprintf(draft, sizeof(draft), "%s.%d", path, (int)getpid());
    if (write_to(draft, "wxe", listeners) == 0 && rename(draft, path) == 0)
        return 0;

    int cause = errno;
    if (cause != EEXIST)
        (void)unlink(draft);
    errno = cause;
    return -1;
}

int ports_file_write(const char *path, struct listeners *listeners, struct error *error)
{
    struct stat status;
    bool special = lstat(path, &status) == 0 && !S_ISREG(status.st_mode);

    if ((special ? write_to(path, "we", listeners) : replace(path, listeners)) != 0)
        return error_set(error, "cannot write --ports-file %s: %m", path);
    if (!special && lstat(path, &listeners->ports_file_status) == 0)
        listeners->ports_file = path;
    return 0;
}

void ports_file_remove(const struct listeners *listeners)
{
    const struct stat *written = &listeners->ports_file_status;
    struct stat status;

    if (listeners->ports_file != NULL && lstat(listeners->ports_file, &status) == 0 &&
        status.st_ino == written->st_ino && status.st_mtim.tv_sec == written->st_mtim.tv_sec &&
        status.st_mtim.tv_nsec == written->st_mtim.tv_nsec)
        (void)unlink(listeners->ports_file);
}
