// A native method that reaches malloc by a jump, as JNA's does, and so leaves no frame.
#include <jni.h>
#include <stdlib.h>

JNIEXPORT void* Java_Oracle_jumpToMalloc(JNIEnv* env, jclass type, jlong bytes) {
  (void)env;
  (void)type;
  return malloc(bytes);
}
