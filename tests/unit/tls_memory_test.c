/* The charge for a TLS connection, against a true count of what OpenSSL allocates for it. */
#include <malloc.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include <openssl/x509v3.h>

#include "server/config/config.h"
#include "server/net/tls/tls_private.h"
#include "tests/unit/suite.h"

#define MIB ((size_t)1024 * 1024)

/* ---- The true count ---- */

static bool is_counting; /* while the server has the call */
static long long counted;

static void count(void *block, int sign)
{
    if (is_counting && block != NULL)
        counted += sign * (long long)(malloc_usable_size(block) + sizeof(size_t));
}

static void *on_realloc(void *block, size_t size, const char *file, int line)
{
    (void)file;
    (void)line;
    count(block, -1);
    block = realloc(block, size);
    count(block, 1);
    return block;
}

static void *on_malloc(size_t size, const char *file, int line)
{
    return size > 0 ? on_realloc(NULL, size, file, line) : NULL;
}

static void on_free(void *block, const char *file, int line)
{
    (void)file;
    (void)line;
    count(block, -1);
    free(block);
}

/* ---- A server, and a client whose bytes the test hands over ---- */

static struct budget budget;
static struct tls_context *context;
static struct socket server;
static struct peer peer;
static int wire;
static SSL *client;
static bool is_checking;

static size_t charge(void)
{
    return ((struct tls_socket *)server.state)->held_bytes;
}

static void attach(void)
{
    int pair[2];

    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair), 0);
    server = (struct socket){.fd = pair[0], .is_unix = true};
    wire = pair[1];
    peer = (struct peer){0};
    counted = 0;
    ck_assert_int_eq(tls_source(context)->attach(tls_source(context), &server, &budget), 0);
}

static void hang_up(void)
{
    close(wire);
    close(server.fd);
    server.transport->release(&server);
    SSL_free(client);
    client = NULL;
}

/* Gives the server these bytes, and the client whatever comes back. */
static ssize_t feed(const void *data, size_t size)
{
    char bytes[4096];
    ssize_t result = 0;

    ck_assert_int_eq(write(wire, data, size), size);
    server.readable = true;
    is_counting = true;
    if (peer.tls == NULL)
        result = server.transport->handshake(&server, &peer);
    while (peer.tls != NULL && (result = server.transport->read(&server, bytes, 100)) > 0) {
    }
    server.transport->flush(&server);
    is_counting = false;
    if (is_checking && result != IO_FAILED)
        ck_assert_int_le(counted, charge());
    for (ssize_t got; client != NULL && (got = read(wire, bytes, sizeof(bytes))) > 0;)
        BIO_write(SSL_get_rbio(client), bytes, (int)got);
    return result;
}

/* Feeds what the client has written, in pieces of up to `piece` bytes. */
static void relay(int piece)
{
    char bytes[4096];

    for (int size; (size = BIO_read(SSL_get_wbio(client), bytes, piece)) > 0;)
        ck_assert_int_ne(feed(bytes, (size_t)size), IO_FAILED);
}

static void make_client(int version)
{
    SSL_CTX *settings = SSL_CTX_new(TLS_client_method());

    SSL_CTX_set_max_proto_version(settings, version);
    client = SSL_new(settings);
    SSL_CTX_free(settings);
    SSL_set_bio(client, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_connect_state(client);
    SSL_set_tlsext_host_name(client, "localhost");
    SSL_use_cert_and_key(client, SSL_CTX_get0_certificate(context->ssl),
                         SSL_CTX_get0_privatekey(context->ssl), NULL, 1);
}

static void shake_hands(int piece)
{
    for (int flight = 0; flight < 3; flight++) {
        SSL_do_handshake(client);
        relay(piece);
    }
    ck_assert(SSL_is_init_finished(client) && peer.tls != NULL);
}

static const int versions[] = {TLS1_2_VERSION, TLS1_3_VERSION};

/* The first handshakes fill caches that belong to no connection. */
static void warm_up(void)
{
    is_checking = false;
    for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
        attach();
        make_client(versions[i]);
        shake_hands(4096);
        hang_up();
    }
    is_checking = true;
    attach();
}

static void set_up(void)
{
    struct error error;

    budget = (struct budget){.limit = 64 * MIB};
    context = tls_context_new(&(struct config){.http2 = true}, NULL, &error);
    ck_assert_ptr_nonnull(context);
    warm_up();
}

static void tear_down(void)
{
    hang_up();
    ck_assert_uint_eq(context->held_bytes + budget_used(&budget), 0);
    tls_context_free(context);
}

