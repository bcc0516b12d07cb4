// The native half of Holdings.java.
#include <fcntl.h>
#include <jni.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct node {
  struct node* left;
  struct node* right;
  const char* stale;
};

enum { kFileBytes = 64 << 10 };

void* kept_block;
char* kept_file;

// NOLINTNEXTLINE(misc-no-recursion)
static struct node* build_tree(int blocks, int bytes) {
  if (blocks == 0) return NULL;
  struct node* node = calloc(1, (size_t)bytes);
  // As the former contents of a block can be.
  node->stale = kept_file == NULL ? NULL : kept_file + 100;
  node->left = build_tree(blocks / 2, bytes);
  node->right = build_tree(blocks - 1 - blocks / 2, bytes);
  return node;
}

JNIEXPORT jlong JNICALL Java_Holdings_buildTree(JNIEnv* jni, jclass type, jint blocks, jint bytes) {
  (void)jni, (void)type;
  return (jlong)(intptr_t)build_tree(blocks, bytes);
}

JNIEXPORT void JNICALL Java_Holdings_keepInLibrary(JNIEnv* jni, jclass type, jint bytes) {
  (void)jni, (void)type;
  kept_block = calloc(1, (size_t)bytes - kFileBytes);
  const int file = open("/proc/self/exe", O_RDONLY);
  kept_file = mmap(NULL, kFileBytes, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
}

JNIEXPORT void JNICALL Java_Holdings_keepByGlobalReference(JNIEnv* jni, jclass type, jobject object) {
  (void)type;
  (*jni)->NewGlobalRef(jni, object);
}
