/* What the files of a connection share. They call one another only downwards:
 *
 *   connection.c  its start, its events and its turns
 *   opening.c     the stages before its protocol has it
 *   ending.c      the stages after, and giving up its socket and its memory
 *   io.c          its reads and writes
 *   deadline.c    how long it may wait
 */
#ifndef SERVER_NET_PRIVATE_H
#define SERVER_NET_PRIVATE_H

#include "server/net/connections.h"

/* opening.c */

void opening_advance(struct connection *connection);

/* ending.c */

void ending_advance(struct connection *connection);
void ending_expire(struct connection *connection);

/* Closes the socket, whatever it holds. It does nothing to a connection that is closed. */
void ending_close_now(struct connection *connection, enum close_reason reason);

/* Closes at --drain-timeout. False if it was quiet or ending, and its client had all of its output.
 */
bool ending_cut(struct connection *connection);

/* Frees what was closed in this pass. */
void ending_free_closed(struct connections *all);

/* io.c */

/* Whether this turn has a read or a write left. If not, another turn follows. */
bool io_spend_call(struct connection *connection);

/* Asks the kernel whether the client has gone. */
void io_ask(struct connection *connection);

/* Watches for room from now on. Without the memory for that, the client counts as gone. */
void io_watch_writes(struct connection *connection);

/* Most sockets never fill, so writes are watched only from the first time that one does. */
static inline void io_watch_if_blocked(struct connection *connection)
{
    if (connection->socket.blocked)
        io_watch_writes(connection);
}

/* deadline.c */

static inline bool deadline_is_quiet(enum deadline deadline)
{
    return deadline == DEADLINE_FRESH || deadline == DEADLINE_IDLE || deadline == DEADLINE_ECHO;
}

void deadlines_init(struct connections *all);

/* Gives each quiet connection its last moment. */
void deadlines_begin_drain(struct connections *all);

/* For one that is not the connection's present deadline. */
void deadline_change(struct connection *connection, enum deadline deadline);

/* By the clock, whether or not its alarm has rung. */
bool deadline_has_passed(const struct connection *connection);

/* For a DEADLINE_IO that has passed: starts it anew if the client is reading at the least pace. */
bool deadline_extend_for_reader(struct connection *connection);

static inline void connections_report_no_memory(struct connections *all)
{
    report_limited(&all->memory_limit, TPOOL_LOG_ERROR, "closing a connection: out of memory");
}

/* The number that counts this class of connection, and the account that pays for one. */
static inline size_t *connections_count(struct connections *all, struct listener_class class)
{
    return class.has_reserve ? &all->admin_count : &all->count;
}

static inline struct budget *connections_account(struct connections *all,
                                                 struct listener_class class)
{
    return class.is_budgeted ? &all->account : NULL;
}

/* Its first request has come, or has not come soon. */
static inline void connection_end_newcomer(struct connection *connection)
{
    if (connection->is_newcomer)
        stats_add(&connection->all->service->gauges->newcomers, (uint64_t)-1);
    connection->is_newcomer = false;
}

/* It has closed, or is to move to another worker. */
static inline void connection_end_lasting(struct connection *connection)
{
    stats_add(&connection->all->service->gauges->lasting, -(uint64_t)connection->is_lasting);
    connection->is_lasting = false;
}

#endif