/* The temporary certificate is its own authority, and the client shows it too. */
static void require_certificates(void)
{
    hang_up();
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context->ssl),
                        SSL_CTX_get0_certificate(context->ssl));
    SSL_CTX_set_purpose(context->ssl, X509_PURPOSE_ANY);
    SSL_CTX_set_verify(context->ssl, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    warm_up();
}

/* ---- Tests ---- */

START_TEST(an_ordinary_connection_is_covered_at_every_byte)
{
    make_client(versions[_i]);
    shake_hands(1);
    SSL_write(client, "hello", 5);
    relay(1);
    ck_assert_int_le(charge(), 2 * counted);
}
END_TEST

/* With the last, the client is asked for a second hello. */
static const char *const groups[] = {"P-521", "ffdhe3072:P-256", "X448:P-256", "ffdhe8192:P-384"};

START_TEST(any_group_and_the_largest_cipher_are_covered)
{
    make_client(TLS1_3_VERSION);
    ck_assert(SSL_set1_groups_list(client, groups[_i]));
    ck_assert(SSL_set_ciphersuites(client, "TLS_AES_256_GCM_SHA384"));
    shake_hands(100);
}
END_TEST

START_TEST(a_size_that_a_hello_only_announces_is_covered)
{
    static const unsigned char start[] = {22, 3, 1, 0, 4, 1, 0x02, 0x01, 0x44};

    ck_assert_int_eq(feed(start, sizeof(start)), IO_AGAIN);
}
END_TEST

static unsigned char *put_size(unsigned char *at, size_t size)
{
    *at++ = (unsigned char)(size >> 8);
    *at++ = (unsigned char)size;
    return at;
}

static unsigned char *put_many(unsigned char *at, const char *item, size_t size, size_t count)
{
    at = put_size(at, size * count);
    while (count-- > 0)
        at = mempcpy(at, item, size);
    return at;
}

/* Each has one list that is as long as can be. */
static const struct {
    int extension; /* -1: the ciphers */
    const char *item;
    size_t size;
} long_lists[] = {
    {-1, "\xc0\x2b", 2},
    {TLSEXT_TYPE_supported_groups, "\0\x17", 2},
    {TLSEXT_TYPE_signature_algorithms, "\4\3", 2},
    {TLSEXT_TYPE_signature_algorithms_cert, "\4\3", 2},
    {TLSEXT_TYPE_application_layer_protocol_negotiation, "\2h2", 3},
    {TLSEXT_TYPE_status_request, "\0\4\xa1\2\x30\0", 6},
    {TLSEXT_TYPE_padding, "\0", 1},
};

static unsigned char *put_extension(unsigned char *at, size_t list, size_t count)
{
    int type = long_lists[list].extension;
    unsigned char *start = put_size(at, (size_t)type) + 2;
    bool is_status = type == TLSEXT_TYPE_status_request;

    *start = TLSEXT_STATUSTYPE_ocsp;
    at = put_many(start + is_status, long_lists[list].item, long_lists[list].size, count);
    at = is_status ? put_size(at, 0) : at;
    put_size(start - 2, (size_t)(at - start));
    return at;
}

START_TEST(a_huge_hello_is_covered)
{
    static unsigned char hello[65536] = {SSL3_MT_CLIENT_HELLO, [4] = 3, 3};
    size_t most = 64000 / long_lists[_i].size;
    unsigned char *at = put_many(hello + 39, long_lists[0].item, 2, _i == 0 ? most : 1);
    unsigned char *extensions = put_size(at, 0x100) + 2; /* after no compression */

    at = extensions;
    for (size_t list = 1; list < ARRAY_SIZE(long_lists); list++)
        at = put_extension(at, list, list == (size_t)_i ? most : 1);
    put_size(extensions - 2, (size_t)(at - extensions));
    put_size(hello + 2, (size_t)(at - hello - 4));

    for (unsigned char *next = hello; next < at; next += 4000) {
        unsigned char header[5] = {SSL3_RT_HANDSHAKE, 3, 1};
        size_t size = MIN((size_t)(at - next), 4000);

        put_size(header + 3, size);
        ck_assert_int_eq(feed(header, sizeof(header)), IO_AGAIN);
        ck_assert_int_eq(feed(next, size), IO_AGAIN);
    }
    ck_assert_int_eq(SSL_get_state(((struct tls_socket *)server.state)->ssl), TLS_ST_SW_SRVR_DONE);
}
END_TEST

START_TEST(a_hello_that_names_thousands_of_authorities_is_covered)
{
    STACK_OF(X509_NAME) *names = sk_X509_NAME_new_null();

    for (int i = 0; i < 15000; i++)
        sk_X509_NAME_push(names, X509_NAME_new());
    make_client(TLS1_3_VERSION);
    SSL_set0_CA_list(client, names);
    shake_hands(4096);
}
END_TEST

