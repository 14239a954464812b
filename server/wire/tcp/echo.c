#include "server/wire/tcp/echo.h"

#include <stdlib.h>

#include "server/base/buffer.h"
#include "server/work/dispatch.h"

/* A stream's blocks grow while it fills them. The connection's `memo` holds their size. */
#define TINY_BLOCK_BYTES 768
#define MIN_BLOCK_BYTES (2 * BUDGET_SMALL_BYTES) /* leaves small requests their reserve */
#define MAX_BLOCK_BYTES ((size_t)256 * 1024)

struct echo {
    struct protocol protocol;
    struct budget overdraft; /* for the blocks themselves */
    struct spares blocks;
};

struct block {
    struct item item;
    struct echo *echo;
    struct spare spare;
    struct connection *connection;
    bool in_pool;
    struct iovec input;
    struct iovec output;
    struct buffer bytes;
    char tiny[TINY_BLOCK_BYTES]; /* instead, so that a stream moves even when buffers are short */
};

static struct block *block_of(struct item *item)
{
    return CONTAINER_OF(item, struct block, item);
}

static struct echo *echo_of(const struct connection *connection)
{
    return CONTAINER_OF(connection->protocol, struct echo, protocol);
}

static void destroy_block(struct spare *spare)
{
    struct block *block = CONTAINER_OF(spare, struct block, spare);

    budget_free(&block->echo->overdraft, block, sizeof(*block));
}

static void free_block(struct block *block)
{
    block->connection->session = NULL;
    connection_drop(block->connection);
    buffer_free(&block->bytes);
    spares_put(&block->echo->blocks, &block->spare);
}

static void run(struct item *item)
{
    struct block *block = block_of(item);
    block->output = block->input;
}

static void done(struct item *item)
{
    struct block *block = block_of(item);
    struct connection *connection = block->connection;

    block->in_pool = false;
    stats_add(&connection->protocol->service->counters->echo_blocks, block->output.iov_len > 0);
    if (connection_is_open(connection))
        connection_resume(connection);
    else
        free_block(block);
}

static void refuse(struct item *item, enum refusal why)
{
    struct connection *connection = block_of(item)->connection;

    if (connection_is_open(connection))
        service_count_refusal(connection->protocol->service, why, dispatch_refusal_cause(why));
    free_block(block_of(item));
    if (connection_is_open(connection))
        connection_linger(connection);
}

static const struct item_type item_type = {.run = run, .done = done, .refuse = refuse};

/* Closes the connection on failure. */
static struct block *new_block(struct connection *connection)
{
    struct spare *spare = spares_take(&echo_of(connection)->blocks);
    struct block *block = spare != NULL
                              ? CONTAINER_OF(spare, struct block, spare)
                              : budget_alloc(&echo_of(connection)->overdraft, sizeof(*block));
    if (block == NULL) {
        connection_close(connection, CLOSE_NO_MEMORY);
        return NULL;
    }

    block->item.type = &item_type;
    block->item.brief = true;
    block->echo = echo_of(connection);
    block->connection = connection;
    block->in_pool = false;
    block->input = block->output = (struct iovec){0};
    block->bytes.budget = &connection->protocol->service->budget;
    connection->session = block;
    connection_hold(connection);
    return block;
}

static void submit(struct block *block, enum crossing crossing)
{
    block->in_pool = true;
    dispatch_submit(block->connection->protocol->service->dispatcher, &block->item, crossing);
    connection_note_work(block->connection, block->item.has_thread);
}

static struct iovec make_room(struct block *block, size_t wanted)
{
    struct buffer *bytes = &block->bytes;

    if (wanted >= MIN_BLOCK_BYTES && buffer_grow_to(bytes, wanted))
        return (struct iovec){bytes->data, bytes->capacity};
    return (struct iovec){block->tiny, sizeof(block->tiny)};
}

static size_t next_block_size(size_t room, size_t count)
{
    if (count == room)
        return MIN(MAX(room * 4, MIN_BLOCK_BYTES), MAX_BLOCK_BYTES);
    return count < room / 64 ? room / 2 : room;
}

static enum progress read_block(struct connection *connection)
{
    struct block *block = new_block(connection);
    if (block == NULL)
        return PROGRESS_CLOSED;

    struct iovec room = make_room(block, connection->memo);
    ssize_t count = connection_read(connection, room.iov_base, room.iov_len);
    if (count == 0)
        return connection_close(connection, CLOSE_FINISHED);
    if (count < 0) {
        free_block(block);
        return PROGRESS_STUCK;
    }
    connection->memo = next_block_size(room.iov_len, (size_t)count);
    block->input = (struct iovec){room.iov_base, (size_t)count};
    submit(block, CROSSING_INPUT);
    return PROGRESS_STUCK;
}

static enum progress advance(struct connection *connection)
{
    struct block *block = connection->session;

    if (block != NULL && (block->in_pool || connection_send(connection, &block->output, 1) != 0))
        return PROGRESS_STUCK;
    if (block != NULL)
        free_block(block);
    return connection_has_input(connection) && connection_admit(connection) ? read_block(connection)
                                                                            : PROGRESS_STUCK;
}

static enum deadline rest(struct connection *connection)
{
    return connection->session == NULL ? DEADLINE_ECHO : DEADLINE_NONE;
}

/* A new client that finds the pool full stands in line as an empty item, so that the same rule
 * decides about it as about a request. */
static void open_connection(struct connection *connection, struct span leftover)
{
    (void)leftover;
    const struct service *service = connection->protocol->service;

    if (!service->config->block_when_full && !dispatch_has_room(service->dispatcher)) {
        struct block *block = new_block(connection);
        if (block != NULL)
            submit(block, CROSSING_NEEDS_ROOM);
    }
}

static enum progress expire(struct connection *connection)
{
    return connection_close(connection, CLOSE_QUIET);
}

static void close_connection(struct connection *connection, enum close_reason reason)
{
    struct block *block = connection->session;

    (void)reason;
    if (block != NULL &&
        (!block->in_pool ||
         dispatch_withdraw(connection->protocol->service->dispatcher, &block->item)))
        free_block(block);
}

struct protocol *echo_new(struct exchanges *all)
{
    struct service *service = all->service;
    struct echo *echo = malloc(sizeof(*echo));
    if (echo == NULL)
        return NULL;

    *echo = (struct echo){
        .protocol = {.service = service,
                     .class = LISTENER_CLASS_SERVICE,
                     .open = open_connection,
                     .advance = advance,
                     .rest = rest,
                     .expire = expire,
                     .close = close_connection},
        .overdraft = {.whole = &service->budget, .may_overdraw = true},
        .blocks.destroy = destroy_block,
    };
    exchanges_add_spares(all, &echo->blocks);
    return &echo->protocol;
}
