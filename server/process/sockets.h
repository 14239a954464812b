/* Listening sockets: non-blocking, and closed on exec. */
#ifndef SERVER_PROCESS_SOCKETS_H
#define SERVER_PROCESS_SOCKETS_H

#include "server/config/address.h"

/* Binds and, but for UDP, listens; or returns -1 with errno. A stale Unix socket is replaced; a
 * live one gives EADDRINUSE, and any other file EEXIST. With `share_port` it may overlap a socket
 * that has been passed to sockets_share_port. */
int sockets_listen(const struct address *address, bool share_port);

/* Has a UDP socket say to which address each datagram was sent. -1 with errno on failure. */
int sockets_report_destinations(int fd, const struct address *address);

void sockets_share_port(int fd, bool share);

/* Removes a Unix socket that nothing listens on. -1 with errno, as above, if it is not that. */
int sockets_remove_stale(const struct address *address);

#endif
