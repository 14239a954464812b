/* --probe: a health check for an image that has no other client. */
#include <netdb.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "server/base/clock.h"
#include "server/config/urls.h"
#include "server/net/tls/tls.h"
#include "server/process/process.h"

#define LINE_BYTES 256

static void give_up(int number)
{
    static const char text[] = "tpoold: --probe: no reply within --header-timeout\n";

    (void)number;
    (void)!write(STDERR_FILENO, text, sizeof(text) - 1);
    _exit(EXIT_FAILURE);
}

/* 0 takes it away. */
static void set_deadline(uint64_t timeout_ns)
{
    (void)signal(SIGALRM, give_up);
    (void)setitimer(ITIMER_REAL, &(struct itimerval){.it_value = clock_timeval(timeout_ns)}, NULL);
}

static FILE *open_stream(const struct probe_url *url, const char *authority, struct error *error)
{
    struct address address;
    if (address_parse(&address, authority, error) != 0)
        return NULL;

    FILE *stream = NULL;
    int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, &address.any, address.size) != 0)
        error_set(error, "cannot connect: %m");
    else if (url->is_tls)
        stream = tls_client_open(fd, error);
    else if ((stream = fdopen(fd, "r+")) == NULL)
        error_set(error, "fdopen: %m");
    if (stream == NULL && fd >= 0)
        close(fd);
    return stream;
}

/* Keeps the start of a long line, and drops the line's end. */
static bool read_line(FILE *stream, char line[LINE_BYTES])
{
    size_t size = 0;
    int byte;

    while ((byte = getc(stream)) != EOF && byte != '\n')
        if (byte != '\r' && size < LINE_BYTES - 1)
            line[size++] = (char)byte;
    line[size] = '\0';
    return byte != EOF;
}

/* Returns the head's status, or -1. */
static int read_head(FILE *stream, struct error *error)
{
    char line[LINE_BYTES];
    uint64_t status;

    if (!read_line(stream, line))
        return error_set(error, "the connection ended with no reply");

    struct span rest = span_of(line);
    if (!span_starts_with(span_cut(&rest, ' '), SPAN("HTTP/1.")) ||
        !span_to_number(span_cut(&rest, ' '), &status) || status < 100 || status > 999)
        return error_set(error, "the reply is not HTTP");
    while (line[0] != '\0')
        if (!read_line(stream, line))
            return error_set(error, "the connection ended in the reply's head");
    return (int)status;
}

static int converse(FILE *stream, const char *authority, struct span target, struct error *error)
{
    int status;

    if (fprintf(stream,
                "GET %s%.*s HTTP/1.1\r\nHost: %s\r\nUser-Agent: tpoold-probe\r\n"
                "Connection: close\r\n\r\n",
                span_starts_with(target, SPAN("/")) ? "" : "/", (int)target.size, target.data,
                authority) < 0 ||
        fflush(stream) != 0)
        return error_set(error, "cannot send the request: %m");
    do
        status = read_head(stream, error);
    while (status >= 100 && status < 200);
    if (status < 0)
        return -1;
    return status == 200 ? 0 : error_set(error, "the status is %d", status);
}

static int ask(const char *text, struct error *error)
{
    char authority[NI_MAXHOST + sizeof(":65535")];
    struct probe_url url;

    if (probe_url_parse(&url, text, error) != 0)
        return -1;
    (void)snprintf(authority, sizeof(authority), "%.*s:%u", (int)MIN(url.host.size, NI_MAXHOST),
                   url.host.data, url.port);

    FILE *stream = open_stream(&url, authority, error);
    if (stream == NULL)
        return -1;
    int result = converse(stream, authority, url.target, error);
    (void)fclose(stream);
    return result;
}

int probe_ask(const struct config *config, struct error *error)
{
    (void)signal(SIGPIPE, SIG_IGN);
    set_deadline(config->header_timeout_ns);
    int result = ask(config->probe, error);
    set_deadline(0);
    return result == 0 ? 0 : error_set(error, "--probe %s: %s", config->probe, error->text);
}
