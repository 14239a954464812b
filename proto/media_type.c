#include "proto/media_type.h"

#define TEXT(subtype) "text/" subtype "; charset=utf-8"

static const struct {
    struct span extension;
    const char *type;
} types[] = {
    {SPAN_INIT(".avif"), "image/avif"},
    {SPAN_INIT(".css"), TEXT("css")},
    {SPAN_INIT(".csv"), TEXT("csv")},
    {SPAN_INIT(".gif"), "image/gif"},
    {SPAN_INIT(".gz"), "application/gzip"},
    {SPAN_INIT(".htm"), MEDIA_TYPE_HTML},
    {SPAN_INIT(".html"), MEDIA_TYPE_HTML},
    {SPAN_INIT(".ico"), "image/vnd.microsoft.icon"},
    {SPAN_INIT(".jpeg"), "image/jpeg"},
    {SPAN_INIT(".jpg"), "image/jpeg"},
    {SPAN_INIT(".js"), TEXT("javascript")},
    {SPAN_INIT(".json"), MEDIA_TYPE_JSON},
    {SPAN_INIT(".md"), TEXT("markdown")},
    {SPAN_INIT(".mjs"), TEXT("javascript")},
    {SPAN_INIT(".mp3"), "audio/mpeg"},
    {SPAN_INIT(".mp4"), "video/mp4"},
    {SPAN_INIT(".ndjson"), "application/x-ndjson"},
    {SPAN_INIT(".pdf"), "application/pdf"},
    {SPAN_INIT(".png"), "image/png"},
    {SPAN_INIT(".svg"), "image/svg+xml"},
    {SPAN_INIT(".txt"), MEDIA_TYPE_TEXT},
    {SPAN_INIT(".wasm"), "application/wasm"},
    {SPAN_INIT(".webp"), "image/webp"},
    {SPAN_INIT(".woff2"), "font/woff2"},
    {SPAN_INIT(".xml"), "application/xml"},
    {SPAN_INIT(".yaml"), "application/yaml"},
    {SPAN_INIT(".yml"), "application/yaml"},
    {SPAN_INIT(".zip"), "application/zip"},
};

const char *media_type_of_file(struct span name)
{
    const char *dot = name.size > 0 ? memrchr(name.data, '.', name.size) : NULL;

    for (size_t i = 0; dot != NULL && i < sizeof(types) / sizeof(types[0]); i++) {
        if (span_equals_nocase(span_between(dot, name.data + name.size), types[i].extension))
            return types[i].type;
    }
    return MEDIA_TYPE_BINARY;
}
