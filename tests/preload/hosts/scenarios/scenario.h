// `scenarios NAME [ARGUMENT]` runs the function of that name, from any file of this folder.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

#include "../steps.h"

#define KB ((size_t)1024)
#define MB (1024 * KB)

// Null where there is none.
extern const char* argument;

bool on_musl(void);

pthread_t start_thread(void* (*routine)(void*), void* value);
// Starts a thread and waits for its end. From then on the shim has its own.
void have_had_a_thread(void);

// The condition of a loop that runs under constant dumps: at least `least` rounds, and until the input ends.
bool keeps_going(long round, long least);
// Calls the function again and again on each of `count` new threads, until stop_workers.
void start_workers(int count, void (*function)(void));
void stop_workers(void);
// Allocates, grows and frees some blocks, and a mapping.
void churn(void);

// These four are in the processor's file.
// Calls allocate(bytes) once from each of that many places, up to a million.
void call_from_many_sites(void* (*allocate)(size_t), size_t bytes, size_t sites);
// Code that calls its second argument, with a frame pointer of 1.
extern const unsigned char kWildCaller[20];
// glibc's oldest version of it.
int old_pthread_kill(pthread_t thread, int number);
typedef struct {
  const char* file;
  const char* init_local;
  const char* step;
} LibunwindNames;
extern const LibunwindNames kLibunwind;

// A library from ../plugins, and a function of it.
void* open_plugin(const char* file_name, int flags);
void* function_in(void* plugin, const char* name);
