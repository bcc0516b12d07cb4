// Lets a test look at a host between its steps. It uses no stdio, which would allocate.
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static inline void say(const char* line) {
  if (write(STDOUT_FILENO, line, strlen(line)) < 0 || write(STDOUT_FILENO, "\n", 1) < 0) abort();
}

// Prints the line, then waits for one on standard input, or for its end.
static inline void pause_at(const char* line) {
  say(line);
  char next = 0;
  ssize_t count = 0;
  do {
    count = read(STDIN_FILENO, &next, 1);
  } while ((count == 1 && next != '\n') || (count < 0 && errno == EINTR));
}

// Ends the host with the condition's text.
#define EXPECT(condition) ((condition) ? (void)0 : (say("failed: " #condition), _exit(99)))

// A figure of /proc/self/status.
static inline long status_kb(const char* key) {
  char text[4096] = "";
  const int file = open("/proc/self/status", O_RDONLY);
  EXPECT(read(file, text, sizeof text - 1) > 0 && close(file) == 0);
  return strtol(strstr(text, key) + strlen(key), NULL, 10);  // NOLINT(modernize-use-nullptr): C reads it too
}
