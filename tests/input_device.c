/* Preloaded, it lets a named pipe be grabbed as an input device is, and notes the grab in the file $INPUT_GRABBED. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/input.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

int ioctl(int fd, unsigned long command, ...) {
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if ((unsigned)command == EVIOCGRAB) return close(creat(getenv("INPUT_GRABBED"), 0600));
    return ((int (*)(int, unsigned long, void *))dlsym(RTLD_NEXT, "ioctl"))(fd, command, argument);
}
