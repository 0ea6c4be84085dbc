#include "kernels/free_memory.h"

#include "base/file.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// One version of the memory controller.
typedef struct {
    const char *marker; // in /proc/self/cgroup, before the group's path
    const char *mount, *limit, *usage;
    const char *file_pages[2]; // in memory.stat: usage that is given back under pressure
} Controller;

static const Controller controllers[] = {
    {"\n0::",
     "/sys/fs/cgroup",
     "memory.max",
     "memory.current",
     {"\nactive_file", "\ninactive_file"}},
    {":memory:",
     "/sys/fs/cgroup/memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"\ntotal_active_file", "\ntotal_inactive_file"}},
};

// The rest of the line after `label` in a file, or NULL. The first line too follows a newline.
static char *line_after(const char *folder, const char *name, const char *label) {
    Text path = {0}, contents = {0};
    Error ignored;
    text_printf(&path, "%s/%s", folder, name);
    text_add(&contents, "\n");
    char *line = NULL;
    if (file_read(text_string(&path), 1 << 20, &contents, &ignored) == STATUS_OK) {
        const char *found = strstr(text_string(&contents), label);
        if (found)
            line = strndup(found + strlen(label), strcspn(found + strlen(label), "\n"));
    }
    text_free(&contents);
    text_free(&path);
    return line;
}

static double number_after(const char *folder, const char *name, const char *label,
                           double otherwise) {
    char *line = line_after(folder, name, label), *end = line;
    double number = line ? strtod(line, &end) : 0;
    number = end == line ? otherwise : number;
    free(line);
    return number;
}

static double free_in_group(const Controller *controller, const char *folder) {
    double limit = number_after(folder, controller->limit, "\n", INFINITY);
    if (limit > 1e18)
        return INFINITY;
    double used = number_after(folder, controller->usage, "\n", 0);
    for (int i = 0; i < 2; i++)
        used -= number_after(folder, "memory.stat", controller->file_pages[i], 0);
    return fmax(0, limit - fmax(0, used));
}

// Any group above this process's own may hold the tightest limit.
static double free_in_groups(const Controller *controller, const char *root) {
    char *group = line_after(root, "proc/self/cgroup", controller->marker);
    double bytes = INFINITY;
    Text folder = {0};
    for (bool more = group != NULL; more;) {
        text_clear(&folder);
        text_printf(&folder, "%s%s%s", root, controller->mount, group);
        bytes = fmin(bytes, free_in_group(controller, text_string(&folder)));
        char *slash = strrchr(group, '/');
        more = slash != NULL;
        if (slash)
            *slash = '\0';
    }
    text_free(&folder);
    free(group);
    return bytes;
}

double free_memory_bytes(const char *root) {
    double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    double bytes = 1024 * number_after(root, "proc/meminfo", "MemAvailable:", installed / 1024);
    for (size_t i = 0; i < sizeof controllers / sizeof *controllers; i++)
        bytes = fmin(bytes, free_in_groups(&controllers[i], root));
    return bytes;
}
