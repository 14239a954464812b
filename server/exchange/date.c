#include "server/exchange/date.h"

#include "proto/http_reply.h"

struct span date_now(void)
{
    static _Thread_local time_t cached_at;
    static _Thread_local char text[HTTP_DATE_BYTES];
    time_t now = time(NULL);

    if (now != cached_at) {
        http_put_date(text, now);
        cached_at = now;
    }
    return (struct span){text, sizeof(text)};
}
