// What a standard stream is connected to.
#ifndef CUSIM_APP_TERMINAL_H
#define CUSIM_APP_TERMINAL_H

#include <stdbool.h>

typedef enum { COLOURS_NONE, COLOURS_256, COLOURS_TRUE } ColourDepth;

typedef struct {
    bool present; // false for a file, a pipe or a dumb terminal
    bool unicode;
    ColourDepth colours;
    int columns, rows;
} Terminal;

Terminal terminal_of(int descriptor);

#endif