START_TEST(a_huge_chain_is_covered_and_then_dropped)
{
    require_certificates();
    make_client(versions[_i]);
    for (int i = 0; i < 150; i++)
        SSL_add1_chain_cert(client, SSL_CTX_get0_certificate(context->ssl));
    shake_hands(50);
    ck_assert_uint_lt(charge(), 48 * 1024);
}
END_TEST

START_TEST(a_resumed_session_with_a_certificate_is_covered)
{
    char byte;

    require_certificates();
    make_client(versions[_i]);
    shake_hands(4096);
    SSL_read(client, &byte, 1); /* takes the ticket */
    SSL_shutdown(client);

    SSL_SESSION *session = SSL_get1_session(client);
    hang_up();
    attach();
    make_client(versions[_i]);
    SSL_set_session(client, session);
    SSL_SESSION_free(session);
    shake_hands(7);
    ck_assert(SSL_session_reused(client));
}
END_TEST

START_TEST(a_handshake_message_on_an_established_connection_is_covered)
{
    make_client(versions[_i]);
    shake_hands(4096);
    if (versions[_i] == TLS1_3_VERSION)
        ck_assert(SSL_key_update(client, SSL_KEY_UPDATE_NOT_REQUESTED));
    else
        ck_assert(SSL_renegotiate(client));
    SSL_do_handshake(client);
    relay(1);
}
END_TEST

START_TEST(output_that_is_not_read_is_charged)
{
    static char text[1000];

    make_client(TLS1_3_VERSION);
    shake_hands(4096);
    while (server.transport->write(&server, &(struct iovec){text, sizeof(text)}, 1) > 0) {
    }

    size_t held = ((struct tls_socket *)server.state)->bio.held.capacity;
    ck_assert_uint_gt(held, 0);
    ck_assert_uint_eq(budget_used(&budget), context->sockets.held + held);
}
END_TEST

START_TEST(a_handshake_that_does_not_fit_is_refused_and_freed)
{
    static const unsigned char start[] = {22, 3, 1, 0, 4, 1, 0x02, 0x01, 0x44};
    size_t others = 2 * MIB + budget.limit / 16 * 7 - (_i == 1 ? 100 * 1024 : 0);

    context->held_bytes += others;
    budget_overdraw(&context->account, others - 2 * MIB);
    ck_assert_int_eq(feed(start, sizeof(start)), IO_NO_ROOM);
    ck_assert_int_le(counted, 0);
    budget_give(&context->account, others - 2 * MIB);
    context->held_bytes -= others;
}
END_TEST

START_TEST(growth_ends_a_connection_only_once_the_budget_is_exhausted)
{
    static const unsigned char header[] = {SSL3_RT_APPLICATION_DATA, 3, 3, 0x40, 0};
    size_t others = 2 * MIB;
    size_t taken = budget.limit + (_i == 1 ? BUDGET_OVERDRAFT_BYTES + 1 : 0);

    make_client(TLS1_3_VERSION);
    shake_hands(4096);
    context->held_bytes += others;
    budget_overdraw(&budget, taken);
    ck_assert_int_eq(feed(header, sizeof(header)), _i == 1 ? IO_FAILED : IO_AGAIN);
    ck_assert_str_eq(peer.tls->server_name, "localhost");
    budget_give(&budget, taken);
    context->held_bytes -= others;
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("tls_memory", &tests);

    if (!CRYPTO_set_mem_functions(on_malloc, on_realloc, on_free))
        abort();
    tcase_set_timeout(tests, 60);
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, an_ordinary_connection_is_covered_at_every_byte, 0, 2);
    tcase_add_loop_test(tests, any_group_and_the_largest_cipher_are_covered, 0, ARRAY_SIZE(groups));
    tcase_add_test(tests, a_size_that_a_hello_only_announces_is_covered);
    tcase_add_loop_test(tests, a_huge_hello_is_covered, 0, ARRAY_SIZE(long_lists));
    tcase_add_test(tests, a_hello_that_names_thousands_of_authorities_is_covered);
    tcase_add_loop_test(tests, a_huge_chain_is_covered_and_then_dropped, 0, 2);
    tcase_add_loop_test(tests, a_resumed_session_with_a_certificate_is_covered, 0, 2);
    tcase_add_loop_test(tests, a_handshake_message_on_an_established_connection_is_covered, 0, 2);
    tcase_add_test(tests, output_that_is_not_read_is_charged);
    tcase_add_loop_test(tests, a_handshake_that_does_not_fit_is_refused_and_freed, 0, 2);
    tcase_add_loop_test(tests, growth_ends_a_connection_only_once_the_budget_is_exhausted, 0, 2);
    return suite;
}
