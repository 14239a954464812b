#include "server/endpoints/shared/random.h"

#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <sys/random.h>

#include "proto/vector.h"
#include "server/base/macros.h"

#define GOLDEN_GAMMA UINT64_C(0x9e3779b97f4a7c15)
#define WORD sizeof(uint64_t)

struct generator {
    uint64_t counter; /* replies give it away */
    uint64_t hash_key;
};

void random_entropy(void *out, size_t size)
{
    /* So small a request can only be interrupted, and only while the kernel boots. */
    while (getrandom(out, size, 0) < 0)
        assert(errno == EINTR);
}

static inline struct generator *thread_generator(void)
{
    static _Thread_local struct generator generator;

    if (generator.hash_key == 0)
        random_entropy(&generator, sizeof(generator));
    return &generator;
}

static uint64_t mix(uint64_t word)
{
    word = (word ^ (word >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    word = (word ^ (word >> 27)) * UINT64_C(0x94d049bb133111eb);
    return word ^ (word >> 31);
}

uint64_t random_next(void)
{
    return mix(thread_generator()->counter += GOLDEN_GAMMA);
}

double random_fraction_of(uint64_t seed)
{
    return (double)(mix(seed + GOLDEN_GAMMA) >> 11) * 0x1p-53;
}

uint64_t random_at(uint64_t seed, uint64_t index)
{
    return mix(mix(seed) + (index + 1) * GOLDEN_GAMMA);
}

static void put_part_of_word(char *out, uint64_t counter, size_t skip, size_t size)
{
    uint64_t word = htole64(mix(counter));
    memcpy(out, (const char *)&word + skip, size);
}

void random_fill(char *out, size_t size, uint64_t seed, uint64_t offset)
{
    uint64_t counter = mix(seed) + (offset / WORD + 1) * GOLDEN_GAMMA;
    size_t skip = offset % WORD;
    size_t done = MIN(size, WORD - skip);

    put_part_of_word(out, counter, skip, done);
    for (; size - done >= WORD; done += WORD)
        put_part_of_word(out + done, counter += GOLDEN_GAMMA, 0, WORD);
    put_part_of_word(out + done, counter + GOLDEN_GAMMA, 0, size - done);
}

/* Knuth's additive generator: each word is the sum of two earlier ones, so the output is its own
 * state, and several words are made at once. */
void random_fill_fast(char *out, size_t size, uint64_t seed, uint64_t offset)
{
    const size_t near = 30 * WORD;
    const size_t far = 127 * WORD;
    size_t done = size < far ? size : far + (size - far) % VECTOR_BYTES;

    random_fill(out, done, seed, offset);
    for (; done < size; done += VECTOR_BYTES) {
        vector_halves_t sum = (vector_halves_t)vector_at(out + done - near) +
                              (vector_halves_t)vector_at(out + done - far);

        memcpy(out + done, &sum, sizeof(sum));
    }
}

struct span random_uuid_of(char out[RANDOM_UUID_SIZE], const uint64_t bits[2])
{
    /* x is any digit, and y one with the variant's two bits. */
    static const char form[] = "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx";
    unsigned used = 0;

    for (size_t i = 0; i < sizeof(form); i++) {
        if (form[i] == '-' || form[i] == '\0') {
            out[i] = form[i];
            continue;
        }
        unsigned digit = bits[used / 16] >> (60 - used % 16 * 4) & 15;
        out[i] = "0123456789abcdef"[form[i] == 'x' ? digit : form[i] == 'y' ? 8 + digit % 4 : 4];
        used++;
    }
    return (struct span){out, sizeof(form) - 1};
}

static inline uint64_t hash_after(uint64_t hash, struct span bytes)
{
    uint64_t word = 0;

    for (; bytes.size >= WORD; bytes = span_after(bytes, WORD)) {
        memcpy(&word, bytes.data, WORD);
        hash = mix(hash ^ word);
    }
    for (size_t i = 0; i < bytes.size; i++)
        word = word << 8 | (unsigned char)bytes.data[i];
    return mix(hash ^ word);
}

uint64_t random_hash(struct span bytes)
{
    return hash_after(thread_generator()->hash_key + bytes.size * GOLDEN_GAMMA, bytes);
}

uint64_t random_hash_with(uint64_t key, struct span bytes)
{
    return hash_after(random_at(key, bytes.size), bytes);
}
