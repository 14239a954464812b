/* Values of Content-Type, and the one that a file's name suggests. */
#ifndef PROTO_MEDIA_TYPE_H
#define PROTO_MEDIA_TYPE_H

#include "proto/span.h"

#define MEDIA_TYPE_BINARY "application/octet-stream"
#define MEDIA_TYPE_FORM_PARTS "multipart/form-data"
#define MEDIA_TYPE_FORM_URL "application/x-www-form-urlencoded"
#define MEDIA_TYPE_HTML "text/html; charset=utf-8"
#define MEDIA_TYPE_JSON "application/json"
#define MEDIA_TYPE_TEXT "text/plain; charset=utf-8"

/* By the extension, in any letter case; MEDIA_TYPE_BINARY if that is not known. */
const char *media_type_of_file(struct span name);

#endif
