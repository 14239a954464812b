/* What a file's name says of its content. */
#ifndef PROTO_MEDIA_TYPE_H
#define PROTO_MEDIA_TYPE_H

#include "proto/span.h"

/* A Content-Type, by the extension in any letter case; application/octet-stream if that is not
 * known. */
const char *media_type_of_file(struct span name);

#endif
