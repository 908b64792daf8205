#include "compile/source/headers.h"

#include <time.h>
#include <unistd.h>

#include "compile/compile.h"

static void destroy(void *self) {
    hri_headers *headers = self;
    free(headers->files.items);
    hri_map_free(&headers->by_path);
    hri_strings_free(&headers->pool);
    free(headers);
}

hr_status hri_headers_new(hri_headers **headers) {
    *headers = HRI_NEW(hri_headers);
    if (!*headers) return HR_ERROR_OUT_OF_MEMORY;
    hri_object_init(*headers, destroy);
    (*headers)->folder = "";
    return HR_OK;
}

static bool has_room(const hri_headers *headers, const hri_header *file) {
    return file->is_users && file->state != HRI_ABSENT &&
           file->size <= HRI_KEPT_HEADER_BYTES - headers->kept_size;
}

static void keep(hri_headers *headers, hri_header *file, const char *bytes) {
    file->bytes = NULL;
    if (!bytes || !has_room(headers, file)) return;
    file->bytes = hri_strings_add_bytes(&headers->pool, bytes, file->size);
    headers->kept_size += file->size;
}

hr_status hri_headers_add(hri_headers *headers, hri_header file) {
    file.path = hri_strings_add(&headers->pool, file.path);
    keep(headers, &file, file.bytes);
    if (!file.path || headers->pool.status != HR_OK) return HR_ERROR_OUT_OF_MEMORY;
    if (file.is_users && file.state != HRI_ABSENT)
        HRI_TRY(hri_map_set(&headers->by_path, file.path, strlen(file.path), headers->files.count));
    return HRI_PUSH(&headers->files, file);
}

static hri_digest stamp_of(const struct stat *facts) {
    const int64_t parts[] = {(int64_t)facts->st_ino, facts->st_size,        facts->st_mtim.tv_sec,
                             facts->st_mtim.tv_nsec, facts->st_ctim.tv_sec, facts->st_ctim.tv_nsec};
    return hri_hash(parts, sizeof parts);
}

hri_header hri_header_of(const char *path, const hri_text *bytes, const struct stat *facts) {
    enum { COARSEST_TICK = 2 }; /* of a file system's clock, in seconds */
    return (hri_header){.path = path,
                        .state =
                            time(NULL) - facts->st_ctime > COARSEST_TICK ? HRI_SETTLED : HRI_RECENT,
                        .stamp = stamp_of(facts),
                        .contents = hri_hash(bytes->data, bytes->size),
                        .bytes = hri_text_string(bytes),
                        .size = bytes->size};
}

const hri_header *hri_headers_find(const hri_headers *headers, const char *path) {
    const uintptr_t *index = hri_map_find(&headers->by_path, path, strlen(path));
    return index ? &headers->files.items[*index] : NULL;
}

bool hri_headers_locate(const hri_headers *headers, const char *path, hri_path *full) {
    if (path[0] == '/' || !headers->folder[0]) return hri_path_format(full, "%s", path);
    return hri_path_format(full, "%s/%s", headers->folder,
                           strncmp(path, "./", 2) ? path : path + 2);
}

hr_status hri_headers_read(const hri_headers *headers, const hri_header *file, hri_text *bytes) {
    if (file->bytes) {
        hri_text_append(bytes, file->bytes, file->size);
        return bytes->status;
    }
    hri_path path;
    struct stat facts;
    hri_headers_locate(headers, file->path, &path);
    if (hri_file_read_path(path.text, HRI_MAX_SOURCE_SIZE, bytes, &facts) &&
        hri_digest_equal(hri_hash(bytes->data, bytes->size), file->contents))
        return HR_OK;
    HRI_TRY(bytes->status);
    return hri_fail(HR_ERROR_STATE,
                    "%s has changed since the source was compiled, and a module keeps only %d MiB "
                    "of headers; compile the source again",
                    path.text, HRI_KEPT_HEADER_BYTES >> 20);
}

hr_status hri_headers_fill(hri_headers *headers) {
    hr_status status = HR_OK;
    for (size_t i = 0; i < headers->files.count && status == HR_OK; i++) {
        hri_header *file = &headers->files.items[i];
        if (file->bytes || !has_room(headers, file)) continue;
        hri_text bytes = {0};
        status = hri_headers_read(headers, file, &bytes);
        if (status == HR_OK) keep(headers, file, hri_text_string(&bytes));
        hri_text_free(&bytes);
    }
    return status == HR_OK ? headers->pool.status : status;
}

static bool is_current(const hri_headers *headers, hri_header file) {
    struct stat facts;
    if (stat(file.path, &facts) != 0) return file.state == HRI_ABSENT;
    if (file.state == HRI_ABSENT) return false;
    if (file.state == HRI_SETTLED && hri_digest_equal(file.stamp, stamp_of(&facts))) return true;
    hri_text bytes = {0};
    file.bytes = NULL;
    const bool is_same = hri_headers_read(headers, &file, &bytes) == HR_OK;
    hri_text_free(&bytes);
    return is_same;
}

bool hri_headers_are_current(const hri_headers *headers, bool only_users) {
    hri_path here;
    if (headers->folder[0] &&
        (!getcwd(here.text, sizeof here.text) || strcmp(here.text, headers->folder) != 0))
        return false;
    for (size_t i = 0; i < headers->files.count; i++) {
        const hri_header *file = &headers->files.items[i];
        if ((file->is_users || !only_users) && !is_current(headers, *file)) return false;
    }
    return true;
}

void hri_headers_put(hri_text *out, const hri_headers *headers, bool with_bytes) {
    hri_put_string(out, headers->folder);
    hri_put_number(out, headers->is_unsure);
    hri_put_number(out, headers->files.count);
    for (size_t i = 0; i < headers->files.count; i++) {
        const hri_header *file = &headers->files.items[i];
        hri_put_string(out, file->path);
        hri_put_number(out, file->is_users);
        hri_put_number(out, file->state);
        if (file->state == HRI_ABSENT) continue;
        hri_put_digest(out, file->stamp);
        hri_put_digest(out, file->contents);
        hri_put_number(out, with_bytes && file->bytes);
        if (with_bytes && file->bytes)
            hri_put_bytes(out, file->bytes, file->size);
        else
            hri_put_number(out, file->size);
    }
}

static hri_header get_file(hri_reader *in) {
    hri_header file = {.path = hri_get_string(in)};
    file.is_users = hri_get_number(in, 1);
    file.state = (hri_header_state)hri_get_number(in, HRI_RECENT);
    if (file.state == HRI_ABSENT) return file;
    file.stamp = hri_get_digest(in);
    file.contents = hri_get_digest(in);
    if (hri_get_number(in, 1))
        file.bytes = hri_get_bytes(in, &file.size);
    else
        file.size = hri_get_number(in, HRI_MAX_SOURCE_SIZE);
    return file;
}

hr_status hri_headers_get(hri_reader *in, hri_headers **headers) {
    hri_headers *made;
    HRI_TRY(hri_headers_new(&made));
    made->folder = hri_strings_add(&made->pool, hri_get_string(in));
    made->is_unsure = hri_get_number(in, 1);
    hr_status status = made->pool.status;
    for (size_t left = hri_get_number(in, in->left); left && status == HR_OK && !in->is_bad; left--)
        status = hri_headers_add(made, get_file(in));
    if (status == HR_OK)
        *headers = made;
    else
        hri_release(made);
    return status;
}
