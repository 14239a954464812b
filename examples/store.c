/* A key-value store on SQLite, with a database connection for each pool thread.
 *
 *     cc -shared -fPIC $(pkg-config --cflags tpoold) -o store.so store.c -lsqlite3
 *     tpoold --handler store.so --set database=store.db
 *
 * A write is answered only once it is on the disk. With "If-None-Match: *" it only creates a key,
 * and with "If-Match: *" it only changes one. Values have no tags, so any other If-Match fails. */
#include <pthread.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <tpoold.h>

#define MAX_KEY_BYTES 512
#define KEYS_PER_STEP 256
#define BUSY_WAIT_MS 10000
#define SETUP_PAUSE_MS 10

enum {
    GET,
    PUT,
    CREATE,
    CHANGE,
    DELETE,
    LIST,
    STATEMENTS
};

static const char *const sql[STATEMENTS] = {
    [GET] = "SELECT value, type FROM store WHERE key = ?1",
    [PUT] = "REPLACE INTO store (key, value, type) VALUES (?1, ?2, ?3)",
    [CREATE] = "INSERT INTO store (key, value, type) VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING",
    [CHANGE] = "UPDATE store SET value = ?2, type = ?3 WHERE key = ?1",
    [DELETE] = "DELETE FROM store WHERE key = ?1",
    [LIST] = "SELECT key FROM store WHERE key > ?1 ORDER BY key LIMIT ?2",
};

struct connection {
    sqlite3 *database;
    sqlite3_stmt *statements[STATEMENTS];
};

/* Open for the life of the process, so that threads that come and go find the database ready. */
static sqlite3 *anchor;

/* SQLite takes one writer at a time, and makes the others poll. A lock serves them sooner. */
static pthread_mutex_t write_lock = PTHREAD_MUTEX_INITIALIZER;

static int open_database(tpoold_server_t *server, sqlite3 **database)
{
    int result = sqlite3_open(tpoold_setting(server, "database"), database);

    return result == SQLITE_OK ? sqlite3_busy_timeout(*database, BUSY_WAIT_MS) : result;
}

/* Workers start together, and SQLite does not wait for its turn to change the journal mode. */
static int create_schema(sqlite3 *database)
{
    static const char schema[] = "PRAGMA journal_mode = WAL;"
                                 "CREATE TABLE IF NOT EXISTS store (key TEXT PRIMARY KEY,"
                                 " value BLOB NOT NULL, type TEXT NOT NULL)";

    for (int waited_ms = 0;; waited_ms += sqlite3_sleep(SETUP_PAUSE_MS)) {
        int result = sqlite3_exec(database, schema, NULL, NULL, NULL);
        if (result != SQLITE_BUSY || waited_ms >= BUSY_WAIT_MS)
            return result;
    }
}

static void stop(tpoold_server_t *server)
{
    (void)server;
    sqlite3_close(anchor);
}

static int start(tpoold_server_t *server)
{
    const char *file = tpoold_setting(server, "database");

    if (file == NULL || file[0] == '\0')
        return tpoold_fail("name the database with --set database=FILE");
    if (open_database(server, &anchor) == SQLITE_OK && create_schema(anchor) == SQLITE_OK)
        return 0;

    tpoold_fail("%s: %s", file, sqlite3_errmsg(anchor));
    stop(server);
    return -1;
}

static void thread_stop(tpoold_server_t *server, void *state)
{
    struct connection *connection = state;

    (void)server;
    for (int i = 0; i < STATEMENTS; i++)
        sqlite3_finalize(connection->statements[i]);
    sqlite3_close(connection->database);
    free(connection);
}

static int thread_start(tpoold_server_t *server, void **state)
{
    struct connection *connection = *state = calloc(1, sizeof *connection);
    if (connection == NULL)
        return tpoold_fail("out of memory");

    int result = open_database(server, &connection->database);
    if (result == SQLITE_OK)
        result = sqlite3_exec(connection->database, "PRAGMA synchronous = FULL", NULL, NULL, NULL);
    for (int i = 0; result == SQLITE_OK && i < STATEMENTS; i++)
        result =
            sqlite3_prepare_v2(connection->database, sql[i], -1, &connection->statements[i], NULL);
    if (result == SQLITE_OK)
        return 0;

    tpoold_fail("%s", sqlite3_errmsg(connection->database));
    thread_stop(server, connection);
    return -1;
}

/* This thread's statement, with `key` bound. It is not copied, so it must stay until finish. */
static sqlite3_stmt *begin(tpoold_request_t *request, int which, const char *key)
{
    struct connection *connection = tpoold_thread_state(request);

    sqlite3_bind_text(connection->statements[which], 1, key, -1, SQLITE_STATIC);
    return connection->statements[which];
}

/* False, with the reply made an error, if the statement failed. */
static bool finish(tpoold_request_t *request, sqlite3_stmt *statement)
{
    int result = sqlite3_reset(statement);

    if (result != SQLITE_OK) {
        tpoold_log(TPOOLD_ERROR, "store: %s", sqlite3_errmsg(sqlite3_db_handle(statement)));
        tpoold_error(request, result == SQLITE_BUSY ? 503 : 500, "%s", sqlite3_errstr(result));
    }
    sqlite3_clear_bindings(statement);
    return result == SQLITE_OK;
}

/* NULL, with the reply made, if the path does not end in a key that fits on a line of the list. */
static const char *key_of(tpoold_request_t *request)
{
    const char *key = tpoold_subpath(request);

    if (key[0] != '\0' && strlen(key) <= MAX_KEY_BYTES && strpbrk(key, "\r\n") == NULL)
        return key;
    tpoold_error(request, 400, "a key is one line of 1 to %d bytes", MAX_KEY_BYTES);
    return NULL;
}

