#include "server/module/module_files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "server/config/config.h"

#define COPY_BYTES ((size_t)1 << 30)
#define MEMFD_NAME_BYTES 249

struct module_files {
    size_t count;
    int descriptors[];
};

/* The end of the file's name labels the copy in /proc/PID/maps and in crash reports. */
static int copy_to_memory(int source, const char *file, struct error *error)
{
    size_t size = strlen(file);
    int copy = memfd_create(file + size - MIN(size, MEMFD_NAME_BYTES), MFD_CLOEXEC);
    if (copy < 0)
        return error_set(error, "--handler %s: memfd_create: %m", file);

    ssize_t copied;
    do {
        copied = sendfile(copy, source, NULL, COPY_BYTES);
    } while (copied > 0);
    if (copied == 0)
        return copy;

    error_set(error, "--handler %s: cannot read it: %m", file);
    close(copy);
    return -1;
}

static int read_file(const char *file, struct error *error)
{
    /* Without O_NONBLOCK, a FIFO would hold up the master. */
    int source = open(file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (source < 0)
        return error_set(error, "--handler %s: cannot open it: %m", file);

    struct stat status;
    int copy = fstat(source, &status) == 0 && S_ISREG(status.st_mode)
                   ? copy_to_memory(source, file, error)
                   : error_set(error, "--handler %s: it is not a regular file", file);
    close(source);
    return copy;
}

struct module_files *module_files_read(const struct config *config, struct error *error)
{
    const struct string_list *names = &config->handlers;
    struct module_files *files = calloc(1, sizeof(*files) + names->count * sizeof(int));
    if (files == NULL) {
        error_set(error, "cannot read the handler modules: %m");
        return NULL;
    }

    for (; files->count < names->count; files->count++) {
        const char *name = names->items[files->count];
        bool is_builtin = strcmp(name, CONFIG_BUILTIN) == 0;
        int descriptor = is_builtin ? -1 : read_file(name, error);
        if (!is_builtin && descriptor < 0) {
            module_files_free(files);
            return NULL;
        }
        files->descriptors[files->count] = descriptor;
    }
    return files;
}

void module_files_free(struct module_files *files)
{
    for (size_t i = 0; files != NULL && i < files->count; i++) {
        if (files->descriptors[i] >= 0)
            close(files->descriptors[i]);
    }
    free(files);
}

int module_files_descriptor(const struct module_files *files, size_t index)
{
    return files->descriptors[index];
}
