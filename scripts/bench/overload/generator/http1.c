/* The load generator's HTTP/1 clients. With keep-alive, each takes the connection that was used
 * last, or a new one if none is idle. A client reads while it uploads, and stops at a refusal. */
#include "arrivals.h"

#include <err.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#define HEAD_BYTES 1024

struct session {
    struct connection connection;
    struct client *client; /* NULL while it is idle */
    LIST_ENTRY(session) link;

    char request[HEAD_BYTES];
    size_t request_size;
    size_t request_sent;

    char reply[HEAD_BYTES];
    size_t reply_size;
    size_t body_size; /* known once the client has a status */
    bool is_last;
};

static LIST_HEAD(, session) idle = LIST_HEAD_INITIALIZER(idle);

/* After a failure there may still be a reply to read, so it is for a read to find the end. */
static void send_more(struct session *session)
{
    static const char zeros[BLOCK_BYTES];
    struct client *client = session->client;

    while (session->request_sent < session->request_size) {
        ssize_t size =
            connection_write(&session->connection, session->request + session->request_sent,
                             session->request_size - session->request_sent);
        if (size <= 0)
            return;
        session->request_sent += (size_t)size;
    }
    while (client->sent < client->upload_bytes) {
        size_t wanted = MIN(sizeof(zeros), client->upload_bytes - client->sent);
        ssize_t size = connection_write(&session->connection, zeros, wanted);
        if (size <= 0)
            return;
        client->sent += (size_t)size;
    }
}

static void start(struct run *run, struct client *client)
{
    struct session *session = LIST_FIRST(&idle);
    if (session != NULL)
        LIST_REMOVE(session, link);
    else
        session = connection_open(run, sizeof(*session));

    int size = snprintf(session->request, sizeof(session->request),
                        "%s %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %zu\r\n%s\r\n",
                        client->upload_bytes > 0 ? "POST" : "GET", client->path,
                        client->upload_bytes, run->keeps_alive ? "" : "Connection: close\r\n");
    if (size >= HEAD_BYTES)
        errx(2, "%s: the path is too long", client->path);
    session->request_size = (size_t)size;
    session->request_sent = session->reply_size = 0;
    session->client = client;
    client->connection = &session->connection;
    send_more(session);
}

/* Returns how many of the bytes belong to the head. */
static size_t take_head(struct session *session, const char *data, size_t size)
{
    static const char length_field[] = "\r\nContent-Length:";
    size_t before = session->reply_size;
    size_t kept = MIN(size, sizeof(session->reply) - 1 - before);

    memcpy(session->reply + before, data, kept);
    session->reply_size += kept;
    session->reply[session->reply_size] = '\0';
    char *end = strstr(session->reply, "\r\n\r\n");
    if (end == NULL && kept < size)
        errx(1, "a reply's head is too long: %s", session->reply);
    if (end == NULL)
        return size;

    *end = '\0';
    const char *length = strcasestr(session->reply, length_field);
    if (length == NULL)
        errx(1, "a reply has no length: %s", session->reply);
    session->body_size = strtoul(length + strlen(length_field), NULL, 10);
    session->is_last = strcasestr(session->reply, "\r\nConnection: close") != NULL;
    session->client->status = (int)strtol(session->reply + strlen("HTTP/1.1 "), NULL, 10);
    return (size_t)(end - session->reply) + strlen("\r\n\r\n") - before;
}

/* Returns the client's outcome so far. */
static int receive_more(struct session *session)
{
    static char block[BLOCK_BYTES];
    struct client *client = session->client;
    ssize_t size;

    while ((size = connection_read(&session->connection, block, sizeof(block))) > 0) {
        size_t head_size = client->status == 0 ? take_head(session, block, (size_t)size) : 0;
        client->received += (size_t)size - head_size;
        if (client->status != 0 && client->received >= session->body_size)
            return client->status;
    }
    return size == 0 ? PENDING : BROKEN;
}

static void advance(struct run *run, struct connection *connection)
{
    struct session *session = (struct session *)connection;
    struct client *client = session->client;

    if (client == NULL) {
        if (connection_read(connection, &(char){0}, 1) != 0) {
            LIST_REMOVE(session, link);
            connection_close(connection);
        }
        return;
    }

    send_more(session);
    int outcome = receive_more(session);
    if (outcome == PENDING)
        return;
    arrivals_finish(run, client, outcome);
    session->client = NULL;
    if (run->keeps_alive && outcome != BROKEN && !session->is_last &&
        client->sent == client->upload_bytes)
        LIST_INSERT_HEAD(&idle, session, link);
    else
        connection_close(connection);
}

static void leave(struct client *client)
{
    connection_close(client->connection);
}

const struct protocol http1 = {start, advance, leave};
