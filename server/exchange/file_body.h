/* A file's bytes as the body of a reply, a stretch in each step. Only steps wait for the disk, and
 * only they close the file, which can wait for it too. */
#ifndef SERVER_EXCHANGE_FILE_BODY_H
#define SERVER_EXCHANGE_FILE_BODY_H

#include <tpoold.h>

/* What is still to be sent. */
struct file_body {
    int fd;
    uint64_t offset;
    uint64_t size;
};

/* A step whose state is a file_body in the request's memory. It adds the next stretch to the reply,
 * and schedules itself until it has closed the file. The reply must have declared its length. */
void file_body_step(tpoold_request_t *request, void *state);

#endif
