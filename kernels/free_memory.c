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

// The tightest limit of this process's control group and those above it. `marker` precedes the
// group's path in /proc/self/cgroup.
static double tightest(const char *root, const char *marker, const char *mount,
                       double (*limit_in)(const char *folder)) {
    char *group = line_after(root, "proc/self/cgroup", marker);
    double limit = INFINITY;
    Text folder = {0};
    for (bool more = group != NULL; more;) {
        text_clear(&folder);
        text_printf(&folder, "%s/sys/fs/cgroup%s%s", root, mount, group);
        limit = fmin(limit, limit_in(text_string(&folder)));
        char *slash = strrchr(group, '/');
        more = slash != NULL;
        if (slash)
            *slash = '\0';
    }
    text_free(&folder);
    free(group);
    return limit;
}

double free_memory_bytes(const char *root) {
    double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    double available = 1024 * number_after(root, "proc/meminfo", "MemAvailable:", installed / 1024);
    return fmin(available, fmin(tightest(root, "\n0::", "", memory_v2),
                                tightest(root, ":memory:", "/memory", memory_v1)));
}

double free_cores(const char *root) {
    return fmin(tightest(root, "\n0::", "", cores_v2),
                fmin(tightest(root, ":cpu:", "/cpu", cores_v1),
                     tightest(root, ":cpu,cpuacct:", "/cpu,cpuacct", cores_v1)));
}
