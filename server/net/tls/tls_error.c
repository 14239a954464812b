/* OpenSSL's failures, in words. */
#include <openssl/err.h>
#include <string.h>

#include "server/net/tls/tls_context.h"

const char *tls_take_cause(void)
{
    unsigned long code = ERR_peek_error();
    const char *cause =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);

    ERR_clear_error();
    return cause != NULL ? cause : "unknown cause";
}
