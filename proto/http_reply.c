#include "proto/http_reply.h"

#include "proto/ascii.h"

static const char *const texts[] = {
    [100] = "Continue",
    [101] = "Switching Protocols",
    [102] = "Processing",
    [103] = "Early Hints",
    [200] = "OK",
    [201] = "Created",
    [202] = "Accepted",
    [203] = "Non-Authoritative Information",
    [204] = "No Content",
    [205] = "Reset Content",
    [206] = "Partial Content",
    [207] = "Multi-Status",
    [208] = "Already Reported",
    [226] = "IM Used",
    [300] = "Multiple Choices",
    [301] = "Moved Permanently",
    [302] = "Found",
    [303] = "See Other",
    [304] = "Not Modified",
    [305] = "Use Proxy",
    [307] = "Temporary Redirect",
    [308] = "Permanent Redirect",
    [400] = "Bad Request",
    [401] = "Unauthorized",
    [402] = "Payment Required",
    [403] = "Forbidden",
    [404] = "Not Found",
    [405] = "Method Not Allowed",
    [406] = "Not Acceptable",
    [407] = "Proxy Authentication Required",
    [408] = "Request Timeout",
    [409] = "Conflict",
    [410] = "Gone",
    [411] = "Length Required",
    [412] = "Precondition Failed",
    [413] = "Content Too Large",
    [414] = "URI Too Long",
    [415] = "Unsupported Media Type",
    [416] = "Range Not Satisfiable",
    [417] = "Expectation Failed",
    [418] = "I'm a teapot",
    [421] = "Misdirected Request",
    [422] = "Unprocessable Content",
    [423] = "Locked",
    [424] = "Failed Dependency",
    [425] = "Too Early",
    [426] = "Upgrade Required",
    [428] = "Precondition Required",
    [429] = "Too Many Requests",
    [431] = "Request Header Fields Too Large",
    [451] = "Unavailable For Legal Reasons",
    [500] = "Internal Server Error",
    [501] = "Not Implemented",
    [502] = "Bad Gateway",
    [503] = "Service Unavailable",
    [504] = "Gateway Timeout",
    [505] = "HTTP Version Not Supported",
    [506] = "Variant Also Negotiates",
    [507] = "Insufficient Storage",
    [508] = "Loop Detected",
    [510] = "Not Extended",
    [511] = "Network Authentication Required",
};

const char *http_status_text(int status)
{
    if (status < 0 || (size_t)status >= sizeof(texts) / sizeof(texts[0]) || texts[status] == NULL)
        return "Unknown";
    return texts[status];
}

/* The last `count` decimal digits. */
static char *put_digits(char *out, uint64_t number, size_t count)
{
    for (size_t i = count; i > 0; i--, number /= 10)
        out[i - 1] = (char)('0' + number % 10);
    return out + count;
}

char *http_put_number(char *out, uint64_t number)
{
    char *end = out + 1;

    for (uint64_t power = 1, tenth = number / 10; power <= tenth; power *= 10)
        end++;
    for (char *at = end - 1; at > out; at--, number /= 10)
        *at = (char)('0' + number % 10);
    *out = (char)('0' + number);
    return end;
}

static char *put_date_number(char *out, int number, size_t digits, char after)
{
    out = put_digits(out, (uint64_t)number, digits);
    *out = after;
    return out + 1;
}

/* Not strftime, whose names follow any locale that a module sets. */
char *http_put_date(char *out, time_t when)
{
    static const char *const days[] = {"Sun, ", "Mon, ", "Tue, ", "Wed, ",
                                       "Thu, ", "Fri, ", "Sat, "};
    static const char *const months[] = {"Jan ", "Feb ", "Mar ", "Apr ", "May ", "Jun ",
                                         "Jul ", "Aug ", "Sep ", "Oct ", "Nov ", "Dec "};
    struct tm date = {0};

    gmtime_r(&when, &date);
    out = span_put(out, span_of(days[date.tm_wday]));
    out = put_date_number(out, date.tm_mday, 2, ' ');
    out = span_put(out, span_of(months[date.tm_mon]));
    out = put_date_number(out, date.tm_year + 1900, 4, ' ');
    out = put_date_number(out, date.tm_hour, 2, ':');
    out = put_date_number(out, date.tm_min, 2, ':');
    out = put_date_number(out, date.tm_sec, 2, ' ');
    return span_put(out, SPAN("GMT"));
}

char *http_put_status_line(char *out, int status)
{
    if (status == 200)
        return span_put(out, SPAN("HTTP/1.1 200 OK\r\n"));
    out = span_put(out, SPAN("HTTP/1.1 "));
    out = put_digits(out, (uint64_t)status, 3);
    *out++ = ' ';
    out = span_put(out, span_of(http_status_text(status)));
    return span_put(out, SPAN("\r\n"));
}

char *http_put_framing(char *out, struct http_framing framing)
{
    if (framing.chunked) {
        out = span_put(out, SPAN("Transfer-Encoding: chunked\r\n"));
    } else if (framing.length >= 0) {
        out = span_put(out, SPAN("Content-Length: "));
        out = http_put_number(out, (uint64_t)framing.length);
        out = span_put(out, SPAN("\r\n"));
    }
    if (!framing.keep_alive)
        return span_put(out, SPAN("Connection: close\r\n"));
    if (framing.minor_version == 0)
        return span_put(out, SPAN("Connection: keep-alive\r\n"));
    return out;
}

char *http_put_chunk_size(char *out, uint64_t size)
{
    for (int shift = (63 - __builtin_clzll(size | 1)) / 4 * 4; shift >= 0; shift -= 4)
        *out++ = "0123456789abcdef"[(size >> shift) & 0xf];
    return span_put(out, SPAN("\r\n"));
}

bool http_is_field_name(struct span name)
{
    return name.size > 0 && ascii_run(name, ASCII_TOKEN) == name.size;
}

bool http_is_field_value(struct span value)
{
    return ascii_find_control(value) == value.size;
}
