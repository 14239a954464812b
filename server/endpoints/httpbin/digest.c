/* /digest-auth (RFC 7616). Like the other schemes here it guards nothing, so any nonce is taken. As
 * in httpbin, the client's cookies carry the count after which a nonce goes stale. */
#include <inttypes.h>
#include <stdio.h>

#include "proto/http_reply.h"
#include "server/base/macros.h"
#include "server/endpoints/httpbin/httpbin.h"
#include "server/endpoints/shared/hash.h"
#include "server/endpoints/shared/param.h"
#include "server/endpoints/shared/random.h"

#define REALM "Fake Realm"
#define NEVER SPAN("never")
#define MARK_NAME "fake" /* the cookie that ?require-cookie looks for */
#define MARK_VALUE SPAN("fake_value")

static const struct algorithm {
    const char *name;
    const struct nettle_hash *hash;
} algorithms[] = {
    {"MD5", &nettle_md5},
    {"SHA-256", &nettle_sha256},
    {"SHA-512", &nettle_sha512},
    {"SHA-512-256", &nettle_sha512_256},
};

/* What the URL asks for. */
struct terms {
    const char *qop; /* NULL: either */
    struct span user;
    struct span password;
    const struct algorithm *algorithm;
    struct span stale_after;
    bool requires_cookie;
};

static bool read_algorithm(struct param name, struct terms *terms)
{
    for (size_t i = 0; i < ARRAY_SIZE(algorithms); i++) {
        terms->algorithm = &algorithms[i];
        if (name.text.size == 0 || span_equals_nocase(name.text, span_of(algorithms[i].name)))
            return true;
    }
    return param_refuse(name, "MD5, SHA-256, SHA-512 or SHA-512-256");
}

static bool read_stale_after(struct param count, struct terms *terms)
{
    uint64_t number;

    terms->stale_after = count.text.size > 0 ? count.text : NEVER;
    return span_equals_nocase(terms->stale_after, NEVER) || span_to_number(count.text, &number) ||
           param_refuse(count, "a whole number, or never");
}

static bool read_terms(tpoold_request_t *request, struct terms *terms)
{
    struct span qop = param_from_path(request, "qop").text;

    *terms = (struct terms){.user = param_from_segment(request, "user", 1).text,
                            .password = param_from_segment(request, "password", 2).text};
    if (span_equals_nocase(qop, SPAN("auth")))
        terms->qop = "auth";
    else if (span_equals_nocase(qop, SPAN("auth-int")))
        terms->qop = "auth-int";
    if (terms->user.size == 0 || terms->password.size == 0) {
        tpoold_error(request, 400, "the path must end in /QOP/USER/PASSWORD");
        return false;
    }
    return read_algorithm(param_from_segment(request, "algorithm", 3), terms) &&
           read_stale_after(param_from_segment(request, "stale_after", 4), terms) &&
           param_flag(param_from_query(request, "require-cookie"), &terms->requires_cookie);
}

/* Takes a token or a quoted string, and the comma after it, off `rest`. */
static struct span take_value(struct span *rest, char *room)
{
    size_t size = 0;
    size_t at = 1;

    *rest = span_trim(*rest);
    if (!span_starts_with(*rest, SPAN("\"")))
        return span_trim(span_cut(rest, ','));

    for (; at < rest->size && rest->data[at] != '"'; at++) {
        at += rest->data[at] == '\\' && at + 1 < rest->size;
        room[size++] = rest->data[at];
    }
    *rest = span_after(*rest, at);
    span_cut(rest, ',');
    return (struct span){room, size};
}

/* The value of that name in a list of name=value; empty if there is none. */
static struct span given(tpoold_request_t *request, const char *name)
{
    struct span rest = auth_credentials(request, SPAN("Digest"));
    char *room = request_alloc(request, rest.size);

    while (room != NULL && rest.size > 0) {
        struct span key = span_trim(span_cut(&rest, '='));
        struct span value = take_value(&rest, room);

        if (span_equals_nocase(key, span_of(name)))
            return value;
    }
    return SPAN("");
}

/* Of the parts, with colons between them. */
static struct span hash_joined(const struct terms *terms, const struct span *parts, size_t count,
                               char hex[HASH_HEX_MAX])
{
    struct hash hash;

    hash_start(&hash, terms->algorithm->hash);
    for (size_t i = 0; i < count; i++) {
        hash_add(&hash, i > 0 ? SPAN(":") : SPAN(""));
        hash_add(&hash, parts[i]);
    }
    return hash_finish(&hash, hex);
}

