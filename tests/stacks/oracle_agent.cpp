// The native half of Oracle.java.
#include <dlfcn.h>
#include <jvmti.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

namespace {

constexpr int kLeaks = 3000;

JavaVM* vm;
jvmtiEnv* tool;
sem_t has_leaked;

int line_at(const jvmtiFrameInfo& frame) {
  jint count = 0;
  jvmtiLineNumberEntry* lines = nullptr;
  tool->GetLineNumberTable(frame.method, &count, &lines);
  jvmtiLineNumberEntry best{-1, 0};
  for (int index = 0; index < count; ++index) {
    const jlocation start = lines[index].start_location;
    if (start <= frame.location && start > best.start_location) best = lines[index];
  }
  return best.line_number;
}

// As a stack trace would have it, but for the slashes.
std::string describe(const jvmtiFrameInfo& frame) {
  jclass type = nullptr;
  char* signature = nullptr;
  char* name = nullptr;
  char* file = nullptr;
  tool->GetMethodDeclaringClass(frame.method, &type);
  tool->GetClassSignature(type, &signature, nullptr);
  tool->GetMethodName(frame.method, &name, nullptr, nullptr);
  tool->GetSourceFileName(type, &file);
  const std::string method = std::string(signature + 1, std::strlen(signature) - 2) + "." + name;
  if (frame.location < 0) return method + "(Native Method)";
  const int line = line_at(frame);
  return method + "(" + (file == nullptr ? "Unknown Source" : file) +
         (line == 0 ? "" : ":" + std::to_string(line)) + ")";
}

template <typename T>
T exported(const std::string& name) {
  return *static_cast<T*>(dlsym(RTLD_DEFAULT, ("gHotSpotVMStruct" + name).c_str()));
}

// Makes vmStructs lie about a field, as if this were a JVM that memstat does not know.
bool misplace(const std::string& wanted) {
  const auto at = [](char* entry, const char* part) {
    return entry + exported<std::uint64_t>(std::string("Entry") + part + "Offset");
  };
  for (char* entry = exported<char*>("s");; entry += exported<std::uint64_t>("EntryArrayStride")) {
    const char* type = *reinterpret_cast<char**>(at(entry, "TypeName"));
    if (type == nullptr) return false;
    auto* field = reinterpret_cast<const char**>(at(entry, "FieldName"));
    const std::string name = std::string(type) + "." + *field;
    if (wanted == name) *reinterpret_cast<std::uint64_t*>(at(entry, "Offset")) += 8;
    if (wanted == "-" + name) *field = "renamed";
    if (wanted == name || wanted == "-" + name) return true;
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

JNIEXPORT jint Agent_OnLoad(JavaVM* loaded_by, char* options, void*) {
  vm = loaded_by;
  vm->GetEnv(reinterpret_cast<void**>(&tool), JVMTI_VERSION_1_2);
  jvmtiCapabilities capabilities{};
  capabilities.can_get_line_numbers = 1;
  capabilities.can_get_source_file_name = 1;
  capabilities.can_redefine_classes = 1;
  if (options != nullptr && *options != '\0' && !misplace(options)) return JNI_ERR;
  return tool->AddCapabilities(&capabilities);
}

// Leaks a block, and prints its size and JVMTI's stack. Nothing happens for 0 bytes.
JNIEXPORT void take_block(int bytes) {
  static void* volatile block;
  if (bytes == 0) return;
  block = std::malloc(bytes);
  std::array<jvmtiFrameInfo, 512> frames{};
  jint count = 0;
  tool->GetStackTrace(nullptr, 0, frames.size(), frames.data(), &count);
  std::string line = "stack " + std::to_string(block == nullptr ? 0 : bytes);
  for (int index = 0; index < count; ++index) {
    line += "|" + describe(frames[index]);
  }
  std::puts(line.c_str());
  std::fflush(stdout);
}

JNIEXPORT void Java_Oracle_take(JNIEnv* env, jclass, jint bytes) {
  // The references must not keep a class loaded, or be too many.
  env->PushLocalFrame(bytes == 0 ? 1 : 512);
  take_block(bytes);
  env->PopLocalFrame(nullptr);
}

JNIEXPORT void Java_Oracle_callBack(JNIEnv* env, jclass type, jint bytes) {
  env->CallStaticVoidMethod(type, env->GetStaticMethodID(type, "calledBack", "(I)V"), bytes);
}

JNIEXPORT void Java_Oracle_callPointer(JNIEnv*, jclass, jlong function, jint bytes) {
  reinterpret_cast<void (*)(int)>(function)(bytes);
}

JNIEXPORT jlong Java_Oracle_addressOfTake(JNIEnv*, jclass) {
  return reinterpret_cast<jlong>(take_block);
}

JNIEXPORT jlong Java_Oracle_addressOfMalloc(JNIEnv*, jclass) {
  return reinterpret_cast<jlong>(std::malloc);
}

JNIEXPORT void Java_Oracle_redefine(JNIEnv* env, jclass, jclass type, jbyteArray code) {
  const jvmtiClassDefinition definition{
      type, env->GetArrayLength(code),
      reinterpret_cast<unsigned char*>(env->GetByteArrayElements(code, nullptr))};
  if (tool->RedefineClasses(1, &definition) != JVMTI_ERROR_NONE) std::abort();
}

JNIEXPORT void Java_Oracle_leakText(JNIEnv* env, jclass, jstring text) {
  for (int count = 0; count < kLeaks; ++count) {
    env->GetStringUTFChars(text, nullptr);
  }
}

JNIEXPORT void Java_Oracle_leakElements(JNIEnv* env, jclass, jintArray array) {
  for (int count = 0; count < kLeaks; ++count) {
    env->GetIntArrayElements(array, nullptr);
  }
}

JNIEXPORT void Java_Oracle_leakGlobals(JNIEnv* env, jclass type) {
  for (int count = 0; count < kLeaks; ++count) {
    env->NewGlobalRef(type);
  }
}

JNIEXPORT void Java_Oracle_leakToolMemory(JNIEnv*, jclass type) {
  for (int count = 0; count < kLeaks; ++count) {
    unsigned char* block = nullptr;
    char* signature = nullptr;
    tool->Allocate(100, &block);
    tool->GetClassSignature(type, &signature, nullptr);
  }
}

JNIEXPORT void* leak_locals(void*) {
  JNIEnv* env = nullptr;
  vm->AttachCurrentThreadAsDaemon(reinterpret_cast<void**>(&env), nullptr);
  for (int count = 0; count < kLeaks; ++count) {
    env->NewStringUTF("local");
  }
  sem_post(&has_leaked);
  while (true) {
    pause();
  }
}

JNIEXPORT void Java_Oracle_leakOnNativeThread(JNIEnv*, jclass) {
  pthread_t thread{};
  sem_init(&has_leaked, 0, 0);
  pthread_create(&thread, nullptr, leak_locals, nullptr);
  while (sem_wait(&has_leaked) != 0) {
  }
}
}
// NOLINTEND(readability-identifier-naming)
