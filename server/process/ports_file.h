/* --ports-file: a list for each kind, as in {"http": ["127.0.0.1:8080"], "https": [], ...}. */
#ifndef SERVER_PROCESS_PORTS_FILE_H
#define SERVER_PROCESS_PORTS_FILE_H

#include "server/process/listeners.h"

/* A reader sees the whole of the old file or the new one. A device, a pipe or a symbolic link is
 * written through instead, and stays what it is. */
int ports_file_write(const char *path, const struct listeners *listeners, struct error *error);

#endif
