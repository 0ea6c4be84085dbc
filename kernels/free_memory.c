#include "kernels/free_memory.h"

#include "base/file.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

// File pages count as used, but are given back under pressure.
static double memory_left(const char *folder, const char *limit_file, const char *usage_file,
                          const char *active_files, const char *inactive_files) {
    double limit = number_after(folder, limit_file, "\n", INFINITY);
    if (limit > 1e18)
        return INFINITY;
    double used = number_after(folder, usage_file, "\n", 0) -
                  number_after(folder, "memory.stat", active_files, 0) -
                  number_after(folder, "memory.stat", inactive_files, 0);
    return fmax(0, limit - fmax(0, used));
}

static double memory_v1(const char *folder) {
    return memory_left(folder, "memory.limit_in_bytes", "memory.usage_in_bytes",
                       "\ntotal_active_file", "\ntotal_inactive_file");
}

static double memory_v2(const char *folder) {
    return memory_left(folder, "memory.max", "memory.current", "\nactive_file", "\ninactive_file");
}

static double cores_v1(const char *folder) {
    double quota = number_after(folder, "cpu.cfs_quota_us", "\n", -1);
    return quota < 0 ? INFINITY : quota / number_after(folder, "cpu.cfs_period_us", "\n", 1e5);
}

static double cores_v2(const char *folder) {
    return number_after(folder, "cpu.max", "\n", INFINITY) /
           number_after(folder, "cpu.max", " ", 1e5);
}

typedef double LimitIn(const char *folder);

// The tightest limit of a control group and those above it.
static double tightest_in(const char *root, const char *mount, const char *group,
                          LimitIn *limit_in) {
    double limit = INFINITY;
    Text folder = {0};
    for (const char *end = strchr(group, '\0'); end;
         end = memrchr(group, '/', (size_t)(end - group))) {
        text_clear(&folder);
        text_printf(&folder, "%s/sys/fs/cgroup/%s%.*s", root, mount, (int)(end - group), group);
        limit = fmin(limit, limit_in(text_string(&folder)));
    }
    text_free(&folder);
    return limit;
}

static bool lists(const char *names, const char *name) {
    for (size_t length; *names; names += length + (names[length] == ',')) {
        length = strcspn(names, ",");
        if (length == strlen(name) && strncmp(names, name, length) == 0)
            return true;
    }
    return false;
}

// Each line of /proc/self/cgroup is NUMBER:CONTROLLERS:GROUP, and names no controller in version 2.
// Version 1 mounts them under that list, or in another order with a link for each.
static double tightest(const char *root, const char *controller, LimitIn *v1, LimitIn *v2) {
    Text path = {0}, contents = {0};
    Error ignored;
    text_printf(&path, "%s/proc/self/cgroup", root);
    char *rest =
        file_read(text_string(&path), 1 << 20, &contents, &ignored) ? NULL : contents.bytes;
    double limit = INFINITY;
    while (rest) {
        char *group = strsep(&rest, "\n");
        (void)strsep(&group, ":");
        const char *names = strsep(&group, ":");
        if (group && !*names)
            limit = fmin(limit, tightest_in(root, "", group, v2));
        else if (group && lists(names, controller))
            limit = fmin(limit, fmin(tightest_in(root, names, group, v1),
                                     tightest_in(root, controller, group, v1)));
    }
    text_free(&contents);
    text_free(&path);
    return limit;
}

double free_memory_bytes(const char *root) {
    double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    double available = 1024 * number_after(root, "proc/meminfo", "MemAvailable:", installed / 1024);
    return fmin(available, tightest(root, "memory", memory_v1, memory_v2));
}

double free_cores(const char *root) {
    return tightest(root, "cpu", cores_v1, cores_v2);
}
