/* Random numbers for test data: SplitMix64, which is fast, and no good for secrets. Only pool
 * threads may call these, as a fork would copy a thread's state. */
#ifndef SERVER_ENDPOINTS_SHARED_RANDOM_H
#define SERVER_ENDPOINTS_SHARED_RANDOM_H

#include "proto/span.h"

/* From the kernel: unpredictable, and slow. At most 256 bytes. */
void random_entropy(void *out, size_t size);

uint64_t random_next(void);

/* The fraction that `seed` stands for: at least 0, and less than 1. */
double random_fraction_of(uint64_t seed);

/* The number at `index` in the endless series that `seed` stands for. */
uint64_t random_at(uint64_t seed, uint64_t index);

/* The bytes at `offset` in the endless sequence that `seed` stands for, on any machine. */
void random_fill(char *out, size_t size, uint64_t seed, uint64_t offset);

/* Several times as fast, but the bytes depend on where each call starts. */
void random_fill_fast(char *out, size_t size, uint64_t seed, uint64_t offset);

#define RANDOM_UUID_SIZE sizeof("01234567-89ab-cdef-0123-456789abcdef")

/* The UUID of version 4 (RFC 9562) that `bits` stand for, with a NUL after it. Its last part is the
 * low 48 of them. */
struct span random_uuid_of(char out[RANDOM_UUID_SIZE], const uint64_t bits[2]);

/* Keyed with a secret of the calling thread, so that a client cannot choose collisions. */
uint64_t random_hash(struct span bytes);

/* The same in every thread and process. */
uint64_t random_hash_with(uint64_t key, struct span bytes);

#endif
