#include "server/work/admission.h"

void admission_note_finished(struct admission *admission, size_t remaining)
{
    if (remaining <= admission->capacity / 2)
        admission->overloaded = false;

    /* The loop refills the pool as it drains, so count what left and not what is in it. */
    if (++admission->finished >= (admission->capacity + 1) / 2)
        admission->full_since_ns = 0;
}

void admission_note_fit(struct admission *admission)
{
    admission->full_since_ns = 0;
}

bool admission_refuses(struct admission *admission, uint64_t now_ns, bool every_thread_busy)
{
    if (admission->full_since_ns == 0) {
        admission->full_since_ns = now_ns;
        admission->finished = 0;
    }
    if (!every_thread_busy)
        return false;
    if (now_ns - admission->full_since_ns >= ADMISSION_GRACE_NS)
        admission->overloaded = true;
    return admission->overloaded;
}
