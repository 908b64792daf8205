/* An entry is one file, published by rename: a sealed head (the key and the record of headers),
 * then the saved image, which has its own seal. The entries are spread over a few folders, each
 * with its share of the size cap, so that a store never has to look at them all. */
#include "compile/cache/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "compile/image/image.h"

#define TEMPORARY_SUFFIX ".XXXXXX"

enum { NAME_LENGTH = 32, HOUR = 3600, BLOCK = 4096 };

static bool root_path(hri_path *path) {
    const char *root = hri_environment("HEADRACE_CACHE_DIR"), *below = "";
    if (!root) {
        root = hri_environment("XDG_CACHE_HOME");
        below = "/headrace";
    }
    if (!root) {
        root = hri_environment("HOME");
        below = "/.cache/headrace";
    }
    return root && hri_path_format(path, "%s%s", root, below);
}

static bool entry_path(hri_digest key, hri_path *path) {
    hri_path root;
    return root_path(&root) &&
           hri_path_format(path, "%s/code-%" PRIx64 "/%016" PRIx64 "%016" PRIx64, root.text,
                           key.words[1] % HRI_CACHE_SHARDS, key.words[0], key.words[1]);
}

static hri_image *read_entry(hri_digest key, const hri_text *entry, hri_headers **headers) {
    hri_reader in = {entry->data, entry->size, false};
    size_t size;
    const char *bytes = hri_get_bytes(&in, &size);
    hri_reader head = hri_read_sealed(bytes, size);
    hri_headers *record = NULL;
    hri_image *image = NULL;
    if (hri_digest_equal(hri_get_digest(&head), key) && hri_headers_get(&head, &record) == HR_OK &&
        !head.is_bad && hri_headers_are_current(record, false) &&
        (!headers || hri_headers_fill(record) == HR_OK) &&
        hri_image_restore(in.at, in.left, &image) == HR_OK) {
        image->is_from_cache = true;
        if (headers) *headers = hri_retain(record);
    }
    hri_release(record);
    return image;
}

hri_image *hri_cache_load(hri_digest key, hri_headers **headers) {
    hri_path path;
    hri_text entry = {0};
    struct stat facts;
    hri_image *image = NULL;
    if (entry_path(key, &path) &&
        hri_file_read_path(path.text, HRI_CACHE_SHARD_SIZE, &entry, &facts))
        image = read_entry(key, &entry, headers);
    /* The oldest entries are the first to go, so one in use is made young again now and then. */
    if (image && time(NULL) - facts.st_mtime > HOUR) utimensat(AT_FDCWD, path.text, NULL, 0);
    hri_text_free(&entry);
    return image;
}

typedef struct old_entry {
    char name[NAME_LENGTH + 1];
    struct timespec used;
    size_t size;
} old_entry;

static int by_last_use(const void *left, const void *right) {
    const struct timespec a = ((const old_entry *)left)->used, b = ((const old_entry *)right)->used;
    if (a.tv_sec != b.tv_sec) return a.tv_sec < b.tv_sec ? -1 : 1;
    return (a.tv_nsec > b.tv_nsec) - (a.tv_nsec < b.tv_nsec);
}

/* Removes what killed writers left, and the oldest entries until `wanted` more bytes fit. Files
 * with other names are not ours, and are left alone. */
static void make_room(const char *shard, size_t wanted) {
    DIR *folder = opendir(shard);
    if (!folder) return;
    const int base = dirfd(folder);
    HRI_VECTOR(old_entry) entries = {0};
    size_t total = wanted;
    for (const struct dirent *found = readdir(folder); found && base >= 0;
         found = readdir(folder)) {
        const char *name = found->d_name;
        struct stat facts;
        if (strspn(name, "0123456789abcdef") != NAME_LENGTH ||
            fstatat(base, name, &facts, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (name[NAME_LENGTH]) {
            if (name[NAME_LENGTH] == '.' &&
                strlen(name + NAME_LENGTH) == strlen(TEMPORARY_SUFFIX) &&
                time(NULL) - facts.st_mtime > HOUR)
                unlinkat(base, name, 0);
            continue;
        }
        old_entry entry = {.used = facts.st_mtim, .size = (size_t)facts.st_size + BLOCK};
        memcpy(entry.name, name, NAME_LENGTH);
        if (HRI_RESERVE(&entries, entries.count + 1) != HR_OK) break;
        entries.items[entries.count++] = entry;
        total += entry.size;
    }
    if (total > HRI_CACHE_SHARD_SIZE && entries.count)
        qsort(entries.items, entries.count, sizeof *entries.items, by_last_use);
    for (size_t i = 0; i < entries.count && total > HRI_CACHE_SHARD_SIZE; i++) {
        unlinkat(base, entries.items[i].name, 0);
        total -= entries.items[i].size;
    }
    free(entries.items);
    closedir(folder);
}

static void make_folders(hri_path *path) {
    for (char *slash = path->text; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path->text, 0700);
        *slash = '/';
    }
}

static void publish(hri_path *path, const hri_text *head, const char *image, size_t size) {
    hri_path other;
    if (head->size + size > HRI_CACHE_SHARD_SIZE) return;
    make_folders(path);
    hri_path_folder(&other, path->text);
    make_room(other.text, head->size + size);
    if (!hri_path_format(&other, "%s" TEMPORARY_SUFFIX, path->text)) return;
    const int file = mkostemp(other.text, O_CLOEXEC);
    if (file < 0) return;
    const bool is_written =
        hri_file_write(file, head->data, head->size) && hri_file_write(file, image, size);
    if (close(file) != 0 || !is_written || rename(other.text, path->text) != 0) unlink(other.text);
}

void hri_cache_store(hri_digest key, const hri_headers *headers, const hri_image *image) {
    hri_path path;
    if (!entry_path(key, &path)) return;
    hri_text sealed = {0}, head = {0};
    hri_put_digest(&sealed, key);
    hri_headers_put(&sealed, headers ? headers : &(hri_headers){.folder = ""}, false);
    hri_put_seal(&sealed);
    hri_put_bytes(&head, sealed.data, sealed.size);
    char *saved = NULL;
    size_t size;
    if (sealed.status == HR_OK && head.status == HR_OK &&
        hri_image_save(image, &saved, &size) == HR_OK)
        publish(&path, &head, saved, size);
    free(saved);
    hri_text_free(&head);
    hri_text_free(&sealed);
}

/* Only a write shows a full disk, and each shard may have another owner. */
hr_status hri_cache_check(hri_path *folder) {
    if (!root_path(folder))
        return hri_fail(HR_ERROR_UNAVAILABLE,
                        "HEADRACE_CACHE_DIR, XDG_CACHE_HOME and HOME are unset or too long");
    for (uint64_t shard = 0; shard < HRI_CACHE_SHARDS; shard++) {
        hri_path entry, trial;
        if (!entry_path((hri_digest){{0, shard}}, &entry) ||
            !hri_path_format(&trial, "%s" TEMPORARY_SUFFIX, entry.text))
            return hri_fail(HR_ERROR_UNAVAILABLE, "%s is too long a path", folder->text);
        make_folders(&entry);
        const int file = mkostemp(trial.text, O_CLOEXEC);
        const bool is_written = file >= 0 && hri_file_write(file, "", 1);
        const int reason = errno;
        if (file >= 0) {
            close(file);
            unlink(trial.text);
        }
        if (is_written) continue;
        hri_path_folder(&trial, entry.text);
        return hri_fail(HR_ERROR_UNAVAILABLE, "cannot write in %s: %s", trial.text,
                        strerror(reason));
    }
    return HR_OK;
}
