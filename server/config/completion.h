/* Scripts with which a shell completes tpoold's options, written from their table. */
#ifndef SERVER_CONFIG_COMPLETION_H
#define SERVER_CONFIG_COMPLETION_H

#include <stdio.h>

/* `shell` is "bash" or "zsh", in any letter case. The caller checks the stream for errors. */
void completion_print(FILE *out, const char *shell);

#endif
