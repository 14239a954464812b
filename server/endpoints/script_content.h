/* The parameters that give a scripted reply its headers and its body. */
#ifndef SERVER_ENDPOINTS_SCRIPT_CONTENT_H
#define SERVER_ENDPOINTS_SCRIPT_CONTENT_H

#include "server/endpoints/script.h"

/* Reads header=, body=, size= and file=. False once it has refused one. */
bool script_content_read(tpoold_request_t *request, struct script *script);

#endif
