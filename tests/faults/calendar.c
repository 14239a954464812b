/* Preloaded into tpoold, this sets the calendar to the modification time of the file that
 * CALENDAR_FILE names. Timers, which are monotonic, run as ever. */
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

time_t time(time_t *timer)
{
    const char *path = getenv("CALENDAR_FILE");
    struct stat status;

    if (path == NULL || stat(path, &status) != 0)
        abort();
    if (timer != NULL)
        *timer = status.st_mtime;
    return status.st_mtime;
}
