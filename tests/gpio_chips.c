/* Preloaded, this answers for the kernel's GPIO character devices, so that the real gpiod runs with no board.
 *
 * /dev/NAME is the file $GPIO_CHIPS/NAME, which holds a label and a count of lines. Its line N is the file
 * $GPIO_CHIPS/lines-NAME/N, in the format of simulated lines, and N.bias beside it keeps the line's last bias.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/gpio.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define FAIL(code) (errno = (code), -1)
#define BIASES (GPIO_V2_LINE_FLAG_BIAS_PULL_UP | GPIO_V2_LINE_FLAG_BIAS_PULL_DOWN | GPIO_V2_LINE_FLAG_BIAS_DISABLED)
#define DIRECTIONS (GPIO_V2_LINE_FLAG_INPUT | GPIO_V2_LINE_FLAG_OUTPUT)

static struct {
    char chip[GPIO_MAX_NAME_SIZE];
    struct gpio_v2_line_request request;
} handles[1024];

static int is_chip(const char *path) { return !strncmp(path, "/dev/gpiochip", 13); }

static const char *chip_file(const char *name) {
    static __thread char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", getenv("GPIO_CHIPS"), name);
    return path;
}

static FILE *line_file(int fd, int index, const char *suffix, const char *mode) {
    char name[128];
    snprintf(name, sizeof name, "lines-%s/%u%s", handles[fd].chip, handles[fd].request.offsets[index], suffix);
    return fopen(chip_file(name), mode);
}

static int status(const char *path, struct stat *found, int flags) {
    if (!is_chip(path)) return fstatat(AT_FDCWD, path, found, flags);
    if (fstatat(AT_FDCWD, chip_file(path + 5), found, 0)) return -1;
    found->st_mode = S_IFCHR | 0660;
    found->st_rdev = makedev(4000, 0);
    return 0;
}

int stat(const char *path, struct stat *found) { return status(path, found, 0); }
int lstat(const char *path, struct stat *found) { return status(path, found, AT_SYMLINK_NOFOLLOW); }
int __xstat(int version, const char *path, struct stat *found) { return stat(path, found); }
int __lxstat(int version, const char *path, struct stat *found) { return lstat(path, found); }
DIR *opendir(const char *path) { return REAL(opendir)(strcmp(path, "/dev") ? path : chip_file("")); }

char *realpath(const char *path, char *resolved) {
    if (strcmp(path, "/sys/dev/char/4000:0/subsystem")) return REAL(realpath)(path, resolved);
    return resolved ? strcpy(resolved, "/sys/bus/gpio") : strdup("/sys/bus/gpio");
}

int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int fd = openat(AT_FDCWD, is_chip(path) ? chip_file(path + 5) : path, flags, va_arg(rest, int));
    va_end(rest);
    if (fd >= 0 && is_chip(path)) snprintf(handles[fd].chip, GPIO_MAX_NAME_SIZE, "%s", path + 5);
    return fd;
}

static __u64 attribute(const struct gpio_v2_line_config *config, int index, __u32 id, __u64 otherwise) {
    for (unsigned i = 0; i < config->num_attrs; i++)
        if (config->attrs[i].attr.id == id && config->attrs[i].mask >> index & 1) return config->attrs[i].attr.flags;
    return otherwise;
}

static __u64 flags_of(int fd, int index) {
    const struct gpio_v2_line_config *config = &handles[fd].request.config;
    return attribute(config, index, GPIO_V2_LINE_ATTR_ID_FLAGS, config->flags);
}

static int is_active_low(int fd, int index) { return !!(flags_of(fd, index) & GPIO_V2_LINE_FLAG_ACTIVE_LOW); }

static void drive(int fd, int index, int is_active) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    FILE *file = line_file(fd, index, "", "a");
    fprintf(file, "%d %.3f\n", is_active != is_active_low(fd, index), now.tv_sec + now.tv_nsec / 1e9);
    fclose(file);
}

static int sense(int fd, int index) {
    FILE *file = line_file(fd, index, "", "r");
    int is_high = file ? fgetc(file) != '0' : !!(flags_of(fd, index) & GPIO_V2_LINE_FLAG_BIAS_PULL_UP);
    if (file) fclose(file);
    return is_high != is_active_low(fd, index);
}

static int describe(int fd, struct gpiochip_info *info) {
    FILE *file = fopen(chip_file(handles[fd].chip), "r");
    strcpy(info->name, handles[fd].chip);
    int fields = fscanf(file, "%31s %u", info->label, &info->lines);
    fclose(file);
    return fields == 2 ? 0 : FAIL(EIO);
}

/* A lock on one byte of the chip's file holds each line, until the request is closed or its process dies. */
static int request_lines(int chip, struct gpio_v2_line_request *request) {
    struct gpiochip_info info;
    if (describe(chip, &info)) return -1;
    int fd = openat(AT_FDCWD, chip_file(info.name), O_RDWR | O_CLOEXEC);
    handles[fd] = handles[chip];
    handles[fd].request = *request;
    for (unsigned i = 0; i < request->num_lines; i++) {
        struct flock line = {.l_type = F_WRLCK, .l_start = request->offsets[i], .l_len = 1};
        __u64 bias = flags_of(fd, i) & BIASES, direction = flags_of(fd, i) & DIRECTIONS;
        int is_invalid = line.l_start >= info.lines || direction == DIRECTIONS || bias & (bias - 1) || (bias && !direction);
        if (is_invalid || fcntl(fd, F_OFD_SETLK, &line)) return close(fd), FAIL(is_invalid ? EINVAL : EBUSY);
    }
    for (unsigned i = 0; i < request->num_lines; i++) {
        __u64 flags = flags_of(fd, i);
        FILE *file = line_file(fd, i, ".bias", "w");
        fputs(flags & GPIO_V2_LINE_FLAG_BIAS_PULL_UP ? "up" : flags & GPIO_V2_LINE_FLAG_BIAS_PULL_DOWN ? "down" : "none", file);
        fclose(file);
        if (flags & GPIO_V2_LINE_FLAG_OUTPUT)
            drive(fd, i, attribute(&request->config, i, GPIO_V2_LINE_ATTR_ID_OUTPUT_VALUES, 0) >> i & 1);
    }
    request->fd = fd;
    return 0;
}

int ioctl(int fd, unsigned long command, ...) {
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    struct gpio_v2_line_values *values = argument;
    switch ((unsigned)command) {
    case GPIO_GET_CHIPINFO_IOCTL:
        return describe(fd, argument);
    case GPIO_V2_GET_LINEINFO_IOCTL: /* no line has a name */
        return 0;
    case GPIO_V2_GET_LINE_IOCTL:
        return request_lines(fd, argument);
    case GPIO_V2_LINE_GET_VALUES_IOCTL:
        values->bits = 0;
        for (unsigned i = 0; i < handles[fd].request.num_lines; i++)
            if (values->mask >> i & 1) values->bits |= (__u64)sense(fd, i) << i;
        return 0;
    case GPIO_V2_LINE_SET_VALUES_IOCTL:
        for (unsigned i = 0; i < handles[fd].request.num_lines; i++) {
            if (!(values->mask >> i & 1)) continue;
            if (!(flags_of(fd, i) & GPIO_V2_LINE_FLAG_OUTPUT)) return FAIL(EPERM);
            drive(fd, i, values->bits >> i & 1);
        }
        return 0;
    }
    return REAL(ioctl)(fd, command, argument);
}
