#include "proto/media_type.h"

#include <stdlib.h>

#include "proto/ascii.h"

#define TEXT(subtype) "text/" subtype "; charset=utf-8"
#define OFFICE(kind) "application/vnd.openxmlformats-officedocument." kind
#define OPEN_DOCUMENT(kind) "application/vnd.oasis.opendocument." kind

struct row {
    char extension[sizeof("webmanifest")];
    const char *type;
};

/* Sorted, for bsearch. */
static const struct row rows[] = {
    {"3gp", "video/3gpp"},
    {"3gpp", "video/3gpp"},
    {"7z", "application/x-7z-compressed"},
    {"aac", "audio/aac"},
    {"ai", "application/postscript"},
    {"apng", "image/apng"},
    {"asf", "video/x-ms-asf"},
    {"asx", "video/x-ms-asf"},
    {"atom", "application/atom+xml"},
    {"avi", "video/x-msvideo"},
    {"avif", "image/avif"},
    {"bmp", "image/bmp"},
    {"bz2", "application/x-bzip2"},
    {"cco", "application/x-cocoa"},
    {"crt", "application/x-x509-ca-cert"},
    {"css", TEXT("css")},
    {"csv", TEXT("csv")},
    {"der", "application/x-x509-ca-cert"},
    {"doc", "application/msword"},
    {"docx", OFFICE("wordprocessingml.document")},
    {"ear", "application/java-archive"},
    {"eot", "application/vnd.ms-fontobject"},
    {"eps", "application/postscript"},
    {"epub", "application/epub+zip"},
    {"flac", "audio/flac"},
    {"flv", "video/x-flv"},
    {"gif", "image/gif"},
    {"gz", "application/gzip"},
    {"heic", "image/heic"},
    {"hqx", "application/mac-binhex40"},
    {"htc", TEXT("x-component")},
    {"htm", MEDIA_TYPE_HTML},
    {"html", MEDIA_TYPE_HTML},
    {"ico", "image/vnd.microsoft.icon"},
    {"ics", TEXT("calendar")},
    {"jad", TEXT("vnd.sun.j2me.app-descriptor")},
    {"jar", "application/java-archive"},
    {"jardiff", "application/x-java-archive-diff"},
    {"jng", "image/x-jng"},
    {"jnlp", "application/x-java-jnlp-file"},
    {"jpeg", "image/jpeg"},
    {"jpg", "image/jpeg"},
    {"js", TEXT("javascript")},
    {"json", MEDIA_TYPE_JSON},
    {"jsonl", "application/x-ndjson"},
    {"jxl", "image/jxl"},
    {"kar", "audio/midi"},
    {"kml", "application/vnd.google-earth.kml+xml"},
    {"kmz", "application/vnd.google-earth.kmz"},
    {"m3u8", "application/vnd.apple.mpegurl"},
    {"m4a", "audio/mp4"},
    {"m4v", "video/x-m4v"},
    {"map", MEDIA_TYPE_JSON},
    {"md", TEXT("markdown")},
    {"mid", "audio/midi"},
    {"midi", "audio/midi"},
    {"mjs", TEXT("javascript")},
    {"mkv", "video/x-matroska"},
    {"mml", TEXT("mathml")},
    {"mng", "video/x-mng"},
    {"mov", "video/quicktime"},
    {"mp3", "audio/mpeg"},
    {"mp4", "video/mp4"},
    {"mpd", "application/dash+xml"},
    {"mpeg", "video/mpeg"},
    {"mpg", "video/mpeg"},
    {"ndjson", "application/x-ndjson"},
    {"odg", OPEN_DOCUMENT("graphics")},
    {"odp", OPEN_DOCUMENT("presentation")},
    {"ods", OPEN_DOCUMENT("spreadsheet")},
    {"odt", OPEN_DOCUMENT("text")},
    {"oga", "audio/ogg"},
    {"ogg", "audio/ogg"},
    {"ogv", "video/ogg"},
    {"opus", "audio/ogg"},
    {"otf", "font/otf"},
    {"pdb", "application/x-pilot"},
    {"pdf", "application/pdf"},
    {"pem", "application/x-x509-ca-cert"},
    {"pl", "application/x-perl"},
    {"pm", "application/x-perl"},
    {"png", "image/png"},
    {"ppt", "application/vnd.ms-powerpoint"},
    {"pptx", OFFICE("presentationml.presentation")},
    {"prc", "application/x-pilot"},
    {"ps", "application/postscript"},
    {"ra", "audio/x-realaudio"},
    {"rar", "application/vnd.rar"},
    {"rpm", "application/x-redhat-package-manager"},
    {"rss", "application/rss+xml"},
    {"rtf", "application/rtf"},
    {"run", "application/x-makeself"},
    {"sea", "application/x-sea"},
    {"shtml", MEDIA_TYPE_HTML},
    {"sit", "application/x-stuffit"},
    {"sse", "text/event-stream"},
    {"svg", "image/svg+xml"},
    {"svgz", "image/svg+xml"},
    {"swf", "application/x-shockwave-flash"},
    {"tar", "application/x-tar"},
    {"tcl", "application/x-tcl"},
    {"tif", "image/tiff"},
    {"tiff", "image/tiff"},
    {"tk", "application/x-tcl"},
    {"ts", "video/mp2t"},
    {"ttf", "font/ttf"},
    {"txt", MEDIA_TYPE_TEXT},
    {"vtt", TEXT("vtt")},
    {"war", "application/java-archive"},
    {"wasm", "application/wasm"},
    {"wav", "audio/wav"},
    {"wbmp", "image/vnd.wap.wbmp"},
    {"webm", "video/webm"},
    {"webmanifest", "application/manifest+json"},
    {"webp", "image/webp"},
    {"wml", TEXT("vnd.wap.wml")},
    {"wmlc", "application/vnd.wap.wmlc"},
    {"wmv", "video/x-ms-wmv"},
    {"woff", "font/woff"},
    {"woff2", "font/woff2"},
    {"xhtml", "application/xhtml+xml"},
    {"xls", "application/vnd.ms-excel"},
    {"xlsx", OFFICE("spreadsheetml.sheet")},
    {"xml", "application/xml"},
    {"xpi", "application/x-xpinstall"},
    {"xspf", "application/xspf+xml"},
    {"xz", "application/x-xz"},
    {"yaml", "application/yaml"},
    {"yml", "application/yaml"},
    {"zip", "application/zip"},
    {"zst", "application/zstd"},
};

static int compare(const void *wanted, const void *row)
{
    return strcmp(wanted, ((const struct row *)row)->extension);
}

const char *media_type_of_file(struct span name)
{
    const char *dot = name.size > 0 ? memrchr(name.data, '.', name.size) : NULL;
    if (dot == NULL)
        return MEDIA_TYPE_BINARY;

    struct span extension = span_between(dot + 1, name.data + name.size);
    char wanted[sizeof(rows->extension)] = "";
    if (extension.size >= sizeof(wanted))
        return MEDIA_TYPE_BINARY;
    for (size_t i = 0; i < extension.size; i++)
        wanted[i] = ascii_lower(extension.data[i]);

    const struct row *row =
        bsearch(wanted, rows, sizeof(rows) / sizeof(rows[0]), sizeof(rows[0]), compare);
    return row != NULL ? row->type : MEDIA_TYPE_BINARY;
}
