/* How the connections of a listener are treated. */
#ifndef SERVER_NET_LISTENER_CLASS_H
#define SERVER_NET_LISTENER_CLASS_H

#include <stdbool.h>

struct listener_class {
    bool has_reserve; /* may open CONFIG_ADMIN_CONNECTIONS beyond --max-connections */
    bool uses_pool;   /* is paused while the pool is full, and shared among workers by their load */
    bool is_counted;  /* appears in the counters and the access log */
    bool is_budgeted; /* its buffers count towards --max-buffered */
    bool is_proxied;  /* starts with a PROXY header, under --proxy-protocol */
};

/* For the clients that the server exists for. */
#define LISTENER_CLASS_SERVICE \
    ((struct listener_class){  \
        .uses_pool = true, .is_counted = true, .is_budgeted = true, .is_proxied = true})

/* For operators, who must get through when nobody else does. */
#define LISTENER_CLASS_ADMIN ((struct listener_class){.has_reserve = true})

#endif
