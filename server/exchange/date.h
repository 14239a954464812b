/* The Date of a reply. */
#ifndef SERVER_EXCHANGE_DATE_H
#define SERVER_EXCHANGE_DATE_H

#include "proto/span.h"

/* The time as HTTP writes it. Any thread may ask; the text lasts until it asks again. */
struct span date_now(void);

#endif
