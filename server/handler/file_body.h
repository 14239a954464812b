/* A file's bytes as the body of a reply, a stretch in each step. Only steps wait for the disk, and
 * only they close the file, which can wait for it too. */
#ifndef SERVER_HANDLER_FILE_BODY_H
#define SERVER_HANDLER_FILE_BODY_H

#include <time.h>
#include <tpoold.h>

/* The file as the reply's head describes it. */
struct file_version {
    struct timespec modified;
    uint64_t size;
    bool has_sample; /* from the first step that leaves bytes for another */
    uint64_t sample; /* a checksum of its two ends */
};

struct file_body {
    int fd;
    struct file_version version;

    /* What is still to be sent. */
    uint64_t offset;
    uint64_t size;
};

/* A step whose state is a file_body in the request's memory. It adds the next stretch to the reply,
 * and schedules itself until it has closed the file. The reply must have declared its length, and
 * is cut short of that if the file has been overwritten meanwhile. */
void file_body_step(tpoold_request_t *request, void *state);

#endif
