/* A V4L2 driver for LD_PRELOAD: it answers ioctls on the plain file $V4L2_FOLDER/video0, which also backs the buffers.
 *
 * In that folder, `modes` has a line for each format: FOURCC in hex, width, height, bytes a row, bytes a buffer.
 * `frame` is read anew for every frame. `current` keeps the chosen line between processes, and `log` lists settings.
 * Each control is a file `control-ID`, with the id in hex, that holds its least, most, default and present value.
 * An empty file named planes, metadata, busy, damaged, locked or unplugged turns that behaviour on.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUFFERS = 3, SPACING = 1 << 22, PLANE_OFFSET = 64 };
struct mode { unsigned fourcc, width, height, stride, size; };
static unsigned queued[BUFFERS], next, streaming;

static const char *path(const char *name) {
    static __thread char text[PATH_MAX];
    snprintf(text, sizeof text, "%s/%s", getenv("V4L2_FOLDER"), name);
    return text;
}

static int has(const char *name) { return access(path(name), F_OK) == 0; }

static void note(const char *name, const char *how, const char *format, unsigned value) {
    FILE *file = fopen(path(name), how);
    fprintf(file, format, value);
    fclose(file);
}

static int mode_at(unsigned index, struct mode *m) {
    FILE *file = fopen(path("modes"), "r");
    int found = 1;
    for (unsigned line = 0; found && line <= index; line++)
        found = fscanf(file, "%x %u %u %u %u", &m->fourcc, &m->width, &m->height, &m->stride, &m->size) == 5;
    fclose(file);
    return found;
}

static struct mode current(void) {
    struct mode m;
    unsigned index = 0;
    FILE *file = fopen(path("current"), "r");
    if (file && fscanf(file, "%u", &index) != 1) index = 0;
    if (file) fclose(file);
    mode_at(index, &m);
    return m;
}

static int format(struct v4l2_format *f, int is_set) {
    struct mode m;
    if (is_set) { /* as real drivers do, it falls back without a word */
        if (has("busy")) return EBUSY;
        unsigned chosen = 0;
        for (unsigned index = 0; mode_at(index, &m); index++)
            if (m.fourcc == f->fmt.pix.pixelformat) chosen = index;
        note("current", "w", "%u", chosen);
    }
    m = current();
    memset(&f->fmt, 0, sizeof f->fmt);
    if (has("planes"))
        f->fmt.pix_mp = (struct v4l2_pix_format_mplane){m.width, m.height, m.fourcc, V4L2_FIELD_NONE, .num_planes = 1,
            .plane_fmt = {{.sizeimage = m.size, .bytesperline = m.stride}}};
    else
        f->fmt.pix = (struct v4l2_pix_format){m.width, m.height, m.fourcc, V4L2_FIELD_NONE, m.stride, m.size};
    return 0;
}

static int buffer(int fd, unsigned request, struct v4l2_buffer *b) {
    static char data[SPACING];
    unsigned used = 0, skip = has("planes") ? PLANE_OFFSET : 0;
    if (b->memory != V4L2_MEMORY_MMAP || b->index >= BUFFERS || (skip && b->length < 1)) return EINVAL;
    if (request == VIDIOC_QBUF && queued[b->index]++) return EINVAL;
    if (request == VIDIOC_DQBUF) {
        if (!streaming || !queued[next]) return EINVAL;
        usleep(40000);
        b->index = next, queued[next] = 0, next = (next + 1) % BUFFERS;
        b->flags = has("damaged") ? V4L2_BUF_FLAG_ERROR : 0;
        FILE *file = fopen(path("frame"), "r");
        used = skip + fread(data + skip, 1, current().size, file);
        fclose(file);
        if (pwrite(fd, data, used, b->index * SPACING) < 0) return EIO;
    }
    if (skip)
        b->m.planes[0] = (struct v4l2_plane){used, skip + current().size, {b->index * SPACING}, skip};
    else
        b->bytesused = used, b->length = current().size, b->m.offset = b->index * SPACING;
    return 0;
}

