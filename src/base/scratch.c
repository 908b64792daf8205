#include "base/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool hri_is_shell_safe(const char *text) {
    return !text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                              "0123456789_-+=./:, ")];
}

static hr_status refuse(const char *path) {
    return hri_fail_native(HR_ERROR_STATE, errno,
                           "cannot write %s for the compiler: %s; set TMPDIR to a folder that you "
                           "can write",
                           path, strerror(errno));
}

hr_status hri_scratch_open(hri_path *folder) {
    if (folder->text[0]) return HR_OK;
    const char *root = hri_environment("TMPDIR");
    if (!root || root[0] != '/' || !hri_is_shell_safe(root) || strpbrk(root, ", ")) root = "/tmp";
    if (hri_path_format(folder, "%s/headrace-XXXXXX", root) && mkdtemp(folder->text)) return HR_OK;
    folder->text[0] = '\0';
    return refuse(root);
}

hr_status hri_scratch_place(const char *folder, const char *name, hri_path *path) {
    const size_t top = strlen(folder);
    if (top + strlen(name) + 2 > sizeof path->text)
        return hri_fail(HR_ERROR_INVALID, "the path %.200s... is too long", name);
    char *end = stpcpy(path->text, folder);
    for (size_t length; *name; name += length + (name[length] == '/')) {
        length = strcspn(name, "/");
        mkdir(path->text, 0700);
        if (length == 2 && memcmp(name, "..", 2) == 0) {
            if (end > path->text + top) end = strrchr(path->text, '/');
        } else if (length > 1 || (length && name[0] != '.')) {
            *end++ = '/';
            end = mempcpy(end, name, length);
        }
        *end = '\0';
    }
    return HR_OK;
}

hr_status hri_scratch_write(const char *folder, const char *name, const char *bytes, size_t size,
                            hri_path *path) {
    HRI_TRY(hri_scratch_place(folder, name, path));
    const int file = open(path->text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file < 0) return refuse(path->text);
    const bool is_written = hri_file_write(file, bytes, size);
    return close(file) == 0 && is_written ? HR_OK : refuse(path->text);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    remove(path);
    return 0;
}

void hri_scratch_close(hri_path *folder) {
    enum { OPEN_FOLDERS = 4 };
    if (folder->text[0]) nftw(folder->text, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    folder->text[0] = '\0';
}
