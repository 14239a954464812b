/* A tier in front of another server, on libcurl 7.83 or later. It passes GET requests on, and holds
 * its thread until each is answered, as most services do. So a slow upstream fills its pool.
 *
 *     cc -shared -fPIC $(pkg-config --cflags tpoold) -o relay.so relay.c -lcurl
 *     tpoold --http 9000
 *     tpoold --http 8080 --handler relay.so --set upstream=http://127.0.0.1:9000
 *     curl localhost:8080/sleep/100ms
 *
 * When the client leaves, or --handler-timeout passes, it hangs up on the upstream. Without that it
 * would spend its threads, and the upstream's, on replies that nobody waits for. */
#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tpoold.h>

/* How often a call that waits asks whether it is still wanted. */
#define LOOK_MS 20
#define CALL_TIMEOUT_MS 30000L

#define PLAIN_IN_PATH \
    "/-._~!$&'()*+,=:@0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

static const char *const passed_headers[] = {
    "Cache-Control", "Content-Encoding", "Content-Security-Policy", "Content-Type",
    "Location",      "Retry-After",      "X-Content-Type-Options",  NULL,
};

/* One for each pool thread. `calls` keeps the connection from one request to the next. */
struct caller {
    CURLM *calls;
    CURL *call;
};

static const char *upstream;

/* libcurl and the upstream both resolve "..", which would lead out of the upstream's own path. */
static bool leads_up(const char *path)
{
    for (const char *dots = path; (dots = strstr(dots, "/..")) != NULL; dots++) {
        if (dots[3] == '/' || dots[3] == '\0')
            return true;
    }
    return false;
}

/* The path comes decoded, so it is encoded again, and "%2F" goes on as a slash. NULL if the request
 * has failed. */
static const char *upstream_url(tpoold_request_t *request, const char *path)
{
    const char *query = tpoold_query(request);
    size_t size = strlen(upstream) + 3 * strlen(path) + strlen(query) + sizeof("?");
    char *url = tpoold_alloc(request, size);

    if (tpoold_cancelled(request))
        return NULL;
    char *end = stpcpy(url, upstream);
    if (end[-1] == '/')
        end--;
    for (; *path != '\0'; path++) {
        if (strchr(PLAIN_IN_PATH, *path) != NULL)
            *end++ = *path;
        else
            end += snprintf(end, sizeof("%XX"), "%%%02X", (unsigned char)*path);
    }
    stpcpy(stpcpy(end, query[0] != '\0' ? "?" : ""), query);
    return url;
}

/* The reply counts against --max-buffered, and one that does not fit cancels the request. */
static size_t pass_body(char *data, size_t one, size_t size, void *request)
{
    tpoold_write(request, data, one * size);
    return tpoold_cancelled(request) ? 0 : one * size;
}

/* curl_easy_perform would look up from a silent upstream only once a second. */
static CURLcode perform(tpoold_request_t *request, const struct caller *caller)
{
    CURLMcode error = curl_multi_add_handle(caller->calls, caller->call);
    int count = 0;

    while (error == CURLM_OK && !tpoold_cancelled(request)) {
        error = curl_multi_perform(caller->calls, &count);
        if (error != CURLM_OK || count == 0)
            break;
        error = curl_multi_poll(caller->calls, NULL, 0, LOOK_MS, NULL);
    }

    const CURLMsg *done = curl_multi_info_read(caller->calls, &count);
    CURLcode result = done != NULL ? done->data.result : CURLE_ABORTED_BY_CALLBACK;
    curl_multi_remove_handle(caller->calls, caller->call); /* hangs up, if it is unfinished */
    return result;
}

/* A 503 goes on with its Retry-After, and is not tried again: that would add to the overload. */
static void pass_head(tpoold_request_t *request, CURL *call)
{
    long status = 0;
    struct curl_header *line = NULL;

    curl_easy_getinfo(call, CURLINFO_RESPONSE_CODE, &status);
    if (status < 200 || status > 599) {
        tpoold_error(request, 502, "the upstream's status was %ld", status);
        return;
    }
    tpoold_set_status(request, (int)status);
    for (const char *const *name = passed_headers; *name != NULL; name++) {
        for (size_t i = 0; curl_easy_header(call, *name, i, CURLH_HEADER, -1, &line) == 0; i++)
            tpoold_add_header(request, *name, line->value);
    }
}

static void relay(tpoold_request_t *request)
{
    const struct caller *caller = tpoold_thread_state(request);
    const char *path = tpoold_path(request);
    const char *url = upstream_url(request, path);

    if (url == NULL)
        return;
    if (leads_up(path) || curl_easy_setopt(caller->call, CURLOPT_URL, url) != CURLE_OK) {
        tpoold_error(request, 400, "this path cannot be passed on");
        return;
    }
    curl_easy_setopt(caller->call, CURLOPT_WRITEDATA, request);

    CURLcode result = perform(request, caller);
    if (tpoold_cancelled(request))
        return;
    if (result == CURLE_OK)
        pass_head(request, caller->call);
    else
        tpoold_error(request, result == CURLE_OPERATION_TIMEDOUT ? 504 : 502,
                     "the upstream failed: %s", curl_easy_strerror(result));
}

static void thread_stop(tpoold_server_t *server, void *state)
{
    struct caller *caller = state;

    (void)server;
    curl_easy_cleanup(caller->call);
    curl_multi_cleanup(caller->calls);
    free(caller);
}

static int thread_start(tpoold_server_t *server, void **state)
{
    struct caller *caller = *state = malloc(sizeof(*caller));
    if (caller == NULL)
        return tpoold_fail("out of memory");

    *caller = (struct caller){curl_multi_init(), curl_easy_init()};
    if (caller->calls != NULL && caller->call != NULL &&
        curl_easy_setopt(caller->call, CURLOPT_NOSIGNAL, 1L) == CURLE_OK &&
        curl_easy_setopt(caller->call, CURLOPT_PROXY, "") == CURLE_OK && /* not $http_proxy's */
        curl_easy_setopt(caller->call, CURLOPT_TIMEOUT_MS, CALL_TIMEOUT_MS) == CURLE_OK &&
        curl_easy_setopt(caller->call, CURLOPT_WRITEFUNCTION, pass_body) == CURLE_OK)
        return 0;
    thread_stop(server, caller);
    return tpoold_fail("cannot set libcurl up");
}

/* Without a host, the client's path would supply one. */
static bool names_a_host(const char *url)
{
    bool is_http = strncmp(url, "http://", 7) == 0 || strncmp(url, "https://", 8) == 0;

    return is_http && strcspn(strstr(url, "//") + 2, "/") > 0 && strpbrk(url, "?#") == NULL;
}

/* libcurl wants this call made before there are threads. */
static int start(tpoold_server_t *server)
{
    upstream = tpoold_setting(server, "upstream");
    if (upstream == NULL || !names_a_host(upstream))
        return tpoold_fail("needs --set upstream=http://HOST:PORT, with a path if you like");
    return curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ? 0 : tpoold_fail("libcurl failed");
}

static void stop(tpoold_server_t *server)
{
    (void)server;
    curl_global_cleanup();
}

static const tpoold_route_t routes[] = {
    {.method = "GET", .path = "/*", .handler = relay, .summary = "asks the upstream"},
    TPOOLD_ROUTES_END,
};

TPOOLD_MODULE(.routes = routes, .start = start, .stop = stop, .thread_start = thread_start,
              .thread_stop = thread_stop);