static int control(unsigned request, void *argument) {
    struct v4l2_queryctrl about = {*(unsigned *)argument};
    struct v4l2_control *setting = argument;
    char name[32], whole[PATH_MAX];
    int value;
    snprintf(name, sizeof name, "control-%x", about.id);
    FILE *file = fopen(strcpy(whole, path(name)), "r");
    if (!file) return EINVAL;
    int fields = fscanf(file, "%d %d %d %d", &about.minimum, &about.maximum, &about.default_value, &value);
    fclose(file);
    if (fields != 4) return EIO;
    about.type = V4L2_CTRL_TYPE_INTEGER, about.step = 1;
    if (request == VIDIOC_QUERYCTRL) *(struct v4l2_queryctrl *)argument = about;
    if (request == VIDIOC_G_CTRL) setting->value = value;
    if (request != VIDIOC_S_CTRL) return 0;
    note("log", "a", "control %x\n", about.id);
    if (has("locked")) return EACCES;
    if (setting->value < about.minimum || setting->value > about.maximum) return ERANGE;
    file = fopen(path("next-control"), "w");
    fprintf(file, "%d %d %d %d", about.minimum, about.maximum, about.default_value, setting->value);
    fclose(file);
    return rename(path("next-control"), whole) ? EIO : 0;
}

static int answer(int fd, unsigned request, void *argument) {
    unsigned type = has("planes") ? V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE : V4L2_BUF_TYPE_VIDEO_CAPTURE;
    struct mode m;
    if (has("unplugged")) return ENODEV;
    switch (request) {
    case VIDIOC_QUERYCAP: {
        unsigned video = has("planes") ? V4L2_CAP_VIDEO_CAPTURE_MPLANE : V4L2_CAP_VIDEO_CAPTURE;
        *(struct v4l2_capability *)argument = (struct v4l2_capability){"test", "Palm Cam", "platform:test",
            .capabilities = video | V4L2_CAP_META_CAPTURE | V4L2_CAP_STREAMING | V4L2_CAP_DEVICE_CAPS,
            .device_caps = (has("metadata") ? V4L2_CAP_META_CAPTURE : video) | V4L2_CAP_STREAMING};
        return 0;
    }
    case VIDIOC_ENUM_FMT: {
        struct v4l2_fmtdesc *entry = argument;
        if (entry->type != type || !mode_at(entry->index, &m)) return EINVAL;
        entry->pixelformat = m.fourcc;
        return 0;
    }
    case VIDIOC_G_FMT: case VIDIOC_S_FMT:
        return ((struct v4l2_format *)argument)->type == type ? format(argument, request == VIDIOC_S_FMT) : EINVAL;
    case VIDIOC_S_PARM: {
        struct v4l2_fract time = ((struct v4l2_streamparm *)argument)->parm.capture.timeperframe;
        note("log", "a", "rate %u\n", time.denominator / time.numerator);
        return 0;
    }
    case VIDIOC_QUERYCTRL: case VIDIOC_G_CTRL: case VIDIOC_S_CTRL:
        return control(request, argument);
    case VIDIOC_REQBUFS: {
        struct v4l2_requestbuffers *wanted = argument;
        if (wanted->type != type || wanted->memory != V4L2_MEMORY_MMAP) return EINVAL;
        if (wanted->count) wanted->count = BUFFERS;
        memset(queued, 0, sizeof queued);
        return ftruncate(fd, BUFFERS * SPACING) ? ENOMEM : 0;
    }
    case VIDIOC_QUERYBUF: case VIDIOC_QBUF: case VIDIOC_DQBUF:
        return ((struct v4l2_buffer *)argument)->type == type ? buffer(fd, request, argument) : EINVAL;
    case VIDIOC_STREAMON: case VIDIOC_STREAMOFF:
        streaming = request == VIDIOC_STREAMON;
        return *(unsigned *)argument == type ? 0 : EINVAL;
    }
    return ENOTTY;
}

int ioctl(int fd, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    struct stat given, ours;
    if (_IOC_TYPE(request) != 'V' || fstat(fd, &given) || stat(path("video0"), &ours) || given.st_ino != ours.st_ino)
        return ((int (*)(int, unsigned long, void *))dlsym(RTLD_NEXT, "ioctl"))(fd, request, argument);
    int error = answer(fd, request, argument);
    return error ? (errno = error, -1) : 0;
}

/* v4l2-ctl asks sysfs what kind of device it was given, and a plain file has the number 0:0. */
FILE *fopen64(const char *name, const char *how) {
    if (strcmp(name, "/sys/dev/char/0:0/uevent") == 0) name = path("uevent");
    return ((FILE * (*)(const char *, const char *)) dlsym(RTLD_NEXT, "fopen64"))(name, how);
}