/* RFC 7616 3.4.1. Without a qop, the older form of RFC 2069. */
static bool has_right_response(tpoold_request_t *request, const struct terms *terms,
                               struct span qop)
{
    char hex[4][HASH_HEX_MAX];
    struct span body = request_body(request);
    bool covers_body = span_equals(qop, SPAN("auth-int"));
    struct span a1[] = {terms->user, SPAN(REALM), terms->password};
    struct span a2[] = {request_method(request), given(request, "uri"),
                        covers_body ? hash_joined(terms, &body, 1, hex[0]) : SPAN("")};
    struct span all[6] = {hash_joined(terms, a1, 3, hex[1]), given(request, "nonce")};
    size_t count = 2;

    if (qop.size > 0) {
        all[count++] = given(request, "nc");
        all[count++] = given(request, "cnonce");
        all[count++] = qop;
    }
    all[count++] = hash_joined(terms, a2, covers_body ? 3 : 2, hex[2]);
    return span_equals_nocase(hash_joined(terms, all, count, hex[3]), given(request, "response"));
}

static bool is_authentic(tpoold_request_t *request, const struct terms *terms)
{
    struct span qop = given(request, "qop");
    struct span query = given(request, "uri");
    struct span path = span_cut(&query, '?');
    bool is_offered = terms->qop != NULL ? span_equals(qop, span_of(terms->qop))
                                         : qop.size == 0 || span_equals(qop, SPAN("auth")) ||
                                               span_equals(qop, SPAN("auth-int"));

    return is_offered && span_equals(given(request, "username"), terms->user) &&
           span_equals(path, request_path(request)) && span_equals(query, request_query(request)) &&
           has_right_response(request, terms, qop);
}

static void challenge(tpoold_request_t *request, const struct terms *terms, bool stale)
{
    struct span used_nonce = given(request, "nonce");
    char value[256];

    snprintf(value, sizeof(value),
             "Digest realm=\"" REALM "\", nonce=\"%016" PRIx64 "%016" PRIx64 "\", qop=\"%s\", "
             "opaque=\"%016" PRIx64 "\", algorithm=%s, stale=%s",
             random_next(), random_next(), terms->qop != NULL ? terms->qop : "auth,auth-int",
             random_next(), terms->algorithm->name, stale ? "TRUE" : "FALSE");
    tpoold_set_status(request, 401);
    tpoold_add_header(request, "WWW-Authenticate", value);
    cookies_add(request, "stale_after", terms->stale_after);
    if (used_nonce.size > 0)
        cookies_add(request, "last_nonce", used_nonce);
}

static void judge(tpoold_request_t *request, const struct terms *terms,
                  const struct fields *cookies)
{
    struct span last_nonce = fields_find(cookies, SPAN("last_nonce"));
    uint64_t uses_left = 0;
    bool is_counted = span_to_number(fields_find(cookies, SPAN("stale_after")), &uses_left);
    char digits[HTTP_NUMBER_MAX];

    if (!is_authentic(request, terms)) {
        challenge(request, terms, false);
    } else if ((is_counted && uses_left == 0) ||
               (last_nonce.size > 0 && span_equals(last_nonce, given(request, "nonce")))) {
        challenge(request, terms, true);
    } else {
        if (is_counted)
            cookies_add(request, "stale_after",
                        span_between(digits, http_put_number(digits, uses_left - 1)));
        auth_welcome(request, "user", terms->user);
    }
}

void digest_check(tpoold_request_t *request)
{
    struct terms terms;
    if (!read_terms(request, &terms))
        return;

    struct fields cookies = cookies_read(request);
    if (auth_credentials(request, SPAN("Digest")).size == 0 ||
        (terms.requires_cookie && cookies.count == 0))
        challenge(request, &terms, false);
    else if (terms.requires_cookie &&
             !span_equals(fields_find(&cookies, SPAN(MARK_NAME)), MARK_VALUE))
        tpoold_error(request, 403, "the cookie that came with the challenge is missing");
    else
        judge(request, &terms, &cookies);
    cookies_add(request, MARK_NAME, MARK_VALUE);
}
