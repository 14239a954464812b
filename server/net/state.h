/* What a process's connections share. Its files call one another only downwards:
 *
 *   connections.c  all of them: their limit, and the start and end of a drain
 *   connection.c   one's events, timer and turns
 *   resets.c       whether its peer has reset it
 *   opening.c      the stages before its protocol has it
 *   ending.c       the stages after
 *   io.c           its reads and writes
 *   close.c        giving up its socket and its memory
 *   deadline.c     how long it may wait
 */
#ifndef SERVER_NET_STATE_H
#define SERVER_NET_STATE_H

#include "server/net/connections.h"

/* connection.c */

/* Starts the events of a connection that is otherwise complete, and gives it its first turn. */
void connection_start(struct connection *connection, struct transport_source *source);

/* resets.c */

void resets_init(struct connections *all);

/* After an event's turn: closes the connection if it has been reset, now or soon. */
void resets_check(struct connection *connection);
void resets_end_pass(struct connections *all);

/* It has written, or is closed. */
static inline void resets_forget(struct connection *connection)
{
    if (connection->is_unasked)
        LIST_REMOVE(connection, unasked_link);
    connection->is_unasked = false;
}

/* opening.c */

void opening_advance(struct connection *connection);

/* ending.c */

void ending_advance(struct connection *connection);
void ending_expire(struct connection *connection);

/* Closes at --drain-timeout. False if it was ending, and its peer had all of its output. */
bool ending_cut(struct connection *connection);

/* io.c */

/* Whether this turn has a read or a write left. If not, another turn follows. */
bool io_spend_call(struct connection *connection);

/* Watches for room from now on. False, and the connection is closed, for lack of memory. */
bool io_watch_writes(struct connection *connection);

/* Acts on the result of a call to the transport, and returns it or IO_FAILED. */
ssize_t io_settle(struct connection *connection, ssize_t result);

/* close.c */

/* Moves a connection to a stage after STAGE_OPEN, and tells its protocol if it had it. */
void close_enter_stage(struct connection *connection, enum stage next, enum close_reason reason);

/* Closes the socket, whatever it holds. It does nothing to a connection that is closed. */
void close_now(struct connection *connection, enum close_reason reason);

void close_report_no_memory(struct connections *all);

/* Frees what was closed in this pass. */
void close_end_pass(struct connections *all);

/* deadline.c */

void deadlines_init(struct connections *all);

/* Gives each quiet connection its last moment. */
void deadlines_begin_drain(struct connections *all);

/* By the clock, whether or not its alarm has rung. */
bool deadline_has_passed(const struct connection *connection);

/* For a DEADLINE_IO that has passed: starts it anew if the peer may still be reading. */
bool deadline_extend_for_reader(struct connection *connection);

/* The number, in `all`, that counts this connection. */
static inline size_t *connection_count(const struct connection *connection)
{
    struct connections *all = connection->all;
    return connection->protocol->class.has_reserve ? &all->admin_count : &all->count;
}

/* Its first request has come, or never will. */
static inline void connection_end_newcomer(struct connection *connection)
{
    if (connection->is_newcomer)
        balance_remove_newcomer(&connection->all->balance, connection->cohort);
    connection->is_newcomer = false;
}

#endif
