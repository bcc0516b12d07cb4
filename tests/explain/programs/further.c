// The native half of Further.java.
#include <jni.h>
#include <pthread.h>

static JavaVM* vm;

JNIEXPORT jint JNI_OnLoad(JavaVM* loaded_by, void* reserved) {
  (void)reserved;
  vm = loaded_by;
  return JNI_VERSION_1_8;
}

JNIEXPORT jint Java_Further_sum(JNIEnv* env, jclass type, jintArray values, jboolean leak) {
  (void)type;
  jint* elements = (*env)->GetIntArrayElements(env, values, NULL);
  const jint sum = elements[0] + elements[1];
  if (!leak) (*env)->ReleaseIntArrayElements(env, values, elements, JNI_ABORT);
  return sum;
}

JNIEXPORT void Java_Further_remember(JNIEnv* env, jclass type, jobject value, jboolean leak) {
  (void)type;
  jobject reference = (*env)->NewGlobalRef(env, value);
  if (!leak) (*env)->DeleteGlobalRef(env, reference);
}

void* call_back(void* leak) {
  JNIEnv* env;
  (*vm)->AttachCurrentThreadAsDaemon(vm, (void**)&env, NULL);
  if (!*(jboolean*)leak) (*vm)->DetachCurrentThread(vm);
  return NULL;
}

JNIEXPORT void Java_Further_callBackOnNewThread(JNIEnv* env, jclass type, jboolean leak) {
  (void)env;
  (void)type;
  pthread_t thread;
  if (pthread_create(&thread, NULL, call_back, &leak) == 0) pthread_join(thread, NULL);
}
