/* Answering with a file of a site's folder, as a browser expects. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/url.h"
#include "server/handler/builtin.h"
#include "server/handler/failure.h"

#define INDEX_PAGE "index.html"

static void answer_errno(tpoold_request_t *request, int error)
{
    errno = error;
    tpoold_send_file(request, -1, NULL);
}

/* A browser takes what follows "//" or "/\" for another host. */
static void add_slash(tpoold_request_t *request)
{
    struct span path = request_path(request);
    struct span query = request_query(request);

    if (span_starts_with(path, SPAN("//")) || span_starts_with(path, SPAN("/\\"))) {
        answer_errno(request, ENOENT);
        return;
    }

    char *location = request_alloc(request, path.size + strlen("/?") + query.size);
    if (location == NULL)
        return;

    char *end = span_put(span_put(location, path), SPAN("/"));
    if (query.size > 0)
        end = span_put(span_put(end, SPAN("?")), query);
    tpoold_set_status(request, 301);
    reply_add_header(request, SPAN("Location"), span_between(location, end));
}

static void send_index(tpoold_request_t *request, int folder, const char *path)
{
    const char *slash = path[0] == '\0' || path[strlen(path) - 1] == '/' ? "" : "/";
    char page[PATH_MAX];

    if (snprintf(page, sizeof(page), "%s%s" INDEX_PAGE, path, slash) >= (int)sizeof(page))
        answer_errno(request, ENAMETOOLONG);
    else
        tpoold_send_file(request, tpoold_open_beneath(folder, page, O_RDONLY),
                         tpoold_file_type(page));
}

/* The page's relative links need the slash. A scripted route's own path leads nowhere with one. */
static bool lacks_slash(const tpoold_request_t *request)
{
    struct span path = request_path(request);

    return request->input.route->target == NULL && path.size > 0 && path.data[path.size - 1] != '/';
}

void tpoold_send_folder(tpoold_request_t *request, int folder, const char *path)
{
    struct stat facts;

    if (failure_is_null(request, path, __func__) || failure_noticed(request))
        return;
    if (!span_equals(request_method(request), SPAN("GET")) &&
        !span_equals(request_method(request), SPAN("HEAD"))) {
        tpoold_error(request, 405, "files can only be read");
        tpoold_set_header(request, "Allow", "GET, HEAD");
        return;
    }
    path = request_relative_path(request, path);
    if (path[0] == '.' || strstr(path, "/.") != NULL ||
        url_has_encoded_slash(request_path(request))) {
        answer_errno(request, ENOENT);
        return;
    }

    int fd = tpoold_open_beneath(folder, path, O_RDONLY);
    if (fd < 0 || fstat(fd, &facts) != 0 || !S_ISDIR(facts.st_mode)) {
        tpoold_send_file(request, fd, tpoold_file_type(path));
        return;
    }
    close(fd);
    if (lacks_slash(request))
        add_slash(request);
    else
        send_index(request, folder, path);
}
