#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"

bool hri_path_format(hri_path *path, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path->text, sizeof path->text, format, arguments);
    va_end(arguments);
    if (length >= 0 && (size_t)length < sizeof path->text) return true;
    path->text[0] = '\0';
    return false;
}

void hri_path_folder(hri_path *folder, const char *path) {
    const char *slash = strrchr(path, '/');
    if (slash)
        hri_path_format(folder, "%.*s", slash == path ? 1 : (int)(slash - path), path);
    else
        hri_path_format(folder, ".");
}

const char *hri_environment(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

bool hri_file_read(int file, size_t limit, hri_text *text, struct stat *facts) {
    if (fstat(file, facts) != 0 || !S_ISREG(facts->st_mode) || (size_t)facts->st_size > limit)
        return false;
    const size_t size = (size_t)facts->st_size;
    if (text->status == HR_OK)
        text->status = hri_reserve(&text->data, &text->capacity, text->size + size + 1, 1);
    if (text->status != HR_OK) return false;
    size_t done = 0;
    while (done < size) {
        ssize_t count = pread(file, text->data + text->size + done, size - done, (off_t)done);
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            break;
    }
    text->size += done;
    text->data[text->size] = '\0';
    return done == size;
}

bool hri_file_read_path(const char *path, size_t limit, hri_text *text, struct stat *facts) {
    /* O_NONBLOCK, because opening a FIFO would wait for a writer. */
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return false;
    bool is_read = hri_file_read(file, limit, text, facts);
    close(file);
    return is_read;
}

bool hri_file_write(int file, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = write(file, (const char *)bytes + done, size - done);
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            return false;
    }
    return true;
}