static void get(tpoold_request_t *request)
{
    const char *key = key_of(request);
    if (key == NULL)
        return;

    sqlite3_stmt *row = begin(request, GET, key);
    bool is_found = sqlite3_step(row) == SQLITE_ROW;
    if (is_found) {
        const void *value = sqlite3_column_blob(row, 0);
        tpoold_write(request, value, (size_t)sqlite3_column_bytes(row, 0));
        tpoold_add_header(request, "Content-Type", (const char *)sqlite3_column_text(row, 1));
    }
    if (finish(request, row) && !is_found)
        tpoold_error(request, 404, "no such key");
}

static void fail_condition(tpoold_request_t *request)
{
    tpoold_error(request, 412, "the key does not meet the request's conditions");
}

/* A statement holds its own condition, so no other writer can come between the two. */
static void commit(tpoold_request_t *request, sqlite3_stmt *statement, bool is_conditional)
{
    pthread_mutex_lock(&write_lock);
    sqlite3_step(statement);
    pthread_mutex_unlock(&write_lock);

    if (!finish(request, statement))
        return;
    if (sqlite3_changes(sqlite3_db_handle(statement)) > 0)
        tpoold_set_status(request, 204);
    else if (is_conditional)
        fail_condition(request);
    else
        tpoold_error(request, 404, "no such key");
}

/* PUT if the request has no condition, else CREATE or CHANGE; -1 if nothing could meet them. */
static int allowed_write(tpoold_request_t *request)
{
    const char *match = tpoold_header(request, "If-Match");
    const char *none_match = tpoold_header(request, "If-None-Match");
    bool must_be_new = none_match != NULL && strcmp(none_match, "*") == 0;

    if (match == NULL)
        return must_be_new ? CREATE : PUT;
    return strcmp(match, "*") == 0 && !must_be_new ? CHANGE : -1;
}

/* The tail of a resumed upload must not replace the value. */
static bool is_whole(tpoold_request_t *request, size_t size)
{
    const char *range = tpoold_header(request, "Content-Range");
    char all[64];

    (void)snprintf(all, sizeof all, "bytes 0-%lld/%zu", (long long)size - 1, size);
    return range == NULL || strcasecmp(range, all) == 0;
}

static void put(tpoold_request_t *request)
{
    size_t size;
    const void *value = tpoold_body(request, &size);
    const char *key = key_of(request);
    const char *type = tpoold_header(request, "Content-Type");
    int which = allowed_write(request);
    if (key == NULL || tpoold_cancelled(request))
        return;

    if (!is_whole(request, size)) {
        tpoold_error(request, 400, "an upload cannot be resumed: send the whole value");
    } else if (which < 0) {
        fail_condition(request);
    } else {
        sqlite3_stmt *row = begin(request, which, key);
        sqlite3_bind_blob64(row, 2, value, size, SQLITE_STATIC);
        sqlite3_bind_text(row, 3, type ? type : "application/octet-stream", -1, SQLITE_STATIC);
        commit(request, row, which != PUT);
    }
}

static void erase(tpoold_request_t *request)
{
    const char *key = key_of(request);
    int which = allowed_write(request);
    if (key == NULL || tpoold_cancelled(request))
        return;

    if (which == PUT || which == CHANGE)
        commit(request, begin(request, DELETE, key), which == CHANGE);
    else
        fail_condition(request);
}

/* The next step may run on another thread, so its state is the last key and not an open cursor. */
static void list_from(tpoold_request_t *request, void *last_key)
{
    if (tpoold_cancelled(request))
        return;

    char after[MAX_KEY_BYTES + 1];
    sqlite3_stmt *rows = begin(request, LIST, memcpy(after, last_key, sizeof after));
    sqlite3_bind_int(rows, 2, KEYS_PER_STEP);

    int count = 0;
    for (; sqlite3_step(rows) == SQLITE_ROW; count++) {
        sqlite3_snprintf(sizeof after, last_key, "%s", sqlite3_column_text(rows, 0));
        tpoold_printf(request, "%s\n", (char *)last_key);
    }
    if (finish(request, rows) && count == KEYS_PER_STEP)
        tpoold_continue(request, list_from, last_key, 0);
}

static void list(tpoold_request_t *request)
{
    tpoold_set_status(request, 200);
    list_from(request, tpoold_alloc(request, MAX_KEY_BYTES + 1));
}

/* Clients choose the values and their types, so no browser may run one as a page. */
static const tpoold_route_t routes[] = {
    {.method = "GET",
     .path = "/kv",
     .handler = list,
     .flags = TPOOLD_SANDBOX,
     .summary = "every key, one a line"},
    {.method = "GET",
     .path = "/kv/",
     .handler = get,
     .flags = TPOOLD_PREFIX | TPOOLD_SANDBOX,
     .summary = "the value of the key that follows"},
    {.method = "PUT",
     .path = "/kv/",
     .handler = put,
     .flags = TPOOLD_PREFIX,
     .summary = "stores the body and its Content-Type"},
    {.method = "DELETE",
     .path = "/kv/",
     .handler = erase,
     .flags = TPOOLD_PREFIX,
     .summary = "removes the key"},
    TPOOLD_ROUTES_END,
};

TPOOLD_MODULE(.routes = routes, .start = start, .stop = stop, .thread_start = thread_start,
              .thread_stop = thread_stop);
