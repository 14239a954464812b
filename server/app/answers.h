/* The handlers for requests that no route takes. */
#ifndef SERVER_APP_ANSWERS_H
#define SERVER_APP_ANSWERS_H

#include "server/route/router.h"

extern const struct router_answers answers;

#endif
