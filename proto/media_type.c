#include "proto/media_type.h"

#define TEXT(subtype) "text/" subtype "; charset=utf-8"

static const struct {
    const char *extension;
    const char *type;
} types[] = {
    {".avif", "image/avif"},
    {".css", TEXT("css")},
    {".csv", TEXT("csv")},
    {".gif", "image/gif"},
    {".gz", "application/gzip"},
    {".htm", MEDIA_TYPE_HTML},
    {".html", MEDIA_TYPE_HTML},
    {".ico", "image/vnd.microsoft.icon"},
    {".jpeg", "image/jpeg"},
    {".jpg", "image/jpeg"},
    {".js", TEXT("javascript")},
    {".json", MEDIA_TYPE_JSON},
    {".md", TEXT("markdown")},
    {".mjs", TEXT("javascript")},
    {".mp3", "audio/mpeg"},
    {".mp4", "video/mp4"},
    {".ndjson", "application/x-ndjson"},
    {".pdf", "application/pdf"},
    {".png", "image/png"},
    {".svg", "image/svg+xml"},
    {".txt", MEDIA_TYPE_TEXT},
    {".wasm", "application/wasm"},
    {".webp", "image/webp"},
    {".woff2", "font/woff2"},
    {".xml", "application/xml"},
    {".yaml", "application/yaml"},
    {".yml", "application/yaml"},
    {".zip", "application/zip"},
};

const char *media_type_of_file(struct span name)
{
    for (size_t i = 0; i < sizeof(types) / sizeof(types[0]); i++) {
        struct span extension = span_of(types[i].extension);

        if (name.size >= extension.size &&
            span_equals_nocase(span_after(name, name.size - extension.size), extension))
            return types[i].type;
    }
    return MEDIA_TYPE_BINARY;
}
